"""Placing pins: the methods, the gate and cross-validation. Nothing here stores anything."""

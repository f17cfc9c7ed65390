"""Runs in a workspace: training, storing, promoting and applying them."""

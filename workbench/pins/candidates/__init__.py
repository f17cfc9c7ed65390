"""Candidate points for each venue's pin, and the features that describe them to the ranker."""

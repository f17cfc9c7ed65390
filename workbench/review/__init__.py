"""What ships: reviewers' decisions, the rule that picks each pin, and releases."""

"""Labels: their revisions, the queue, suggestions, second opinions and a person's session."""

"""Ground truth: labels, their revisions, and the work of drawing them."""

"""Looking at pin moves, and deciding them."""

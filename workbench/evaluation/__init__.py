"""What makes a pin accurate, and fair figures on how many are."""

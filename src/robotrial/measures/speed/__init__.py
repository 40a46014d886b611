"""Speed: the share of its time limit that a success had left, and 0 for a failure."""

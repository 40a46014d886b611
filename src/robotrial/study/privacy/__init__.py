"""What a plan withholds, and what a report or a bundle may show."""

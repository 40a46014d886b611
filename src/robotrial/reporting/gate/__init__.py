"""Whether a candidate is no more than a margin worse than a baseline, for a team's CI."""

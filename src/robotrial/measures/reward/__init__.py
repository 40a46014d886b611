"""Reward: the largest of any step, and the sum over a trial."""

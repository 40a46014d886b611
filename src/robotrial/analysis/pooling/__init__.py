"""Putting the trials of several runs together."""

"""Checks a run's evidence against its plan and against itself, from the files alone."""

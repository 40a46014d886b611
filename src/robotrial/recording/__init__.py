"""Runs a user's own script, and takes in the episodes that it plays."""

"""Reward in the report."""

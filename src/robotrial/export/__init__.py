"""Rollouts for other tools."""

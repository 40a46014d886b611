"""Wordings: one task asked for in several ways."""

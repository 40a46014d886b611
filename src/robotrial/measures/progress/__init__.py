"""Partial credit: goal recall and progression."""

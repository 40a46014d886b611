"""Balanced blocks in a random order, for an operator's study whose servers do not all fit."""

"""Scripted reference policies. None is a learned model."""

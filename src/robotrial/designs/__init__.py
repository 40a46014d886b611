"""Designs of a study, a folder each."""

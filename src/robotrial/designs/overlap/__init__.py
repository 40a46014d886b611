"""Inference that overlaps motion, and replies that come late."""

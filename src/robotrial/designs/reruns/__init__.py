"""Reruns: a frozen plan repeated, and compared with its first run."""

"""Paired requests: one scene, two requests, and whether the words choose the goal."""

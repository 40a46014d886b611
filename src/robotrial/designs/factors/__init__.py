"""Factors: the same scene with one thing changed, such as the light or the delay of a reply."""

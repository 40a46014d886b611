"""The study of corrections: how many an agent needs from a participant."""

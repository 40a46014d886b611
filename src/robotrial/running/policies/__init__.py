"""A study's policies, built, connected and matched to the host."""

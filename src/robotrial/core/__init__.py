"""The interfaces that everything else shares, the errors, and the registry."""

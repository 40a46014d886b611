"""Tasks: their files, their objects and the ones that are shipped."""

"""One attempt's files: written as it happens, and read back."""

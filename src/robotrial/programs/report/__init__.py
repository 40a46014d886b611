"""Program policies in the report."""

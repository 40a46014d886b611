"""Opening a host, in this Python or another."""

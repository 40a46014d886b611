"""Connections with deadlines, and arrays on the wire."""

"""Serving any policy as if it were a stock model server."""

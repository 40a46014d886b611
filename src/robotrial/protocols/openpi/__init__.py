"""The protocol of openpi's server."""

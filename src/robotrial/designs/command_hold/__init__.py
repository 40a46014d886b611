"""Command hold: each command lasts several of the host's steps."""

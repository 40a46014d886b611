"""Exit statuses."""

from enum import IntEnum


class Exit(IntEnum):
    FAILED = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    CRASHED = 4
    """Only of `gate`, whose 1 is a verdict."""
    INTERRUPTED = 130

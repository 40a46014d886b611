"""Inverts a test. Importing scipy.optimize would take longer than a small report's statistics."""

from collections.abc import Callable


def boundary(rejects: Callable[[float], bool], inside: float, outside: float, steps: int) -> float:
    """Where `rejects` turns true between two points, by bisection, erring towards `outside`."""
    for _ in range(steps):
        middle = (inside + outside) / 2
        if rejects(middle):
            outside = middle
        else:
            inside = middle
    return outside

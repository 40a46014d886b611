"""Discrete-time Signal Temporal Logic over finite traces."""

from robotrial.measures.safety.stl.monitor import holds, robustness

__all__ = ["holds", "robustness"]

"""What is known of a shipped host without its software, so that a study can be planned anywhere."""

from collections.abc import Sequence
from importlib import import_module

from robotrial_hosts.api import NativeTask, Offer

SIMULATORS = {
    "libero": "robotrial_hosts.libero.host",
    "robocasa": "robotrial_hosts.robocasa.host",
    "vlabench": "robotrial_hosts.vlabench.host",
}


def describe(simulator: str) -> tuple[Offer, Sequence[NativeTask]]:
    """Its cameras, state and actions, and its benchmark's tasks with their limits."""
    offer, tasks = import_module(SIMULATORS[simulator]).offline()
    return offer, tasks

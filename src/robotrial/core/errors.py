"""Errors of policies and of the run folder, beside those that hosts share."""

from robotrial_hosts.errors import (
    Diverged,
    HostError,
    InputError,
    RigFault,
    RobotrialError,
    SafetyStop,
    UnexplainedStop,
)

__all__ = [
    "Diverged",
    "Finished",
    "HostError",
    "InputError",
    "Outage",
    "PolicyFailure",
    "RigFault",
    "RobotrialError",
    "SafetyStop",
    "Stopped",
    "StoreError",
    "UnexplainedStop",
]


class PolicyFailure(RobotrialError):
    """The policy answered, but not with usable actions. Counts as its failure."""


class Outage(RobotrialError):
    """A server was busy, dropped the line or missed its deadline. Voids the attempt."""


class StoreError(RobotrialError):
    """The run folder cannot be written, as on a full disk. Finished attempts are safe."""


class Stopped(RobotrialError):
    """The operator stopped the rollout while a policy waited for its model."""


class Finished(RobotrialError):
    """A source of actions has run to its end."""

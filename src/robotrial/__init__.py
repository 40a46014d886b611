"""Evaluate robot policies the way a clinical trial evaluates a treatment.

The names in `__all__` are the whole Python interface. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from robotrial.analysis.frames import RunTables
    from robotrial.api.conduct import RunStatus
    from robotrial.api.functions import gate, load_run, report, run
    from robotrial.core.errors import (
        Diverged,
        HostError,
        InputError,
        Outage,
        PolicyFailure,
        RigFault,
        RobotrialError,
        SafetyStop,
        StoreError,
        UnexplainedStop,
    )
    from robotrial.core.measure import AttemptView, Measure
    from robotrial.core.policy import Briefing, Needs, Policy, Query
    from robotrial.measures.safety.stl import robustness
    from robotrial.programs.perception import Detection, Perception, ToolError
    from robotrial.protocols.protocol import Protocol
    from robotrial.protocols.serving.served import Served
    from robotrial.protocols.transport.connection import Mismatch, Reported, ServerError, WireError
    from robotrial.reporting.gate.verdict import GateResult
    from robotrial_hosts.actions import (
        DROID_JOINT_POSITION,
        DROID_JOINT_VELOCITY,
        LIBERO_EE_DELTA,
        ROBOCASA_EE_BASE_DELTA,
        VLABENCH_EE_POSE,
        ActionGroup,
        ActionMeaning,
        JointLimits,
    )
    from robotrial_hosts.api import (
        Factor,
        Host,
        Judgement,
        NativeTask,
        Observation,
        Offer,
        Scene,
        Start,
    )

__all__ = [
    "DROID_JOINT_POSITION",
    "DROID_JOINT_VELOCITY",
    "LIBERO_EE_DELTA",
    "ROBOCASA_EE_BASE_DELTA",
    "VLABENCH_EE_POSE",
    "ActionGroup",
    "ActionMeaning",
    "AttemptView",
    "Briefing",
    "Detection",
    "Diverged",
    "Factor",
    "GateResult",
    "Host",
    "HostError",
    "InputError",
    "JointLimits",
    "Judgement",
    "Measure",
    "Mismatch",
    "NativeTask",
    "Needs",
    "Observation",
    "Offer",
    "Outage",
    "Perception",
    "Policy",
    "PolicyFailure",
    "Protocol",
    "Query",
    "Reported",
    "RigFault",
    "RobotrialError",
    "RunStatus",
    "RunTables",
    "SafetyStop",
    "Scene",
    "Served",
    "ServerError",
    "Start",
    "StoreError",
    "ToolError",
    "UnexplainedStop",
    "WireError",
    "gate",
    "load_run",
    "report",
    "robustness",
    "run",
]

# Lightest first. They are imported on first use, so that `robotrial --help` starts at once.
_HOMES = (
    "robotrial.core.errors",
    "robotrial_hosts.actions",
    "robotrial_hosts.api",
    "robotrial.core.policy",
    "robotrial.core.measure",
    "robotrial.programs.perception",
    "robotrial.protocols.transport.connection",
    "robotrial.protocols.protocol",
    "robotrial.protocols.serving.served",
    "robotrial.api.functions",
    "robotrial.measures.safety.stl",
    "robotrial.analysis.frames",
    "robotrial.api.conduct",
    "robotrial.reporting.gate.verdict",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in map(import_module, _HOMES):
            if hasattr(home, name):
                # Kept, since a user's host may name it at every step.
                return globals().setdefault(name, getattr(home, name))
    raise AttributeError(f"module 'robotrial' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

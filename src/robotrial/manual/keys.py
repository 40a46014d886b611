"""The keys of a policy on the manual host, in a study and in its plan."""

from typing import Annotated, ClassVar

from pydantic import Field

from robotrial.study.keys import EntryKeys, Name, PolicySettings, Seconds

MANUAL = "manual"
"""The host's type."""
PHASE = "script"
"""Of each step in a trace. It is a tick of the clock, and carries no action."""
STARTUP = "startup_s"
"""The trace's column for how long the script took to be ready."""
TIMING = "timing"
"""The condition of a rollout that only times a start-up."""


class ScriptEntry(EntryKeys):
    shares: ClassVar = ("warmup_s",)

    command: Annotated[str, Field(min_length=1, max_length=10_000)] | None = None
    """On the manual host, the script that drives the robot for one attempt. It is split into words
    as a shell would, and no shell runs it."""
    ready: Name | None = None
    """Text that the script prints as it begins to drive. Its time limit runs from then. With
    neither this nor `startup_s`, the operator says when the robot begins to move."""
    startup_s: Seconds | None = None
    """How long the script takes to begin driving. Without `ready`, its time limit runs from then.
    A blinded study then need not time its start-up beforehand."""


class ByHandEntry(EntryKeys):
    by_hand: bool = False
    """Whether the operator starts and stops it. On the manual host, that is so of any policy
    without a `command`."""


class ScriptSettings(PolicySettings):
    kinds: ClassVar = ("script",)
    free: ClassVar = "command"

    command: str = ""
    ready: str | None = None
    startup_s: float | None = None
    sha256: str | None = None
    """Of the Python and shell files that its command names."""


class ByHandSettings(PolicySettings):
    kinds: ClassVar = ("by_hand",)

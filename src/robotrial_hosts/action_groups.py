"""Some neighbouring columns of an action row, such as one arm or one gripper."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field, fields
from typing import Any, Mapping

import numpy as np

from robotrial_hosts.arrays import Floats
from robotrial_hosts.errors import InputError

KINDS = ("joint_position", "joint_velocity", "pose", "pose_change", "gripper", "other")
_STATE = re.compile(r"(.+?)(?:\[([0-9]+)(?::([0-9]+))?\])?")
_PER_COLUMN = ("low", "high", "scale", "max_step", "state_low", "state_high")


@dataclass(frozen=True)
class ActionGroup:
    """What some columns mean, and how the robot measures and limits them.

    The fields from `state` on are the robot's own, so two groups are equal without them. One
    number stands for all the columns wherever a field has a value for each, `low` aside.
    """

    name: str
    kind: str
    """One of KINDS. A `joint_velocity` or `pose_change` is a change from where the robot is, so
    that zeros hold it still. A `pose_change` has up to three values of position, and then a
    rotation vector. The rest are targets, though an `other` may be anything."""
    low: tuple[float, ...]
    """The bounds of each column, in `units`. They may be infinite."""
    high: tuple[float, ...]
    units: str = ""
    frame: str = ""
    open: float | None = None
    """A gripper's command when fully open, and likewise `closed`."""
    closed: float | None = None
    state: tuple[str, ...] = field(default=(), compare=False)
    """The state fields that measure it, joined. Each may be cut, as in `joint_position[7:13]`.
    Those of a target are in the target's own units."""
    rest: str | float | None = field(default=None, compare=False)
    """The command that keeps it still, as a number or a state field, if that is neither the
    measured state nor zero. An arm that sinks when it is sent its own pose needs one."""
    scale: tuple[float, ...] = field(default=(), compare=False)
    """Of a change: how far a command of 1 moves the state's target in one step."""
    max_step: tuple[float, ...] = field(default=(), compare=False)
    """The furthest that a target may be from the measured state, in the state's units."""
    state_low: tuple[float, ...] = field(default=(), compare=False)
    """Of a change: the range within which the guard keeps its target, in the state's units."""
    state_high: tuple[float, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        size = np.size(self.low)
        for name in _PER_COLUMN:
            values = tuple(map(float, np.ravel(getattr(self, name))))
            if len(values) == 1:
                values *= size
            if len(values) != size and (values or name == "high"):
                raise self._wrong(f"has {size} column(s), and {len(values)} value(s) in {name!r}")
            object.__setattr__(self, name, values)
        state: Any = self.state
        object.__setattr__(self, "state", (state,) if isinstance(state, str) else tuple(state))
        self._check()

    @classmethod
    def gripper(
        cls, open: float, closed: float, name: str = "gripper", **others: Any
    ) -> ActionGroup:
        """One column that runs from the open command to the closed one."""
        low, high = (min(open, closed),), (max(open, closed),)
        return cls(name, "gripper", low, high, open=open, closed=closed, **others)

    @property
    def size(self) -> int:
        return len(self.low)

    @property
    def relative(self) -> bool:
        return self.kind in ("joint_velocity", "pose_change")

    def measured(self, state: Mapping[str, Floats]) -> Floats | None:
        """Its values in a state, or in each row of a trace, if they are all there."""
        return self._read(self.state, state)

    def still(self, state: Mapping[str, Floats]) -> Floats | None:
        """The command that keeps it where it is, if that can be known."""
        if isinstance(self.rest, str):
            at_rest = self._read((self.rest,), state)
            if at_rest is not None:
                return at_rest
        elif self.rest is not None:
            return np.full(self.size, float(self.rest))
        return np.zeros(self.size) if self.relative else self.measured(state)

    def fits(self, offered: ActionGroup) -> bool:
        """Whether a host's group agrees with all that this one says. Blanks are left to it."""
        said = [(self.kind, offered.kind), (self.size, offered.size)]
        said += [(self.open, offered.open), (self.closed, offered.closed)]
        words = ("name", "units", "frame")
        said += [(getattr(self, k), getattr(offered, k)) for k in words if getattr(self, k)]
        if self.kind != "gripper":
            bounds = zip(self.low + self.high, offered.low + offered.high)
            said += [pair for pair in bounds if math.isfinite(pair[0])]
        return all(own == other for own, other in said)

    def to_data(self) -> dict[str, Any]:
        """As plain JSON, with infinities as text."""
        data = {each.name: getattr(self, each.name) for each in fields(self)}
        for name in _PER_COLUMN:
            data[name] = [value if math.isfinite(value) else str(value) for value in data[name]]
        data["state"] = list(self.state)
        return {name: value for name, value in data.items() if value not in (None, [])}

    def __str__(self) -> str:
        if self.kind == "gripper":
            return f"{self.name or 'gripper'} {self.open:g} open, {self.closed:g} closed"
        frame = f" in the {self.frame} frame" if self.frame else ""
        units = f", {self.units}" if self.units else ""
        return f"{self.size} values{frame}{units}"

    def _read(self, parts: tuple[str, ...], state: Mapping[str, Floats]) -> Floats | None:
        pieces = []
        for part in parts:
            name, start, stop = _STATE.fullmatch(part).groups()  # type: ignore[union-attr]
            if name not in state:
                return None
            span = slice(int(start), int(stop or int(start) + 1)) if start else slice(None)
            pieces.append(np.atleast_1d(state[name])[..., span])
        if sum(piece.shape[-1] for piece in pieces) != self.size:
            return None
        return np.concatenate(pieces, axis=-1)

    def _check(self) -> None:
        if self.kind not in KINDS:
            raise self._wrong(f"has the unknown kind {self.kind!r}; choose from {', '.join(KINDS)}")
        if not self.size or not all(self.state):
            raise self._wrong("needs at least one column, and a name for each state field")
        if not all(a <= b for a, b in zip(self.low + self.state_low, self.high + self.state_high)):
            raise self._wrong("has a low bound that is not below its high one")
        if math.inf in self.scale or not all(value > 0 for value in self.scale + self.max_step):
            raise self._wrong("needs a finite 'scale' and a 'max_step' above 0")
        if [self.open, self.closed].count(None) != (0 if self.kind == "gripper" else 2):
            raise self._wrong("needs 'open' and 'closed' if it is a gripper, and only then")
        if not self.relative and (self.scale or self.state_low or self.state_high):
            raise self._wrong("is a target, so it takes no 'scale', 'state_low' or 'state_high'")
        if len(self.state_low) != len(self.state_high):
            raise self._wrong("needs both 'state_low' and 'state_high'")
        if self.relative and (self.max_step or self.state_low) and not self.scale:
            raise self._wrong("needs a 'scale', without which its limits cannot be enforced")

    def _wrong(self, problem: str) -> InputError:
        return InputError(f"the action group {self.name!r} {problem}")

"""Chunks that take time to come, as a source of actions."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

from robotrial.designs.overlap.clocks import Clock, RealClock, SimulatedClock
from robotrial.designs.overlap.keys import STARVED, Timing
from robotrial.designs.overlap.rows import Rows
from robotrial.running.loop.part import LoopPart
from robotrial.running.loop.rollout import Rollout
from robotrial.running.loop.source import ActionSource, Proposal, Waiting, all_rows_equal
from robotrial_hosts.api import Floats, Observation

if TYPE_CHECKING:
    from robotrial.checkpoints.client import CheckpointClient

_NO_QUERY = {"query_number": -1, "query_step": -1, "chunk_row": -1, "age_s": math.nan}


class OverlapLoop(LoopPart):
    def __init__(self, rollout: Rollout) -> None:
        super().__init__(rollout)
        self._timing = Timing.of(rollout.plan, rollout.trial)
        self._clock: Clock | None = None

    def columns(self) -> Mapping[str, object]:
        return _NO_QUERY if self._timing else {}

    def source(self) -> ActionSource | None:
        rollout, timing, recorder = self.rollout, self._timing, self.rollout.recorder
        if not timing:
            return None
        if (offer := rollout.rig.offer()).physical:
            self._clock = RealClock(timing.latency_s, rollout.matched.timeout_s)
        else:
            self._clock = SimulatedClock(timing.latency_s, offer.rate_hz, lambda: recorder.steps)
        return TimedChunks(rollout, timing, self._clock)

    def close(self) -> None:
        if self._clock:
            self._clock.close()


class _Sent(NamedTuple):
    step: int
    at_s: float


class TimedChunks(ActionSource):
    """When the rows run out, a real rig gets no command and stays on its last target, as it does
    for a blocking query. A simulator's time passes only in steps, so it is commanded to hold."""

    def __init__(self, rollout: Rollout, timing: Timing, clock: Clock) -> None:
        self._rollout, self._clock, self._rtc = rollout, clock, timing.inference == "rtc"
        self._rows = Rows(rollout.rows, rollout.guard.meaning.rate_hz, bool(timing.inference))
        self._chunk: Floats
        self._origin: _Sent
        self._unrecorded: deque[tuple[float, bool]] = deque()
        """Each reply's latency, and whether it is frozen. Those of dropped replies count too, or
        the slowest would go unreported."""

    def next(self, seen: Sequence[Observation]) -> Proposal:
        rows, clock = self._rows, self._clock
        self._collect()
        if rows.due:
            self._send(seen)
            self._collect()
        if row := rows.pop():
            origin = row.query, self._origin.step, row.place, clock.now_s() - self._origin.at_s
            columns = dict(zip(_NO_QUERY, origin, strict=True))
            proposal = Proposal(self._chunk[row.place], columns=columns)
        elif isinstance(clock, SimulatedClock):
            proposal = Proposal(self._held(), STARVED, snapped=True)
        else:
            raise Waiting
        if self._unrecorded:
            proposal.latency_s, proposal.frozen = self._unrecorded.popleft()
        proposal.looks = self._may_ask_next()
        return proposal

    def _send(self, seen: Sequence[Observation]) -> None:
        rollout, rows = self._rollout, self._rows
        if self._rtc:
            cast("CheckpointClient", rollout.matched.policy).continue_from(len(rows), rows.delay)
        rows.send()
        self._sent = _Sent(rollout.recorder.steps, self._clock.now_s())
        with rollout.errors_counted():
            self._clock.send(partial(rollout.matched.ask, rollout.query(seen)))

    def _collect(self) -> None:
        rollout, rows = self._rollout, self._rows
        with rollout.errors_counted():
            arrived = rows.in_flight and self._clock.arrived(idle=not len(rows))
        if not arrived:
            return
        (reply, took_s), latency_s = arrived
        chunk = rollout.guard.admit(reply, whole=True)
        if rows.receive(len(chunk), latency_s):
            self._chunk, self._origin = chunk, self._sent
            self._unrecorded.appendleft((took_s, all_rows_equal(chunk)))
        else:
            self._unrecorded.append((took_s, all_rows_equal(chunk)))

    def _may_ask_next(self) -> bool:
        """Images cost a simulator most of its time, so it draws them only then."""
        if not isinstance(self._clock, SimulatedClock):
            return True
        arrives = self._clock.due_step <= self._rollout.recorder.steps + 1
        return arrives if self._rows.in_flight else self._rows.due

    def _held(self) -> Floats:
        """Targets and grippers stay as they were last commanded, and changes are nought."""
        assert self._rollout.last is not None
        action = self._rollout.last.copy()
        for group, span in self._rollout.guard.meaning.spans:
            if group.kind != "gripper" and (still := group.still({})) is not None:
                action[span] = still
        return action

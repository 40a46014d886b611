"""Whether each action came from the query and the row that it should have, and was that old."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from robotrial.audit.part import TraceChecks
from robotrial.audit.traced import Case, TracedAttempt
from robotrial.designs.overlap.keys import STARVED, Timing, whole_steps

_OWN = ("query_number", "query_step", "chunk_row", "age_s")
_ROUNDING_S = 1e-6

_Steps = NDArray[np.intp]


class OverlapChecks(TraceChecks):
    def columns(self, case: Case) -> tuple[str, ...]:
        timed = Timing.of(self.plan, case.trial)
        return (*_OWN, "wall_s", "raw_action", "sent_action") if timed else ()

    def action_breaches(self, traced: TracedAttempt) -> Iterable[str] | None:
        timing = Timing.of(self.plan, traced.trial)
        return _breaches(traced, timing) if timing else None


def _breaches(traced: TracedAttempt, timing: Timing) -> Iterator[str]:
    """No figure but a step's number is given, as it would tell whose attempt this is."""
    phases, physical = traced.trace["phase"][: traced.steps + 1], traced.manifest.host.physical
    acted, held = np.flatnonzero(phases == "command"), np.flatnonzero(phases == STARVED)
    if not traced.trace.keys() >= {*_OWN}:
        yield "does not say which query each action came from"
    elif len(acted) + (0 if physical else len(held)) != traced.steps or 1 in held:
        yield "has steps that were neither a policy's nor a wait for its reply"
    elif traced.steps:
        yield from _of_actions(traced, timing, acted, held)
        yield from _of_holds(traced, held)


def _of_actions(
    traced: TracedAttempt, timing: Timing, acted: _Steps, held: _Steps
) -> Iterator[str]:
    trace, order = traced.trace, np.arange(len(acted))
    number, asked, row, age_s = (trace[name][acted] for name in _OWN)
    if not ((asked >= 0) & (asked < acted)).all():
        yield "has an action from before the query that it came from"
        return
    first = np.diff(number, prepend=-1) != 0
    began = acted[np.maximum.accumulate(np.where(first, order, 0))]
    after_the_last = (np.diff(number, prepend=-1) > 0) & (asked >= np.append(0, began[:-1] - 1))
    moved = order - np.searchsorted(acted, asked, side="right")
    last_held = np.append(0, held)[np.searchsorted(held, acted)]
    if traced.manifest.host.physical:
        wall_s = trace["wall_s"]
        least_s, most_s = wall_s[acted - 1] - wall_s[asked + 1], wall_s[acted] - wall_s[asked]
        in_time = age_s >= timing.latency_s - _ROUNDING_S
    else:
        rate_hz = traced.meaning.rate_hz
        least_s = most_s = (acted - 1 - asked) / rate_hz
        in_time = began - 1 - asked == np.where(asked, whole_steps(timing.latency_s, rate_hz), 0)
    in_turn = np.where(first, after_the_last, np.diff(asked, prepend=0) == 0)
    that_old = (least_s - _ROUNDING_S <= age_s) & (age_s <= most_s + _ROUNDING_S)
    rules = {
        "comes from a query that was out of turn": in_turn,
        "is not the row of its chunk that was due": row == moved,
        "goes on with a chunk from before the robot held": last_held < acted - row,
        "is not as old as it is said to be": that_old,
        "did not come with the latency that the plan sets": in_time,
        "has no latency for its query": ~first | trace["query"][acted],
    }
    if not timing.inference:
        within = row < (traced.rows or np.inf)
        rules["is not a row that blocking inference executes"] = within & (~first | (row == 0))
    for words, kept in rules.items():
        if not kept.all():
            yield f"the action of step {acted[kept.argmin()]} {words}"


def _of_holds(traced: TracedAttempt, held: _Steps) -> Iterator[str]:
    still = traced.trace["sent_action"][held - 1]
    for group, span in traced.meaning.spans:
        if group.kind != "gripper" and (at_rest := group.still({})) is not None:
            still[:, span] = at_rest
    if not (kept := (traced.trace["raw_action"][held] == still).all(axis=1)).all():
        yield f"the robot was not held while it waited at step {held[kept.argmin()]}"

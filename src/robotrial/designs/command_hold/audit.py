"""Whether each command was held as the plan says."""

from collections.abc import Iterable, Iterator

import numpy as np

from robotrial.audit.part import TraceChecks
from robotrial.audit.protocol import chunk_breaches
from robotrial.audit.traced import Case, TracedAttempt
from robotrial.designs.command_hold.keys import Hold

_ROUNDING = 1e-9


class CommandHoldChecks(TraceChecks):
    def columns(self, case: Case) -> tuple[str, ...]:
        return ("state.", "raw_action", "sent_action") if Hold.of(case.trial).steps > 1 else ()

    def action_breaches(self, traced: TracedAttempt) -> Iterable[str] | None:
        if (hold := Hold.of(traced.trial)).steps == 1:
            return None
        rows = hold.rows(traced.rows) if traced.rows else None
        return (*chunk_breaches(traced, rows, hold.steps, "repeat"), *_aims(traced, hold))


def _aims(traced: TracedAttempt, hold: Hold) -> Iterator[str]:
    trace, steps = traced.trace, traced.steps
    if not steps:
        return
    fresh = np.arange(steps) % hold.steps == 0
    aims = trace["raw_action"][1 : steps + 1].copy()
    aims[fresh] = trace["sent_action"][1 : steps + 1][fresh]
    state = {
        n.removeprefix("state."): v[:steps] for n, v in trace.items() if n.startswith("state.")
    }
    for group, span in traced.meaning.spans:
        if group.relative:
            if (measured := group.measured(state)) is None:
                yield f"lacks the state that measures {group.name}"
                return
            aims[:, span] = measured + aims[:, span] * group.scale
            if group.kind == "pose_change":
                # Rotations do not add, so only the position is checked.
                aims[:, span][:, 3:] = 0
    commanded = np.repeat(aims[fresh], hold.steps, axis=0)[:steps]
    if not (kept := (np.abs(aims - commanded) <= _ROUNDING).all(axis=1)).all():
        yield f"step {int(kept.argmin()) + 1} does not aim where its held command did"

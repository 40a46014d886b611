"""Whether a rollout acted and stopped as the plan says.

The rules are stated again here, and not taken from the loop, so that they also check the loop.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from robotrial.audit.part import TraceChecks
from robotrial.audit.traced import TracedAttempt
from robotrial.store.records import End
from robotrial.study.plan import Plan


def breaches(traced: TracedAttempt, features: Sequence[TraceChecks]) -> Iterator[str]:
    yield from _stopping(traced, traced.manifest.plan)
    own = (found for each in features if (found := each.action_breaches(traced)) is not None)
    yield from next(own, chunk_breaches(traced, traced.rows))
    for each in features:
        yield from each.breaches(traced)


def _stopping(traced: TracedAttempt, plan: Plan) -> Iterator[str]:
    steps, limit, end = traced.steps, traced.task.max_steps, traced.result.end
    if steps > limit:
        yield f"runs for {steps} steps, past the limit of {limit}"
    elif end == End.STEP_LIMIT and steps < limit:
        yield f"ends after {steps} steps, though it is said to have reached the limit of {limit}"
    if traced.task.stop_at_success and (traced.attained_at or steps) < steps:
        yield f"goes on after a goal was attained at step {traced.attained_at}"
    if traced.ended_at is not None and traced.ended_at < steps + traced.afterwards:
        yield f"goes on after its episode ended at step {traced.ended_at}"
    if end == End.STOPPED and not plan.attended:
        yield "is said to have been stopped by an operator, and the study had none"


def chunk_breaches(
    traced: TracedAttempt, rows: int | None, lasts: int = 1, later: str = ""
) -> Iterator[str]:
    """Each row of a chunk `lasts` so many steps, of which all but the first have phase `later`."""
    trace, steps = traced.trace, traced.steps
    fresh = np.arange(steps) % lasts == 0
    phases = (["command", *[later] * min(lasts - 1, steps)] * -(-steps // lasts))[:steps]
    if trace["phase"][: steps + 1].tolist() != ["start", *phases]:
        yield f"does not hold each command for {lasts} step(s)"
        return
    asked = np.flatnonzero(trace["query"]) - 1
    if steps and not (len(asked) and asked[0] == 0 and asked[-1] < steps and fresh[asked].all()):
        yield "the policy was not queried at the start, or was queried while a command was held"
    elif steps and rows is not None and np.diff(asked, append=steps).max() > rows * lasts:
        # No figure is given, as it would tell whose attempt this is.
        yield "more rows of a chunk were executed than the plan allows"

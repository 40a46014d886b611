"""Whether a script's attempts were given their time, and no more."""

from collections.abc import Iterator

from robotrial.audit.part import RunChecks, TraceChecks
from robotrial.audit.traced import TracedAttempt
from robotrial.manual.keys import MANUAL, PHASE
from robotrial.store.records import End
from robotrial.store.run import Run

_EARLY_S = 0.001


class Unseen(RunChecks):
    def limits(self, run: Run) -> Iterator[str]:
        if run.plan.host.type == MANUAL:
            yield (
                "robotrial did not drive this robot. The traces hold only the time, so they cannot "
                "prove which policy acted, or how the robot moved."
            )


class Timing(TraceChecks):
    def action_breaches(self, traced: TracedAttempt) -> Iterator[str] | None:
        return _breaches(traced) if self.plan.host.type == MANUAL else None

    def impossible_end(self, traced: TracedAttempt) -> str | None:
        if traced.result.end != End.NOT_STARTED:
            return None
        if self.plan.policies[traced.trial.policy].kind != "script":
            return "which only a script's attempt can end with"
        return "but its time limit had begun to run" if traced.steps else None


def _breaches(traced: TracedAttempt) -> Iterator[str]:
    trace, rate_hz = traced.trace, traced.manifest.host.rate_hz
    if trace["phase"].tolist() != ["start", *[PHASE] * traced.steps] or trace["query"].any():
        yield "holds an action or a query, and the manual host has none"
    elif rate_hz and trace["time_s"][-1] < traced.steps / rate_hz - _EARLY_S:
        yield "counts more steps than its time allows, so its limit came early"

"""Whether a result's rewards are those of its trace."""

from collections.abc import Iterator

from robotrial.audit.part import TraceChecks
from robotrial.audit.traced import Case, TracedAttempt
from robotrial.store.attempts.trace import reward_totals


class RewardChecks(TraceChecks):
    def columns(self, case: Case) -> tuple[str, ...]:
        return ("reward",)

    def result_problems(self, traced: TracedAttempt) -> Iterator[str]:
        derived = reward_totals(traced.trace, traced.steps)
        for kind in ("sum_reward", "max_reward"):
            if (stored := getattr(traced.result, kind)) != derived.get(kind):
                yield f"gives {kind} as {stored}, where the trace gives {derived.get(kind)}"

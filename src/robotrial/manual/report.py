"""What a reader must know of a study whose robot robotrial did not drive."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from robotrial.analysis.pool import attempts_of
from robotrial.manual.keys import MANUAL, ScriptSettings
from robotrial.reporting.part import Description, ReportPart
from robotrial.reporting.prose.phrases import count, listed
from robotrial.store.records import End


class ManualReport(ReportPart):
    rank = 1

    @property
    def present(self) -> bool:
        return self.pool.runs[0].plan.host.type == MANUAL

    def cautions(self) -> Iterator[str]:
        if names := self._of_kind("by_hand"):
            yield f"The study was not blind: the operator started {listed(names)} by hand."
        unstarted = Counter(
            row.policy
            for row, attempt in attempts_of(self.pool.rows)
            if attempt.result and attempt.result.end == End.NOT_STARTED
        )
        if unstarted:
            names = [f"{name} ({count(n, 'attempt')})" for name, n in unstarted.items()]
            yield f"The script was never ready, and failed or was retaken, for {listed(names)}."

    def methods(self) -> Iterator[str]:
        rate_hz, scripts = self.pool.host.rate_hz or 1, self._of_kind("script")
        limits_s = sorted({task.max_steps / rate_hz for task in self.pool.tasks.values()})
        limit = " to ".join(dict.fromkeys(f"{limits_s[at]:.4g}" for at in (0, -1)))
        settings = [ScriptSettings.of(self.pool.policies[name]) for name in scripts]
        text = f"Our own scripts drove the robot, unguarded, for at most {limit} s an attempt"
        if settings:
            told = all(each.ready or each.startup_s for each in settings)
            text += " after their start-up" if told else " from when the operator saw it move"
            if not told and self.pool.runs[0].plan.blind and len(scripts) > 1:
                text += ", or else from just after the slowest start-up that was timed"
        yield f"{text}; safety was not measured."
        if self._of_kind("by_hand"):
            yield "The operator started policies by hand, and so was not blind."

    def described(self, policy: str, usual: Description) -> Description:
        return replace(usual, fault="a crash of its script")

    def _of_kind(self, kind: str) -> list[str]:
        return [name for name, each in self.pool.policies.items() if each.kind == kind]

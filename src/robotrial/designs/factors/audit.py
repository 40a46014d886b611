"""Whether each factor changed what it should, and nothing else."""

from collections.abc import Iterator

from robotrial.audit.evidence import where
from robotrial.audit.findings import Check
from robotrial.audit.part import RunChecks
from robotrial.designs.factors.keys import FactorsPlan, label
from robotrial.designs.factors.starts import without_effect
from robotrial.store.attempts.attempt import OPENING, START_ARRAYS, Attempt
from robotrial.store.run import ATTEMPTS, Run


class FactorChecks(RunChecks):
    def check(self, run: Run) -> None:
        own, host = FactorsPlan.of(run.plan), run.manifest.host
        if not own.factors or host.physical:
            return
        begun = [(each.trial, attempt) for each in run.outcomes() for attempt in each.attempts]
        first: dict[object, Attempt] = {}
        for trial, attempt in sorted(begun, key=lambda each: each[0].aside):
            physics = trial.task, trial.scene, own.change(trial.levels, "physical")
            other = first.setdefault(physics, attempt)
            if trial.aside and attempt.opening.scene_hash != other.opening.scene_hash:
                problem = (
                    f"starts otherwise than {other.folder.name}, though the levels in which they "
                    "differ leave the physics alone"
                )
                self.findings.fail(Check.STARTS, where(attempt, START_ARRAYS), problem)
        with self.findings.survived(Check.STARTS, ATTEMPTS):
            for task, change, attempt in without_effect(own, host.cameras, begun):
                problem = f"{label(change)} changed nothing in any start of {task}"
                self.findings.fail(Check.STARTS, where(attempt, OPENING), problem)

    def limits(self, run: Run) -> Iterator[str]:
        own = FactorsPlan.of(run.plan)
        if names := own.of_kind("operator"):
            yield f"It cannot show that the operator set {', '.join(names)} as the console asked."
        if names := own.of_kind("images"):
            yield f"It cannot show {', '.join(names)} at work, as only clean images are stored."

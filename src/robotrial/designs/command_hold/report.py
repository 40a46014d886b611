"""Command hold in the report: each policy's arms, compared pairwise."""

from collections.abc import Iterator
from functools import cached_property

from robotrial.analysis.measures import TrialMeasure
from robotrial.designs.command_hold.keys import Hold, HoldPlan
from robotrial.measures.safety.scoring import scoring_of
from robotrial.reporting.levels import LevelsPart
from robotrial.reporting.prose.phrases import count, listed
from robotrial.reporting.summary import Json


class HoldReport(LevelsPart):
    title, anchor, rank = "Command hold", "hold", 20
    key, noun = "command_hold", "arm"
    figure_names = (key,)
    meaning = (
        "In the arm hold_k each command lasts k host steps. Every arm has the same limit in "
        "host steps, so arms are compared at equal simulated time, on the same scenes and seeds."
    )

    @cached_property
    def arms(self) -> dict[str, Hold]:
        plans = (HoldPlan.of(run.plan) for run in self.pool.runs)
        return {hold.label: hold for plan in plans for hold in plan.command_hold}

    @property
    def levels(self) -> list[str]:
        return list(self.arms)

    @property
    def beside(self) -> list[TrialMeasure]:
        trials = self.results.trials
        return [trials.measures["safety"]] if scoring_of(trials).active else []

    @property
    def caveat(self) -> str:
        arms = self.arms.items()
        slower = [label for label, hold in arms if hold.steps > 1 and not hold.same_query_time]
        timed = [label for label, hold in arms if hold.same_query_time]
        parts = []
        if slower:
            parts.append(
                f"In {listed(slower)} the chunk is unchanged, so the time between queries grows "
                "with the hold: a difference may come from slower motion or from staler "
                "observations."
            )
        if timed:
            parts.append(
                f"In {listed(timed)} fewer rows of each chunk are executed, so that queries come "
                "as often as with a hold of 1."
            )
        elif slower:
            parts.append("No arm keeps that time fixed, so the two cannot be told apart.")
        return " ".join(parts)

    def cautions(self) -> Iterator[str]:
        if len(self.arms) > 1:
            yield (
                "Outside the section on command hold, a policy's figures are averaged over the "
                f"arms {listed(self.arms)}. To describe one way of running it, quote an arm's."
            )
            yield self.caveat

    def methods(self) -> Iterator[str]:
        yield (
            f"Each policy ran in the command-hold arms {listed(self.arms)} under one limit in host "
            "steps, and its overall figures are averaged over them. Arms were matched on scene "
            "and seed and compared pairwise, with Holm's correction over "
            f"{count(len(self.claims), 'comparison')}. {self.caveat}".strip()
        )

    def policy_summary(self, policy: str) -> Json:
        return {"averaged_over_arms": self.levels or None}

"""What decides is checked and frozen before the first trial, after the measures' own keys."""

from collections.abc import Iterator

from robotrial.core.errors import InputError
from robotrial.core.names import pick
from robotrial.measures.outcome.keys import OutcomeEntry
from robotrial.study.design import Design, designs
from robotrial.study.plan import Plan, PlanSettings
from robotrial.study.study import Study


class DecidingOutcome(Design):
    def freeze(self, study: Study, plan: PlanSettings) -> PlanSettings:
        offered = {"success": ""}
        for design in designs():
            offered |= design.outcomes(plan)
        with study.document.at("analysis", "outcome"):
            outcome = pick(OutcomeEntry.of(study.file.analysis).outcome, offered, "outcome")
            if reason := offered[outcome]:
                raise InputError(f"{outcome} cannot decide this study: {reason}")
        analysis = plan.analysis.model_copy(update={"outcome": outcome})
        return plan.model_copy(update={"analysis": analysis})

    def on_schedule(self, plan: Plan) -> Iterator[str]:
        if (outcome := plan.analysis.outcome) != "success":
            yield (
                f"Deciding outcome: {outcome}. No plan knows how much that varies, so the figures "
                "below take it to be all or nothing, in points of its range. That is the hardest "
                "case: a steadier score needs fewer scenes, and a short pilot shows how many."
            )

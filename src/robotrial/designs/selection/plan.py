"""Every policy is planned on every scene, the fresh ones too. The rule spares what is needless."""

from collections.abc import Iterator
from typing import Any

from robotrial.core.names import pick
from robotrial.designs.selection.keys import Confirm, SelectionEntry, SelectionPlan
from robotrial.documents.document import Document
from robotrial.study.design import Design
from robotrial.study.plan import Plan, PlanSettings
from robotrial.study.settings import StudyFile
from robotrial.study.study import Study


class Selection(Design):
    def read(self, document: Document, file: StudyFile) -> StudyFile:
        analysis, own = file.analysis, SelectionEntry.of(file.analysis)
        if own.goal != "best":
            if own.confirm:
                raise document.error(("analysis", "confirm"), "'confirm' needs 'goal: best'")
            return file
        if file.order == "by_task":
            problem = "'goal: best' is valid only if scenes come in random order; take 'order' out"
            raise document.error(("order",), problem)
        if "stop_early" in analysis.model_fields_set and not analysis.stop_early:
            problem = "'goal: best' drops policies early; take it out, or take 'stop_early' out"
            raise document.error(("analysis", "stop_early"), problem)
        implied: dict[str, Any] = {"analysis": analysis.model_copy(update={"stop_early": True})}
        if own.confirm:
            if "scenes" not in file.model_fields_set:
                problem = "these scenes come after those that choose the winner; give 'scenes' too"
                raise document.error(("analysis", "confirm", "scenes"), problem)
            implied["scenes"] = file.scenes + own.confirm.scenes
        return file.model_copy(update=implied)

    def freeze(self, study: Study, plan: PlanSettings) -> PlanSettings:
        own, confirm = SelectionEntry.of(study.file.analysis), None
        if own.goal != "best":
            return plan
        from robotrial.designs.selection.steps import checkpoints

        if own.confirm:
            with study.document.at("analysis", "confirm", "against"):
                against = pick(own.confirm.against, plan.policies, "policy")
            confirm = Confirm(against=against, first_scene=study.file.scenes - own.confirm.scenes)
        steps = checkpoints(study, plan.policies)
        frozen = SelectionPlan(goal="best", confirm=confirm, checkpoints=steps)
        return plan.model_copy(update={"analysis": frozen.into(plan.analysis)})

    def comes_last(self, plan: PlanSettings, scene: int) -> bool:
        return SelectionPlan.of(plan.analysis).is_fresh(scene)

    def problems(self, plan: Plan) -> Iterator[str]:
        own = SelectionPlan.of(plan.analysis)
        if own.selects and not (plan.stops_one_by_one and plan.order == "random"):
            yield "it looks for the best policy, but does not stop early on scenes in random order"
        if own.confirm and not (own.selects and own.confirm.against in plan.policies):
            yield "it confirms a winner that it never chooses, or against a policy that it lacks"

    def conflicts(self, before: dict[str, Any], after: dict[str, Any]) -> tuple[str, ...]:
        """A checkpoint is known by its content, and may have moved to a folder of another name."""
        for each in (before, after):
            each["analysis"].pop("checkpoints", None)
        return ()

    def on_schedule(self, plan: Plan) -> Iterator[str]:
        own = SelectionPlan.of(plan.analysis)
        if own.selects:
            yield "A policy is dropped once it has fallen behind another."
        if own.confirm:
            yield (
                f"The last {_fresh(plan):,} scenes are fresh ones, which only the winner and "
                f"{own.confirm.against} will run."
            )

    def on_power(self, plan: Plan) -> Iterator[str]:
        own = SelectionPlan.of(plan.analysis)
        if not own.selects:
            return
        alpha = plan.analysis.alpha
        yield f"The best policy is dropped in at most {100 * alpha:g}% of studies."
        if own.confirm:
            from robotrial.statistics import Assumptions, detectable_difference

            repeats = len(plan.trials) // len(plan.scenes) // len(plan.policies)
            what = plan.analysis.outcome.replace("_", " ")
            least = detectable_difference(Assumptions(repeats=repeats, alpha=alpha), _fresh(plan))
            yield (
                f"The fresh scenes are too few to confirm any gain in {what} with a chance of 80%."
                if least is None
                else f"The fresh scenes confirm a gain of {100 * least:.0f} points in {what}, 80% "
                "of the time, for rates near 50%."
            )


def _fresh(plan: Plan) -> int:
    return sum(SelectionPlan.of(plan.analysis).is_fresh(scene.index) for scene in plan.scenes)

"""Labelled wordings are crossed with a task's scenes, and plain ones take turns over them."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from robotrial.designs.wordings.keys import WordingDefaults
from robotrial.study.design import Design, Level
from robotrial.study.plan import Defaults, Plan, PlanSettings
from robotrial.study.study import Study
from robotrial.study.tasks.task import Task


class Wordings(Design):
    def defaults(self, study: Study, defaults: Defaults) -> Defaults:
        short = dict.fromkeys(study.short_of_scenes, study.file.scenes)
        return WordingDefaults(all_wordings=short).into(defaults)

    def levels(
        self, plan: PlanSettings, task: Task, scene: int, instruction: str
    ) -> Sequence[Level]:
        wordings = task.wordings
        if task.rivals or not wordings:
            return ()
        if not wordings[0].label:
            scenes = WordingDefaults.of(plan.defaults).all_wordings.get(task.name, 0)
            turn = wordings[scene % len(wordings)]
            wordings = wordings[scene::scenes] if scene < scenes else (turn,)
        return [Level(wording.label or "", wording.text) for wording in wordings]

    def on_schedule(self, plan: Plan) -> Iterator[str]:
        return unplanned_wordings(plan.tasks, {(t.task, t.instruction) for t in plan.trials})


def unplanned_wordings(
    tasks: Mapping[str, Task], told: Collection[tuple[str, str]]
) -> Iterator[str]:
    """`told` has each task and wording that some trial has."""
    parts = [
        f"{left} of the {len(task.wordings)} of {name}"
        for name, task in tasks.items()
        if (left := sum((name, wording.text) not in told for wording in task.wordings))
    ]
    if parts:
        # Here, since the report's words import its analysis, which planning seldom needs.
        from robotrial.reporting.prose.phrases import listed

        yield f"Wordings take turns over scenes, and too few scenes leave out {listed(parts, 3)}."

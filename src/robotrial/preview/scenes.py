"""The scenes to show: exactly those that a study plans."""

from dataclasses import dataclass

from robotrial.study.defaults import defaults_of
from robotrial.study.design import Crossing
from robotrial.study.plan import PlannedScene, PlanSettings
from robotrial.study.schedule import plan_scenes
from robotrial.study.study import Study
from robotrial.study.tasks.definition import Definition
from robotrial.study.tasks.lookup import find_tasks
from robotrial.study.tasks.task import Task

MAX_SCENES = 5_000


@dataclass(frozen=True)
class Shown:
    planned: PlannedScene
    instructions: tuple[str, ...]
    """More than one where wordings are crossed with scenes. The plain one is then first."""
    rivals: bool
    """Whether they ask for different goals."""

    @property
    def wording(self) -> str:
        if self.rivals:
            return " or ".join(f"“{text}”" for text in self.instructions)
        first, *others = self.instructions
        more = f" (and {len(others)} more, each run on this scene)" if others else ""
        return f"“{first}”{more}"


@dataclass(frozen=True)
class TaskScenes:
    task: Task
    seed: int
    """The study's."""
    scenes: tuple[Shown, ...]
    like_twin: bool = True
    """Whether the twin's pictures resemble the study's rig."""

    @property
    def definition(self) -> Definition:
        return Definition.model_validate(self.task.definition)


def planned_scenes(study: Study) -> list[TaskScenes]:
    """For a host with no tasks of its own. Neither it nor any policy is loaded."""
    tasks = find_tasks(study, ())
    if (count := study.file.scenes * len(tasks)) > MAX_SCENES:
        problem = f"a preview shows up to {MAX_SCENES:,} scenes, and this makes {count:,}"
        raise study.document.error(("scenes",), f"{problem}; preview its tasks with --scenes")
    seed = study.file.seed
    plan = PlanSettings(
        name=study.name,
        seed=seed,
        host=study.host.planned,
        policies={},
        tasks=tasks,
        defaults=defaults_of(study, ()),
    )
    crossing = Crossing(plan)
    shown: dict[str, list[Shown]] = {name: [] for name in tasks}
    for scene in plan_scenes(study, tasks):
        task = tasks[scene.task]
        asked = {level.instruction for level in crossing.of(task, scene.index)}
        used = dict.fromkeys(each.text for each in task.wordings if each.text in asked)
        shown[scene.task].append(Shown(scene, tuple(used), bool(task.rivals)))
    like_twin = plan.host.type in ("twin", "droid")
    return [TaskScenes(tasks[name], seed, tuple(shown[name]), like_twin) for name in tasks]

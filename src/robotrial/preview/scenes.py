"""The scenes to show: exactly those that a study plans."""

from collections import defaultdict
from dataclasses import dataclass, replace

from robotrial.study.plan import PlannedPolicy, PlannedScene
from robotrial.study.schedule import freeze
from robotrial.study.settings import AnalysisEntry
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
    paired: bool
    """Whether they are a fixture's two requests, which ask for different things."""

    @property
    def wording(self) -> str:
        if self.paired:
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

    @property
    def definition(self) -> Definition:
        return Definition.model_validate(self.task.definition)


def planned_scenes(study: Study) -> list[TaskScenes]:
    """For a host with no tasks of its own. Neither it nor any policy is loaded."""
    tasks = find_tasks(study, ())
    if (count := study.file.scenes * len(tasks)) > MAX_SCENES:
        problem = f"a preview shows up to {MAX_SCENES:,} scenes, and this makes {count:,}"
        raise study.document.error(("scenes",), f"{problem}; preview its tasks with --scenes")
    # Scenes and their wordings owe nothing to the policies, so one blank stands for them all.
    design = "paired_requests" if any(task.pair for task in tasks.values()) else "standard"
    file = study.file.model_copy(update={"analysis": AnalysisEntry(), "design": design})
    alone = replace(study, file=file)
    plan = freeze(alone, {"": PlannedPolicy(kind="scripted", source="")}, tasks, attended=True)
    asked: dict[tuple[str, int], set[str]] = defaultdict(set)
    for trial in plan.trials:
        asked[trial.task, trial.scene].add(trial.instruction)
    shown: dict[str, list[Shown]] = {name: [] for name in tasks}
    for scene in sorted(plan.scenes, key=lambda scene: scene.index):
        texts = dict.fromkeys(wording.text for wording in tasks[scene.task].wordings)
        used = tuple(text for text in texts if text in asked[scene.task, scene.index])
        shown[scene.task].append(Shown(scene, used, paired=tasks[scene.task].pair is not None))
    return [TaskScenes(tasks[name], plan.seed, tuple(shown[name])) for name in tasks]

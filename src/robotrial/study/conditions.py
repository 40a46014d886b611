"""The conditions that every policy meets on a scene, by the study's design."""

from collections.abc import Mapping
from dataclasses import dataclass

from robotrial.designs.paired_requests.donors import Donors
from robotrial.study.plan import REQUESTS, STANDARD, Defaults, Donor, Hold, PlannedScene
from robotrial.study.study import Study
from robotrial.study.tasks.task import Task

_PLAIN = Hold()


@dataclass(frozen=True)
class Condition:
    name: str
    instruction: str
    hold: Hold = _PLAIN
    donor: Donor | None = None


class Conditions:
    def __init__(self, study: Study, tasks: Mapping[str, Task], defaults: Defaults) -> None:
        self._defaults = defaults
        file, self._tasks, self._holds = study.file, tasks, study.file.holds
        fixtures = {name: task for name, task in tasks.items() if task.pair}
        if fixtures and file.design != "paired_requests":
            problem = f"{next(iter(fixtures))} has two goals; add 'design: paired_requests'"
            raise study.document.error(("tasks",), problem)
        if file.design == "paired_requests" and not fixtures:
            problem = (
                "paired requests need a fixture with two goals under 'tasks', such as 'choice'"
            )
            raise study.document.error(("design",), problem)
        for task in tasks.values():
            if self._holds and task.wordings[0].label:
                problem = f"{task.name} has labelled wordings; vary those in another study"
                raise study.document.error(("command_hold",), problem)
        with study.document.at("scenes"):
            self._donors = Donors(fixtures, file.seed, file.scenes)

    def count(self) -> int:
        """Over one scene of each task."""
        return sum(len(self.of(PlannedScene(task=name, index=0, seed=0))) for name in self._tasks)

    def of(self, scene: PlannedScene) -> list[Condition]:
        """Labelled wordings are crossed with scenes, and plain ones take turns."""
        task = self._tasks[scene.task]
        if task.pair:
            donor, text = self._donors.of(scene.task, scene.index)
            requests = (Condition(n, w.text) for n, w in zip(REQUESTS, task.wordings, strict=True))
            return [*requests, Condition("blank", ""), Condition("shuffled", text, donor=donor)]
        if task.wordings[0].label:
            return [Condition(wording.label or STANDARD, wording.text) for wording in task.wordings]
        texts = self._defaults.wordings(task, scene.index)
        held = [Condition(hold.label, text, hold) for text in texts for hold in self._holds]
        return held or [Condition(STANDARD, text) for text in texts]

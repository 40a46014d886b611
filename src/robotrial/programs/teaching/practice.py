"""An agent's practice: rollouts within a budget, whose corrections become its library."""

from dataclasses import dataclass, replace
from pathlib import Path

from robotrial.core.errors import InputError, Outage
from robotrial.programs.teaching import skills
from robotrial.programs.teaching.bench import Bench, fault_left
from robotrial.programs.teaching.correcting import get_correction
from robotrial.programs.teaching.lesson import Lesson
from robotrial.programs.teaching.library import PRACTICE, task_folder, used
from robotrial.programs.teaching.log import Correction, Entry, GaveUp, Judged, Learned
from robotrial.programs.teaching.log_writer import Logbook, read_rollout
from robotrial.programs.transcript import Exchange
from robotrial.running.operator import Placing, SavedSkill
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.running.setup import Setup
from robotrial.running.tryout import spare_scene, spare_scenes
from robotrial.store.records import now
from robotrial.study.plan import REQUESTS, STANDARD, Trial, derive_seed
from robotrial.study.schedule import plan_scene
from robotrial.study.tasks.task import Task

_OUTCOMES = {True: "a success", False: "a failure", None: "void"}
_NO_OTHER_SCENE = "has one arrangement only, so its practice is on the scene that is scored."


@dataclass(frozen=True)
class Drill:
    """What it does next follows from the log alone, so a kill at any point loses no count."""

    setup: Setup
    matched: MatchedPolicy
    skills: Path
    book: Logbook
    budget: int
    author: str
    blinded: bool

    def left(self, task: Task) -> int:
        return max(self.budget - used(self.book.of(task.name)).rollouts, 0)

    def is_over(self, task: Task, again: bool = False) -> bool:
        """With `again`, a success is followed by a new scene, while the budget lasts."""
        closed, course = self._standing(task)
        if self.book.unjudged(task.name, task_folder(self.skills, task.name)):
            return False
        if course and not isinstance(course[-1], Learned):
            return False
        # A fixture's two requests both get their turn, or practice would favour one.
        wanted = course or again or closed < (2 if task.pair else 1)
        return not (wanted and self.left(task))

    def fault_left(self) -> str | None:
        folders = {name: task_folder(self.skills, name) for name in self.setup.tasks}
        unjudged = [each for item in folders.items() for each in self.book.unjudged(*item)]
        return fault_left(self.book.entries, unjudged)

    def run(self, bench: Bench, task: Task, again: bool = False) -> None:
        if self._has_one_arrangement(task):
            bench.operator.notify(f"{task.name} {_NO_OTHER_SCENE}")
        bench.take_up(self._lesson(task))
        while not self.is_over(task, again):
            lesson, course = self._lesson(task), self._standing(task)[1]
            # Read each time, since a person may edit it between any two prompts.
            lesson.program.library = skills.read_library(self.skills)
            if not course or isinstance(course[-1], Learned):
                self._roll_out(bench, lesson, course)
            elif isinstance(last := course[-1], Judged):
                failed = lesson.folder / last.folder
                get_correction(bench, lesson, failed, last.end, self.left(task), self.budget)
            else:
                self._learn(bench, lesson, course)

    def _roll_out(self, bench: Bench, lesson: Lesson, course: list[Entry]) -> None:
        task = lesson.placing.task
        words = f"Practice rollout {self.budget - self.left(task) + 1} of at most {self.budget}"
        try:
            if course:
                failed, text = _last_correction(lesson, course)
                lesson.program.correct(text, read_rollout(failed)[1])
            judged = bench.roll_out(lesson, f"{words}. It is not scored.")
        finally:
            lesson.program.forget()
        if judged:
            bench.operator.notify(f"{words} on {task.name}: {_OUTCOMES[judged.success]}.")

    def _learn(self, bench: Bench, lesson: Lesson, course: list[Entry]) -> None:
        if not bench.ready(lesson):
            return
        (failed, text), exchanges = _last_correction(lesson, course), list[Exchange]()
        try:
            skill = lesson.program.condense(text, exchanges, read_rollout(failed)[1])
        except Outage as error:
            bench.lost(lesson, error)
            return
        path = skills.save(self.skills, skill)
        learned = Learned(
            subject=lesson.subject,
            author=self.author,
            at=now(),
            file=path.name,
            exchanges=tuple(exchanges),
        )
        self.book.add(learned)
        saved = SavedSkill(path, skill.markdown)
        if lesson.by_model:
            bench.operator.show_skill(saved)
            return
        with bench.desk() as person:
            person.show_skill(saved)

    def _standing(self, task: Task) -> tuple[int, list[Entry]]:
        """How many of its scenes are done with, and the steps so far on the next."""
        closed, course = 0, list[Entry]()
        for entry in self.book.of(task.name):
            if isinstance(entry, GaveUp) or (isinstance(entry, Judged) and entry.success):
                closed, course = closed + 1, []
            elif isinstance(entry, Correction | Learned) or (
                isinstance(entry, Judged) and entry.success is not None
            ):
                course.append(entry)
        return closed, course

    def _lesson(self, task: Task) -> Lesson:
        study, (closed, course) = self.setup.study, self._standing(task)
        if not spare_scenes(study, task):
            raise InputError(
                f"the study scores every scene of {task.name}, which leaves none to practise on; "
                "lower 'scenes', or set 'practice: 0'"
            )
        scene, folder = spare_scene(study, task, closed), task_folder(self.skills, task.name)
        request = closed % 2 if task.pair else 0
        trial = Trial(
            id=PRACTICE,
            policy=self.matched.name,
            task=task.name,
            scene=scene.index,
            condition=REQUESTS[request] if task.pair else STANDARD,
            instruction=task.wordings[request].text,
            seed=derive_seed(PRACTICE, study.file.seed),
        )
        camera = next(iter(self.setup.offer.cameras), None)
        placing = Placing(
            PRACTICE, task, scene, trial.instruction, trial.policy, camera, None, None
        )
        if camera and course and isinstance(first := course[0], Judged):
            ghost = read_rollout(folder / first.folder)[0].start_image(camera)
            placing = replace(placing, ghost=ghost)
        # Always filmed: the video is what a corrector looks at.
        return Lesson(
            task.name,
            folder,
            self.matched,
            trial,
            placing,
            self.author,
            self.blinded,
            video=True,
            budget=self.budget,
        )

    def _has_one_arrangement(self, task: Task) -> bool:
        study = self.setup.study
        placements = spare_scene(study, task, 0).placements
        scored = (
            plan_scene(study.file.seed, task, index, study.host.first_seed) for index in (0, 1)
        )
        return bool(placements) and any(scene.placements == placements for scene in scored)


def _last_correction(lesson: Lesson, course: list[Entry]) -> tuple[Path, str]:
    """The rollout that it corrects, and its words."""
    failed = [entry.folder for entry in course if isinstance(entry, Judged)]
    texts = [entry.text for entry in course if isinstance(entry, Correction)]
    return lesson.folder / failed[-1], texts[-1]

"""An agent's practice: rollouts within a budget, whose corrections become its library."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.programs.keys import ProgramEntry
from robotrial.programs.plan import practice_budget
from robotrial.programs.policy import ProgramPolicy
from robotrial.programs.teaching import skills
from robotrial.programs.teaching.corrector import Corrector, SavedSkill
from robotrial.programs.teaching.log import (
    PRACTICE,
    Correction,
    GaveUp,
    Judged,
    Learned,
    LogEntry,
    task_folder,
    used,
)
from robotrial.programs.teaching.log_writer import LogWriter, read_rollout
from robotrial.programs.teaching.rounds import Postponed, Rounds, Subject, fault_left
from robotrial.programs.transcript import Exchange
from robotrial.running.loop.attempt import Runner
from robotrial.running.operator import Clearance, Operator, Quit
from robotrial.running.policies.addresses import addresses_of
from robotrial.running.scheduling.worker import Worker
from robotrial.running.setup import StudySetup
from robotrial.running.tryout import spare_scene, spare_scenes, unscored
from robotrial.store import files
from robotrial.store.access import locked
from robotrial.store.records import alias, now
from robotrial.study.plan import STANDARD, Plan
from robotrial.study.schedule import plan_scene
from robotrial.study.tasks.task import Task

_OUTCOMES = {True: "a success", False: "a failure", None: "void"}
_NO_OTHER_SCENE = "has one arrangement only, so its practice is on the scene that is scored."
_FREEZE = (
    "Freeze the skills and go on to the trials",
    "Practice is over. Edit the skills now if you wish: they cannot change once the run has begun.",
)


def practise_all(
    setup: StudySetup,
    plan: Plan,
    names: Sequence[str],
    console: Callable[[], AbstractContextManager[Operator]],
    author: str | None,
) -> None:
    """Returns once no agent has practice left. Otherwise it raises `Quit`, and no run begins."""
    with ExitStack() as stack:
        agents = [stack.enter_context(_opened(setup, name, author, plan.blind)) for name in names]
        due = [(a, task) for a in agents for task in setup.tasks.values() if not a.is_over(task)]
        fault = next(filter(None, (agent.fault_left() for agent in agents)), None)
        if not due and not (plan.attended and fault):
            return
        runner = setup.runner(stack.enter_context(console()), plan.attended)
        runner.rig.fault = fault
        try:
            if postponed := _work(setup, runner, due):
                raise postponed
            runner.operator.clear(Clearance(*_FREEZE, runner.rig.fault))
        except Quit as why:
            raise Quit(f"practice is unfinished, so the trials have not begun: {why}") from None


def practise_one(setup: StudySetup, runner: Runner, name: str, task: Task) -> bool:
    """Until the budget is spent, on a new scene after each success. False if it stays open."""
    blinded = setup.study.file.blind and setup.offer.physical
    with _opened(setup, name, None, blinded) as practice:
        runner.rig.fault = practice.fault_left()
        return _work(setup, runner, [(practice, task)], again=True) is None


@dataclass(frozen=True)
class _Practice:
    """Of one agent. What it does next follows from the log alone, so a kill loses no count."""

    setup: StudySetup
    name: str
    skills: Path
    log: LogWriter
    budget: int
    author: str
    blinded: bool

    def left(self, task: Task) -> int:
        return max(self.budget - used(self.log.of(task.name)).rollouts, 0)

    def is_over(self, task: Task, again: bool = False) -> bool:
        """With `again`, a success is followed by a new scene, while the budget lasts."""
        closed, steps = self._standing(task)
        if self.log.unjudged(task.name, task_folder(self.skills, task.name)):
            return False
        if steps and not isinstance(steps[-1], Learned):
            return False
        # Rival goals all get their turn, or practice would favour one.
        wanted = steps or again or closed < (len(task.rivals) or 1)
        return not (wanted and self.left(task))

    def fault_left(self) -> str | None:
        folders = {name: task_folder(self.skills, name) for name in self.setup.tasks}
        unjudged = [each for item in folders.items() for each in self.log.unjudged(*item)]
        return fault_left(self.log.entries, unjudged)

    def run(self, rounds: Rounds, task: Task, again: bool) -> None:
        if self._has_one_arrangement(task):
            rounds.operator.notify(f"{task.name} {_NO_OTHER_SCENE}")
        rounds.take_up(self._subject(task))
        while not self.is_over(task, again):
            subject, steps = self._subject(task), self._standing(task)[1]
            # Read each time, since a person may edit it between any two prompts.
            rounds.use_library(subject, skills.read_library(self.skills))
            if steps and isinstance(last := steps[-1], Judged):
                rounds.get_correction(
                    subject, subject.folder / last.folder, last.end, self.left(task)
                )
            elif program := rounds.program(subject):
                learning = steps and isinstance(steps[-1], Correction)
                (self._learn if learning else self._roll_out)(rounds, subject, program, steps)

    def _roll_out(
        self, rounds: Rounds, subject: Subject, program: ProgramPolicy, steps: list[LogEntry]
    ) -> None:
        task, correction = subject.placing.task, _last_correction(subject, steps) if steps else None
        words = f"Practice rollout {self.budget - self.left(task) + 1} of at most {self.budget}"
        if judged := rounds.roll_out(subject, program, correction, f"{words}. It is not scored."):
            rounds.operator.notify(f"{words} on {task.name}: {_OUTCOMES[judged.success]}.")

    def _learn(
        self, rounds: Rounds, subject: Subject, program: ProgramPolicy, steps: list[LogEntry]
    ) -> None:
        (failed, text), exchanges = _last_correction(subject, steps), list[Exchange]()
        with rounds.asking_model(subject):
            skill = program.condense(text, exchanges, read_rollout(failed)[1])
            saved = SavedSkill(skills.save(self.skills, skill), skill.markdown)
            learned = Learned(
                subject=subject.name,
                author=self.author,
                at=now(),
                file=saved.path.name,
                exchanges=tuple(exchanges),
            )
            self.log.add(learned)
            if not rounds.by_model(subject):
                with rounds.person() as person:
                    person.show_skill(saved)
            elif isinstance(rounds.operator, Corrector):
                rounds.operator.show_skill(saved)
            else:
                rounds.operator.notify(f"Saved the skill {saved.path.name}.")

    def _standing(self, task: Task) -> tuple[int, list[LogEntry]]:
        """How many of its scenes are done with, and the steps so far on the next."""
        closed, steps = 0, list[LogEntry]()
        for entry in self.log.of(task.name):
            if isinstance(entry, GaveUp) or (isinstance(entry, Judged) and entry.success):
                closed, steps = closed + 1, []
            elif isinstance(entry, Correction | Learned) or (
                isinstance(entry, Judged) and entry.success is not None
            ):
                steps.append(entry)
        return closed, steps

    def _subject(self, task: Task) -> Subject:
        closed, steps = self._standing(task)
        if not spare_scenes(self.setup.study, task):
            raise InputError(
                f"the study scores every scene of {task.name}, which leaves none to practise on; "
                "lower 'scenes', or set 'practice: 0'"
            )
        asked, folder = closed % (len(task.rivals) or 1), task_folder(self.skills, task.name)
        wording, condition = task.wordings[asked], task.requests[asked] if task.rivals else STANDARD
        trial, placing = unscored(self.setup, self.name, task, closed, condition, wording.text)
        if placing.camera and steps and isinstance(first := steps[0], Judged):
            ghost = read_rollout(folder / first.folder)[0].start_image(placing.camera)
            placing = replace(placing, ghost=ghost)
        # Always filmed: the video is what a corrector looks at.
        return Subject(task.name, folder, trial, placing, self.blinded, self.budget, video=True)

    def _has_one_arrangement(self, task: Task) -> bool:
        study = self.setup.study
        placements = spare_scene(study, task, 0).placements
        scored = (
            plan_scene(study.file.seed, task, index, study.host.first_seed) for index in (0, 1)
        )
        return bool(placements) and any(scene.placements == placements for scene in scored)


def _last_correction(subject: Subject, steps: list[LogEntry]) -> tuple[Path, str]:
    """The rollout that it corrects, and its words."""
    failed = [entry.folder for entry in steps if isinstance(entry, Judged)]
    texts = [entry.text for entry in steps if isinstance(entry, Correction)]
    return subject.folder / failed[-1], texts[-1]


@contextmanager
def _opened(setup: StudySetup, name: str, author: str | None, blinded: bool) -> Iterator[_Practice]:
    document, entries = setup.study.document, setup.study.file.policies
    library = ProgramEntry.of(entries[name]).skills_folder(document.folder)
    assert library
    for other, theirs in entries.items():
        folder = practice_budget(theirs) and ProgramEntry.of(theirs).skills_folder(document.folder)
        if other != name and folder and folder.resolve() == library.resolve():
            problem = (
                f"{name} and {other} would both practise into one library; give each a folder of "
                "its own, or one of them 'practice: 0'"
            )
            raise document.error(("policies", name, "skills"), problem)
    with files.writing(library):
        (library / PRACTICE).mkdir(parents=True, exist_ok=True)
    with locked(library / PRACTICE):
        log, budget = LogWriter(library / PRACTICE, in_run=False), practice_budget(entries[name])
        yield _Practice(setup, name, library, log, budget, author or alias(), blinded)


def _work(
    setup: StudySetup, runner: Runner, due: Sequence[tuple[_Practice, Task]], again: bool = False
) -> Postponed | None:
    """Returns why something stays open, if anything does."""
    agents, postponed = {each.name: setup.policies[each.name] for each, _ in due}, None
    with addresses_of(setup.machine, agents.values(), {}) as addresses:
        worker = Worker(runner, addresses, setup.tasks)
        for practice, task in due:
            try:
                rounds = Rounds(worker, setup.host_facts(), practice.log, practice.author)
                practice.run(rounds, task, again)
            except Postponed as why:
                what = f"The practice of {practice.name} on {task.name}"
                runner.operator.notify(f"{what} stays open: {why}.")
                postponed = why
    return postponed

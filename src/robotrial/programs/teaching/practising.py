"""The sitting in which agents practise, before a run or in `robotrial try`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

from robotrial.api import conduct
from robotrial.programs.teaching.bench import Bench
from robotrial.programs.teaching.lesson import Desk, Postponed
from robotrial.programs.teaching.library import PRACTICE
from robotrial.programs.teaching.log_writer import Logbook
from robotrial.programs.teaching.practice import Drill
from robotrial.running.loop.attempt import Runner
from robotrial.running.operator import Clearance, Operator, Quit
from robotrial.running.setup import Setup
from robotrial.store import files
from robotrial.store.access import locked
from robotrial.store.records import alias
from robotrial.study.tasks.task import Task

_FREEZE = (
    "Freeze the skills and go on to the trials",
    "Practice is over. Edit the skills now if you wish: they cannot change once the run has begun.",
)
_NOBODY = "nobody is there to ask; run it in a terminal, or with --console"


def practise_all(
    setup: Setup, names: Sequence[str], console: conduct.Console, author: str | None
) -> None:
    """Returns once no agent has practice left. Otherwise it raises `Quit`, and no run begins."""
    file = setup.study.file
    names = [name for name in names if file.budget(file.policies[name])]
    if not names:
        return
    attended = console.kind is not None or setup.offer.physical
    # What is wrong with the study should show before an hour of practice, and not after it.
    blinded = conduct.plan_of(setup, attended).blind
    with ExitStack() as stack:
        drills = [stack.enter_context(_drill(setup, name, author, blinded)) for name in names]
        due = [(d, task) for d in drills for task in setup.tasks.values() if not d.is_over(task)]
        fault = next(filter(None, (drill.fault_left() for drill in drills)), None)
        if not due and not (attended and fault):
            return
        operator = stack.enter_context(console.operator(attended, setup.study.name))
        runner = conduct.runner_for(setup, operator, attended)
        runner.rig.fault = fault
        try:
            if postponed := _work(setup, runner, due):
                raise postponed
            operator.clear(Clearance(*_FREEZE, runner.rig.fault))
        except Quit as why:
            raise Quit(f"practice is unfinished, so the trials have not begun: {why}") from None


def practise_one(setup: Setup, runner: Runner, name: str, task: Task) -> bool:
    """Until the budget is spent, on a new scene after each success. False if it stays open."""
    blinded = setup.study.file.blind and setup.offer.physical
    with _drill(setup, name, None, blinded) as drill:
        runner.rig.fault = drill.fault_left()
        return _work(setup, runner, [(drill, task)], again=True) is None


def desk_for(runner: Runner) -> Desk:
    def desk() -> AbstractContextManager[Operator]:
        if runner.attended:
            return nullcontext(runner.operator)
        if not (sys.stdin and sys.stdin.isatty()):
            raise Postponed(_NOBODY)
        from robotrial.console.terminal.operator import terminal_console

        return terminal_console(None)

    return desk


def _work(
    setup: Setup, runner: Runner, due: Sequence[tuple[Drill, Task]], again: bool = False
) -> Postponed | None:
    """Returns why something stays open, if anything does."""
    benches: dict[str, Bench] = {}
    postponed = None
    for drill, task in due:
        name = drill.matched.name
        if name not in benches:
            benches[name] = Bench(setup, runner, drill.book, desk_for(runner), drill.author)
        try:
            drill.run(benches[name], task, again)
        except Postponed as why:
            runner.operator.notify(f"The practice of {name} on {task.name} stays open: {why}.")
            postponed = why
    return postponed


@contextmanager
def _drill(setup: Setup, name: str, author: str | None, blinded: bool) -> Iterator[Drill]:
    study = setup.study
    entry = study.file.policies[name]
    skills = study.skills_folder(entry)
    assert skills
    for other, theirs in study.file.policies.items():
        folder = study.file.budget(theirs) and study.skills_folder(theirs)
        if other != name and folder and folder.resolve() == skills.resolve():
            problem = (
                f"{name} and {other} would both practise into one library; give each a folder of "
                "its own, or one of them 'practice: 0'"
            )
            raise study.document.error(("policies", name, "skills"), problem)
    with files.writing(skills):
        (skills / PRACTICE).mkdir(parents=True, exist_ok=True)
    with locked(skills / PRACTICE):
        book, budget = Logbook(skills / PRACTICE, in_run=False), study.file.budget(entry)
        yield Drill(setup, setup.policies[name], skills, book, budget, author or alias(), blinded)

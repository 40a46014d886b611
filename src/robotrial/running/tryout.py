"""Practice rollouts. They are kept outside any run, so nothing can count them."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from robotrial.programs.teaching.library import PRACTICE
from robotrial.running.loop.attempt import Runner
from robotrial.running.operator import Placing
from robotrial.running.policies.connections import make_ready
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.running.setup import Setup
from robotrial.store import files
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.attempts.recorder import Recorder
from robotrial.store.records import End
from robotrial.study.plan import PlannedScene, Trial, derive_seed
from robotrial.study.schedule import plan_scene
from robotrial.study.study import Study
from robotrial.study.tasks.task import Task

FAULTLESS = (End.SUCCESS, End.ATTAINED, End.STEP_LIMIT, End.EPISODE_END, End.FINISHED, End.STOPPED)


def spare_scenes(study: Study, task: Task) -> bool:
    return task.max_scenes is None or task.max_scenes > study.file.scenes


def spare_scene(study: Study, task: Task, number: int) -> PlannedScene:
    """A seed of its own sets it apart from the study's scenes. A host with a list of starts goes
    by the index, so that counts down from the list's end, which added scenes reach last."""
    if task.max_scenes is not None:
        spare = max(task.max_scenes - study.file.scenes, 0) or task.max_scenes
        number = task.max_scenes - 1 - number % spare
    return plan_scene(derive_seed(PRACTICE, study.file.seed), task, number)


def practise(
    setup: Setup, runner: Runner, matched: MatchedPolicy, task: Task, instruction: str, out: Path
) -> Iterator[Attempt]:
    """One rollout after another, each on a scene that the study does not use, if there is one."""
    seed = derive_seed(PRACTICE, setup.study.file.seed)
    first = spare_scene(setup.study, task, 0).for_host(task)
    sample = runner.rig.first_look(first, matched.meaning(setup.offer))
    make_ready(matched, setup.offer, instruction, sample)
    with files.writing(out):
        out.mkdir(parents=True, exist_ok=True)
    names = (f"{PRACTICE}-{number:03d}" for number in count(1))
    for index, name in enumerate(name for name in names if not (out / name).exists()):
        scene = spare_scene(setup.study, task, index)
        trial = Trial(
            id=PRACTICE,
            policy=matched.name,
            task=task.name,
            scene=scene.index,
            condition=PRACTICE,
            instruction=instruction,
            seed=seed,
        )
        placing = Placing(
            code=name,
            task=task,
            scene=scene,
            instruction=instruction,
            policy=matched.name,
            camera=next(iter(setup.offer.cameras), None),
            ghost=None,
            brightness=None,
        )
        recorder = Recorder(out / name, setup.host_facts(), setup.study.file.video)
        attempt = runner.attempt(trial, matched, placing, recorder)
        yield attempt
        if attempt.end == End.OUTAGE:
            make_ready(matched, setup.offer, instruction, sample)


def describe(attempt: Attempt) -> str:
    result = attempt.result
    assert result
    cause = "the program itself" if result.end == End.FINISHED else result.end.replace("_", " ")
    words = f"Ended by {cause} after {result.steps} steps"
    if result.end == End.ATTAINED and attempt.marks:
        words += f" ({' and '.join(attempt.marks.goals or ())})"
    if result.latency_median_s is not None:
        words += (
            f"; {result.clipped_steps} clipped; {1000 * result.latency_median_s:.0f} ms a query"
        )
    return f"{words}: {result.detail}." if result.detail else f"{words}."

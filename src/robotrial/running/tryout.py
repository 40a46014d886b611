"""Rollouts on scenes that a study does not score. They lie outside any run, so none can count."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from robotrial.running.loop.attempt import Runner
from robotrial.running.operator import Placing
from robotrial.running.policies.connections import make_ready
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.running.setup import StudySetup
from robotrial.store import files
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.attempts.rate import Rate
from robotrial.store.attempts.recorder import Recorder
from robotrial.store.records import End
from robotrial.study.plan import PlannedScene, Trial, derive_seed
from robotrial.study.schedule import plan_scene
from robotrial.study.study import Study
from robotrial.study.tasks.task import Task
from robotrial_hosts.api import Offer

_UNSCORED = "practice"
"""As users see it in the names of folders. The seeds of spare scenes derive from it."""
FAULTLESS = (End.SUCCESS, End.ATTAINED, End.STEP_LIMIT, End.EPISODE_END, End.FINISHED, End.STOPPED)


def spare_scenes(study: Study, task: Task) -> bool:
    return task.max_scenes is None or task.max_scenes > study.file.scenes


def spare_scene(study: Study, task: Task, number: int) -> PlannedScene:
    """A seed of its own sets it apart from the study's scenes. A host with a list of starts goes
    by the index, so that counts down from the list's end, which added scenes reach last."""
    if task.max_scenes is not None:
        spare = max(task.max_scenes - study.file.scenes, 0) or task.max_scenes
        number = task.max_scenes - 1 - number % spare
    return plan_scene(derive_seed(_UNSCORED, study.file.seed), task, number)


def unscored(
    setup: StudySetup, policy: str, task: Task, number: int, condition: str, instruction: str
) -> tuple[Trial, Placing]:
    """A rollout on the spare scene `number`, which is in no plan."""
    scene, camera = spare_scene(setup.study, task, number), next(iter(setup.offer.cameras), None)
    trial = Trial(
        id=_UNSCORED,
        policy=policy,
        task=task.name,
        scene=scene.index,
        condition=condition,
        instruction=instruction,
        seed=derive_seed(_UNSCORED, setup.study.file.seed),
    )
    return trial, Placing(_UNSCORED, task, scene, instruction, policy, camera)


def try_out(
    setup: StudySetup, runner: Runner, matched: MatchedPolicy, task: Task, text: str, out: Path
) -> Iterator[Attempt]:
    """One rollout after another, each on a scene that the study does not use, if there is one."""
    first = spare_scene(setup.study, task, 0).for_host(task)
    sample = runner.rig.first_look(first, matched.meaning(setup.offer))
    servers = setup.servers
    with servers.serving(matched.name) as warmed:
        make_ready(matched, setup.offer, text, sample)
    with files.writing(out):
        out.mkdir(parents=True, exist_ok=True)
    names = (f"{_UNSCORED}-{number:03d}" for number in count(1))
    for index, name in enumerate(name for name in names if not (out / name).exists()):
        trial, placing = unscored(setup, matched.name, task, index, _UNSCORED, text)
        recorder = Recorder(out / name, setup.host_facts(), setup.machine.video)
        with servers.serving(matched.name) as load:
            if load != warmed:
                make_ready(matched, setup.offer, text, sample)
            attempt = runner.attempt(trial, matched, replace(placing, code=name), recorder)
        yield attempt
        warmed = load
        if attempt.end == End.OUTAGE:
            servers.suspect(matched.name)
            warmed = -1


def describe(attempt: Attempt, offer: Offer) -> str:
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
    if offer.physical and (rate := Rate.of([attempt], offer.rate_hz)):
        words += f"; {rate.achieved_hz:.1f} Hz achieved"
        words += f", which is off the nominal {rate.nominal_hz:g} Hz" if rate.off else ""
    return f"{words}: {result.detail}." if result.detail else f"{words}."

"""Runs with invented outcomes, written with the store's own record types."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import numpy as np

from robotrial.designs.paired_requests.keys import CONTROLS, REQUESTS, Donor, Pair
from robotrial.store import files
from robotrial.store.attempts.attempt import OPENING, RESULT, RULINGS, VERDICTS
from robotrial.store.attempts.trace import Journal, to_parquet
from robotrial.store.attempts.video import Video
from robotrial.store.events import Event
from robotrial.store.records import (
    End,
    HostFacts,
    Manifest,
    Marks,
    Opening,
    Result,
    Ruling,
    Verdict,
    rival_marks,
)
from robotrial.store.run import ATTEMPTS, EVENTS, MANIFEST, read_run
from robotrial.study.plan import (
    STANDARD,
    Plan,
    PlannedHost,
    PlannedPolicy,
    PlannedScene,
    Trial,
    derive_seed,
    digest,
)
from robotrial.study.tasks.task import Task, Wording
from robotrial_hosts.signals import UNITS

START = datetime(2026, 3, 2, 9, 0, tzinfo=UTC)
RATE_HZ = 15.0
BARE = HostFacts(physical=False, rate_hz=RATE_HZ, versions={"mujoco": "4.0.0"})
PROBED = BARE.model_copy(update={"signals": UNITS})
SERVER = PlannedPolicy(kind="server", source="pi05_droid")


@dataclass
class Take:
    """One attempt. `success=None` leaves it without a verdict."""

    success: bool | None = True
    end: End | None = None
    steps: int = 10
    marks: dict = field(default_factory=dict)
    peaks: dict | None = None
    """Signals' values at the middle step. None writes no trace."""
    result: dict = field(default_factory=dict)
    opening: dict = field(default_factory=dict)
    verdicts: tuple = ()
    video: bool = False


def task(name, wordings=("put it there",), tags=("carries_object",), **more):
    wordings = tuple(Wording(text=w) if isinstance(w, str) else w for w in wordings)
    return Task(name=name, wordings=wordings, tags=tags, **({"max_steps": 900} | more))


def fixture(name, scenes_of=None, family="general", origin="own", **more):
    pair = Pair(
        scenes_of=scenes_of or name, targets=("apple", "block"), family=family, origin=origin
    )
    requests = ("move the apple", "move the block")
    return task(name, requests, goals=("apple moved", "block moved"), pair=pair, **more)


def donor(kind=None):
    kinds = {name: name == kind for name in ("same_text", "names_target", "names_present")}
    return Donor(task="another", scene=0, **kinds)


def _conditions(task, index, holds, donors):
    """Each one's name, its text, and further fields of its trials."""
    if task.pair:
        blank, shuffled = CONTROLS
        return [
            *((name, w.text, {}) for name, w in zip(REQUESTS, task.wordings, strict=True)),
            (blank, "", {}),
            (shuffled, "open the drawer", {"donor": donor(donors.get(task.name))}),
        ]
    if task.wordings[0].label:
        return [(wording.label, wording.text, {}) for wording in task.wordings]
    text = task.wordings[index % len(task.wordings)].text
    return [(hold.label, text, {"hold": hold}) for hold in holds] or [(STANDARD, text, {})]


def make_plan(policies=("a", "b"), tasks=("suite/pick",), scenes=10, seed=7, seeds=(0,), **more):
    """`donors` may give, by a fixture's name, the kind of its shuffled request."""
    donors, holds = more.pop("donors", {}), more.get("command_hold", ())
    policies = policies if isinstance(policies, dict) else dict.fromkeys(policies, SERVER)
    tasks = {t.name: t for t in (task(t) if isinstance(t, str) else t for t in tasks)}
    planned = [
        PlannedScene(task=name, index=index, seed=derive_seed(seed, source, index))
        for name, each in tasks.items()
        for source in [each.pair.scenes_of if each.pair else name]
        for index in range(scenes)
    ]
    trials = [
        Trial(
            id=digest(name, policy.checkpoint, scene.task, scene.seed, condition, repeat),
            policy=name,
            task=scene.task,
            scene=scene.index,
            condition=condition,
            instruction=text,
            seed=repeat,
            **fields,
        )
        for scene in planned
        for name, policy in policies.items()
        for condition, text, fields in _conditions(tasks[scene.task], scene.index, holds, donors)
        for repeat in seeds
    ]
    random.Random(seed).shuffle(planned)
    settings = {"name": "kitchen", "host": PlannedHost(type="twin")} | more
    if any(each.pair for each in tasks.values()):
        settings["design"] = "paired_requests"
    return Plan(
        seed=seed,
        policies=policies,
        tasks=tasks,
        seeds=tuple(each for each in seeds if each is not None),
        scenes=tuple(planned),
        trials=tuple(trials),
        **settings,
    )


def event(kind, plan, **details):
    trials = len(plan.trials)
    return Event(kind=kind, at=START, author="lab", attempts=0, trials=trials, details=details)


def verdict(success, by="operator", author="lab", **more):
    return Verdict(by=by, author=author, at=START, marks=Marks(success=success), **more)


def attains(plan, trial, goals, retained=None, start=None, **more):
    """A take of a fixture that attains `goals`: "A", "B", "AB" or "". `start` names its scene."""
    task = plan.tasks[trial.task]
    met = tuple(goal for side, goal in zip("AB", task.goals, strict=True) if side in goals)
    marks = rival_marks(trial, task, met, retained)
    opening = {"scene_hash": digest(start or task.pair.scenes_of, trial.scene)}
    more = {"end": End.ATTAINED if met else End.STEP_LIMIT, "opening": opening} | more
    return Take(marks.success, marks={"goals": met, "retained": marks.retained}, **more)


def write_run(folder, plan, takes, host=BARE, events=(), amendments=(), run_id=None, rerun_of=None):
    """`takes(trial)` gives a bool, a Take, a list of them, or None to leave the trial pending."""
    manifest = Manifest(
        id=run_id or digest(folder.name),
        rerun_of=rerun_of,
        created_at=START,
        host=host,
        amendments=amendments,
        plan=plan,
    )
    (folder / ATTEMPTS).mkdir(parents=True)
    (folder / MANIFEST).write_bytes(files.as_line(manifest))
    (folder / EVENTS).write_bytes(b"".join(map(files.as_line, events)))
    number = 0
    for trial in plan.trials:
        given = takes(trial)
        for take in [] if given is None else given if isinstance(given, list) else [given]:
            number += 1
            take = take if isinstance(take, Take) else Take(bool(take))
            _write_attempt(folder / ATTEMPTS / f"{number:06d}-CDFG", number, trial, take, plan.seed)
    return read_run(folder)


def _write_attempt(folder, number, trial, take, seed):
    folder.mkdir()
    at = START + timedelta(seconds=70 * number)
    start = digest(trial.task, trial.scene, seed)
    opening = {"started_at": at, "scene_hash": start, "brightness": 120.0}
    (folder / OPENING).write_bytes(files.as_line(Opening(trial=trial.id, **opening | take.opening)))
    end = take.end or (End.SUCCESS if take.success else End.STEP_LIMIT)
    if end == End.RETAKE:
        ruling = Ruling(end=end, author="lab", at=at, reason="the plate was in the wrong place")
        (folder / RULINGS).write_bytes(files.as_line(ruling))
        end = End.STOPPED
    timing = {"queries": 2, "latency_median_s": 0.1, "latency_max_s": 0.2}
    result = Result(end=end, steps=take.steps, **timing | take.result)
    (folder / RESULT).write_bytes(files.as_line(result))
    verdicts = list(take.verdicts)
    if take.success is not None:
        marks = Marks(success=take.success, **take.marks)
        verdicts.insert(0, Verdict(by="host", author="twin", at=at, marks=marks))
    (folder / VERDICTS).write_bytes(b"".join(map(files.as_line, verdicts)))
    if take.peaks is not None:
        write_trace(folder, take.steps, take.peaks)
    if take.video:
        video = Video(folder, RATE_HZ, real_time=False)
        for step in range(take.steps + 1):
            video.add(step, [np.full((36, 128, 3), 255 * step // (take.steps + 1), np.uint8)])
        video.close()


def write_trace(folder, steps, peaks):
    """Signals rise to their `peaks` at the middle step, and are quiet otherwise."""
    journal = Journal(folder, {})
    for step in range(steps + 1):
        bump = float(np.exp(-(((step - steps // 2) / max(steps / 20, 0.3)) ** 2)))
        row = {"step": step, "time_s": step / RATE_HZ}
        for name, unit in UNITS.items():
            value = peaks.get(name, 0.0) * bump
            row[f"signal.{name}"] = value > 0.5 if unit == "boolean" else value
        row["signal.joint_torque_nm"] = np.eye(7)[3] * row["signal.joint_torque_nm"]
        row["signal.ee_position_m"] = np.zeros(3)
        row |= {f"signal.{gate}": True for gate in ("held", "carried", "gripping")}
        row["signal.arm_force_n_bodies"] = "hand + table"
        row["signal.bystander_displacement_m_bodies"] = "mug"
        journal.append(row)
    journal.close()
    to_parquet(folder)

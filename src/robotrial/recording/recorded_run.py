"""The run folder of a recording, whose plan grows by a trial with each episode."""

import getpass
import secrets
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import filelock

from robotrial.core.errors import InputError
from robotrial.store import checksums, files
from robotrial.store.access import LOCK
from robotrial.store.attempts.attempt import VERDICTS
from robotrial.store.attempts.recorder import Recorder, conclude
from robotrial.store.attempts.start import StartFacts, scene_hash
from robotrial.store.events import Event, ImportedFrom
from robotrial.store.records import (
    VOIDS,
    End,
    HostFacts,
    Manifest,
    Marks,
    Result,
    Verdict,
    now,
)
from robotrial.store.run import ATTEMPTS, EVENTS, MANIFEST
from robotrial.store.writer import attempt_name
from robotrial.study.plan import (
    RECORDED,
    SAFETY_VERSION,
    STANDARD,
    Defaults,
    Plan,
    PlannedHost,
    PlannedPolicy,
    PlannedScene,
    Trial,
    derive_seed,
    digest,
)
from robotrial.study.tasks.task import Task, Wording
from robotrial_hosts.api import Judgement, NativeTask, Observation, Offer, Scene, Start

_REST_A_WRITE = 50
"""The manifest is written whole, so after each write it rests this many times as long."""


@dataclass(frozen=True)
class OpenAttempt:
    """A trial, and the recorder of its one attempt."""

    trial: Trial
    task: Task
    recorder: Recorder

    def conclude(self, end: End, detail: str, last: Judgement | None, duration_s: float) -> None:
        """The recorder must have been closed."""
        folder = self.recorder.folder
        if end not in VOIDS:
            goals = tuple(goal for goal, met in (last.goals if last else {}).items() if met)
            recall = self.task.goal_recall(goals)
            marks = Marks(success=end == End.SUCCESS, goal_recall=recall, goals=goals)
            verdict = Verdict(by="host", author="predicates", at=now(), marks=marks)
            checksums.append(None, folder / VERDICTS, verdict)
        conclude(folder, Result(end=end, detail=detail, duration_s=duration_s))


class RecordedRun:
    """For one thread at a time. Get one from `start_recording`."""

    def __init__(self, folder: Path, policy: str, named: bool) -> None:
        self.folder = folder
        self.trials: list[Trial] = []
        self.host: HostFacts | None = None
        self._policy, self._named = policy, named
        self._id, self._created_at = secrets.token_hex(8), now()
        self._tasks: dict[str, Task] = {}
        self._scenes: dict[tuple[str, str], PlannedScene] = {}
        self._scenes_a_task: Counter[str] = Counter()
        self._repeats: Counter[tuple[str, str]] = Counter()
        self._saved, self._due_s = 0, 0.0

    def begin(
        self, offer: Offer, native: NativeTask, start: Start, first: Observation
    ) -> OpenAttempt:
        facts = HostFacts(
            physical=False,
            rate_hz=offer.rate_hz,
            cameras=offer.cameras,
            signals=dict(offer.signals),
            versions=dict(offer.versions),
            torque_limit_nm=offer.torque_limit_nm,
        )
        # Cameras are left out, so that scripts which look through different ones can be compared.
        known = self.host or facts
        signals = known.signals | facts.signals
        self.host = known.model_copy(update={"cameras": (), "signals": signals})
        task = self._task(native)
        key = task.name, scene_hash(Scene(task.name, 0, 0), start)
        scene = self._scene(*key)
        trial = Trial(
            id=digest(self._id, len(self.trials)),
            policy=self._policy,
            task=task.name,
            scene=scene.index,
            condition=STANDARD,
            instruction=native.instruction,
            seed=self._repeats[key],
        )
        self._repeats[key] += 1
        self.trials.append(trial)
        recorder = Recorder(self.folder / ATTEMPTS / attempt_name(len(self.trials)), facts, True)
        words = StartFacts.of(start.facts).instruction
        recorder.begin(trial.id, scene.for_host(task), offer.actions[0], start, first, words)
        return OpenAttempt(trial, task, recorder)

    def save(self, at_once: bool = False) -> None:
        """Brings the manifest up to date, so that the run can be read even if we are killed."""
        began_s = time.monotonic()
        if not self.host or self._saved == len(self.trials):
            return
        if began_s < self._due_s and not at_once:
            return
        plan = Plan(
            name=self.folder.resolve().name,
            seed=0,
            host=PlannedHost(type=RECORDED),
            policies={self._policy: PlannedPolicy(kind="imported", source=RECORDED)},
            tasks=self._tasks,
            scenes=tuple(self._scenes.values()),
            trials=tuple(self.trials),
            defaults=Defaults(safety_version=SAFETY_VERSION),
        )
        manifest = Manifest(
            id=self._id, created_at=self._created_at, host=self.host, named=self._named, plan=plan
        )
        files.write_atomically(self.folder / MANIFEST, files.as_line(manifest))
        self._saved = len(self.trials)
        self._due_s = began_s + _REST_A_WRITE * (time.monotonic() - began_s)

    def finish(self, script: str, status: int, notes: Sequence[str]) -> None:
        """The script's arguments are not stored, since they may hold a key or an address."""
        self.save(at_once=True)
        event = Event(
            kind="imported",
            at=now(),
            author=getpass.getuser(),
            attempts=len(self.trials),
            trials=len(self.trials),
            details=ImportedFrom(source=script, format=RECORDED, status=status, notes=[*notes]),
        )
        checksums.append(None, self.folder / EVENTS, event)

    def _task(self, native: NativeTask) -> Task:
        task = Task(
            name=native.name,
            wordings=(Wording(text=native.instruction),),
            max_steps=native.max_steps,
            goals=native.goals,
            tags=native.tags,
            has_predicates=True,
            definition=dict(native.definition),
        )
        if self._tasks.setdefault(task.name, task) == task:
            return task
        name = f"{task.name}_{digest(task.model_dump())[:6]}"
        return self._tasks.setdefault(name, task.model_copy(update={"name": name}))

    def _scene(self, task: str, fingerprint: str) -> PlannedScene:
        """Reports pair scenes by label and seed, so both come from the start and not its order."""
        if (task, fingerprint) not in self._scenes:
            self._scenes[task, fingerprint] = PlannedScene(
                task=task,
                index=self._scenes_a_task[task],
                seed=derive_seed(fingerprint),
                label=f"start-{fingerprint[:8]}",
            )
            self._scenes_a_task[task] += 1
        return self._scenes[task, fingerprint]


@contextmanager
def start_recording(folder: Path, policy: str, named: bool = True) -> Iterator[RecordedRun]:
    """Holds a new run's lock. If no episode comes, nothing is left behind."""
    existed, lock = folder.exists(), filelock.FileLock(folder / LOCK, timeout=0)
    try:
        if existed and (not folder.is_dir() or any(p.name != LOCK for p in folder.iterdir())):
            what = "holds a run" if (folder / MANIFEST).exists() else "exists"
            raise InputError(
                f"{folder} already {what}, and is left as it was. Choose a new --out; "
                "`robotrial report A B` reports on several recordings together"
            )
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"another robotrial is writing to {folder}; choose a new --out") from None
    except OSError as error:
        raise InputError(f"cannot make a run in {folder}: {error.strerror}") from error
    run = RecordedRun(folder, policy, named)
    try:
        yield run
    finally:
        lock.release()
        if not run.trials:
            with suppress(OSError):
                (folder / LOCK).unlink(missing_ok=True)
                if not existed:
                    folder.rmdir()

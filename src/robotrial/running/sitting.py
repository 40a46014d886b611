"""One invocation of a study: its pending trials, in the plan's order."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from robotrial.core.errors import Diverged, HostError
from robotrial.running.judging import judge
from robotrial.running.loop.attempt import Runner
from robotrial.running.operator import Operator, Placing, Progress
from robotrial.running.policies.addresses import Addresses
from robotrial.running.policies.connections import Connections, make_ready
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.running.policies.warm_up import Sample, Samples, spares
from robotrial.store.attempts import light
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.events import Connected, RigFaulted, StoppedEarly
from robotrial.store.records import LEAVES_A_FAULT, End
from robotrial.store.writer import Writer
from robotrial.study.plan import Trial

MOST_VOIDS = 3
"""Of one trial in one unattended invocation. An operator decides for themselves."""
MOST_RIG_FAULTS = 6
"""In a row, after which an unattended invocation ends."""

Where = tuple[str, int] | None
"""The task and scene of a fault, if it had one."""


def is_broken(faults: Sequence[Where]) -> bool:
    """Of faults in a row. Those of a single scene may be its own, and must not hold up the rest."""
    return len(faults) >= MOST_RIG_FAULTS and (None in faults or len(set(faults)) > 1)


class Sitting:
    def __init__(
        self,
        writer: Writer,
        runner: Runner,
        addresses: Mapping[str, Addresses],
        video: bool,
        settled: Callable[[Trial, Attempt], bool],
    ) -> None:
        """`settled` hears of each attempt, void or not, and says if the study may stop early."""
        self._writer, self._runner, self._addresses = writer, runner, addresses
        self._video, self._settled = video, settled
        self._plan, self._operator = writer.manifest.plan, runner.operator
        self._scenes = {(scene.task, scene.index): scene for scene in self._plan.scenes}
        self._camera = next(iter(writer.manifest.host.cameras), None)
        self._ghosts: dict[tuple[str, int], Path | None] = {}
        self._brightness: float | None = None
        self._voids: Counter[str] = Counter()
        self._unstable: set[tuple[str, int]] = set()
        self._rig_faults: list[Where] = []
        self._decided = False
        self._connections = Connections(
            self._connect,
            lambda name, said: writer.log(Connected(policy=name, server=dict(said))),
            self._operator,
            self._plan.blind,
        )

    def run(self) -> None:
        pending = self._resume()
        if pending and not self._decided and self._warm_up(pending):
            # A second pass, for the trials of a server that was away and has come back.
            self._work(self._work(pending))
        if self._decided:
            declare_stop(self._writer, self._operator)

    def _resume(self) -> list[Trial]:
        """Takes up what earlier invocations left, and returns the trials still to run."""
        run = self._writer.run()
        trials = {trial.id: trial for trial in self._plan.trials}
        if run.attempts and (last := run.attempts[-1]).end in LEAVES_A_FAULT:
            self._runner.rig.fault = f"the last attempt ended with: {last.end.replace('_', ' ')}"
        for event in run.events:
            if isinstance(event.details, RigFaulted) and event.attempts == len(run.attempts):
                self._runner.rig.fault = event.details.problem
        awaiting = {outcome.trial.id for outcome in run.awaiting()}
        pending = []
        for outcome in run.outcomes():
            counted = outcome.counted
            for void in (attempt for attempt in outcome.attempts if attempt.void):
                self._settled(outcome.trial, void)
            if counted and outcome.trial.id in awaiting and self._runner.attended:
                counted = judge(self._writer, self._operator, outcome.trial, counted)
            if counted:
                self._decided |= self._settled(outcome.trial, counted)
            if not counted or counted.void:
                pending.append(outcome.trial)
        for attempt in self._writer.run().attempts:
            self._remember(trials[attempt.opening.trial], attempt)
        self._decided &= not run.stopped_early
        self._done = self._done_before = len(trials) - len(pending)
        return [] if run.stopped_early else pending

    def _warm_up(self, pending: list[Trial]) -> bool:
        rig, trials = self._runner.rig, iter(pending)
        first: Trial | None = next(trials)
        while first and not is_broken(self._rig_faults):
            where = first.task, first.scene
            scene = self._scenes[where].for_host(self._plan.tasks[first.task])
            meaning = self._addresses[first.policy].current.meaning(rig.offer())
            try:
                sample = first.instruction, rig.first_look(scene, meaning)
            except Diverged as error:
                self._cannot_start(first, error)
                first = next((each for each in trials if self._may_start(each)), None)
                continue
            except HostError as error:
                self._rig_failed(first, error)
                if self._rig_faults.count(where) >= MOST_VOIDS:
                    first = next((t for t in trials if (t.task, t.scene) != where), None)
                continue
            self._rig_faults.clear()
            tasks = self._plan.tasks
            others = [(words, at.for_host(tasks[at.task])) for words, at in spares(self._plan)]
            self._samples = Samples(rig, sample, others)
            for name in sorted({trial.policy for trial in pending}):
                self._connections.ready(self._addresses[name].current)
            self._began_s, self._connections.under_way = time.monotonic(), True
            return True
        return False

    def _connect(self, matched: MatchedPolicy) -> dict[str, str]:
        offer, mention = self._runner.rig.offer(), partial(self._connections.mention, matched)

        def ready(sample: Sample) -> dict[str, str]:
            return self._addresses[matched.name].connect(
                lambda there: make_ready(there, offer, *sample, mention), mention
            )

        return self._samples.first_answered(matched, ready)

    def _work(self, trials: list[Trial]) -> list[Trial]:
        """Returns those that are still pending."""
        left = []
        for trial in trials:
            if self._decided or is_broken(self._rig_faults):
                return []
            self._show_progress()
            if self._complete(trial):
                self._done += 1
            else:
                left.append(trial)
        self._show_progress()
        return left

    def _complete(self, trial: Trial) -> bool:
        addresses = self._addresses[trial.policy]
        while self._may_start(trial) and self._connections.ready(addresses.current):
            if attempt := self._attempt(trial, addresses.current):
                self._decided |= self._settled(trial, attempt)
                if not attempt.void:
                    return True
            self._voids[trial.id] += not self._runner.attended
        return False

    def _may_start(self, trial: Trial) -> bool:
        return (
            self._voids[trial.id] < MOST_VOIDS and (trial.task, trial.scene) not in self._unstable
        )

    def _cannot_start(self, trial: Trial, error: Diverged) -> None:
        self._runner.rig.hold()
        self._unstable.add((trial.task, trial.scene))
        declare_unstable(self._writer, self._operator, trial, str(error))

    def _attempt(self, trial: Trial, matched: MatchedPolicy) -> Attempt | None:
        recorder = self._writer.recorder(self._video)
        placing = Placing(
            code=recorder.folder.name.partition("-")[2],
            task=self._plan.tasks[trial.task],
            scene=self._scenes[trial.task, trial.scene],
            instruction=trial.instruction,
            policy=None if self._plan.blind else trial.policy,
            camera=self._camera,
            ghost=self._ghosts.get(self._start_of(trial)),
            brightness=self._brightness,
            retention=self._plan.retention,
            participant=self._plan.participant(trial),
        )
        try:
            attempt = self._writer.keep(self._runner.attempt(trial, matched, placing, recorder))
        except Diverged as error:
            self._cannot_start(trial, error)
            return None
        except HostError as error:
            self._rig_failed(trial, error)
            return None
        self._account(trial, matched, attempt)
        if self._runner.attended:
            attempt = judge(self._writer, self._operator, trial, attempt)
        self._remember(trial, attempt)
        return attempt

    def _account(self, trial: Trial, matched: MatchedPolicy, attempt: Attempt) -> None:
        assert attempt.result
        if attempt.end == End.RIG_FAULT:
            self._rig_failed(trial, attempt.result.detail)
            return
        if attempt.end == End.OUTAGE:
            self._connections.lost(matched)
            self._addresses[matched.name].move_on()
        else:
            self._rig_faults.clear()
            self._connections.lasted(matched)
        if words := remark(attempt, None if self._plan.blind else matched.name):
            self._operator.notify(words)
        now, physical = attempt.opening.brightness, self._writer.manifest.host.physical
        if physical and now is not None and self._brightness is not None:  # noqa: SIM102
            if change := light.drift(self._brightness, now):
                self._operator.notify(f"The light has changed by {change:+.0%} since the start.")

    def _rig_failed(self, trial: Trial, problem: object) -> None:
        self._runner.rig.hold()
        if not self._runner.attended:
            self._rig_faults.append((trial.task, trial.scene))
        self._writer.log(RigFaulted(problem=str(problem)))
        self._operator.notify(f"The rig has a fault: {problem}")

    def _remember(self, trial: Trial, attempt: Attempt) -> None:
        """The first start of a scene, and of the run, are what later ones are held to."""
        # A retake may have been for a wrong placement, which must not become the model.
        if self._runner.attended and self._camera and attempt.end != End.RETAKE:
            scene = self._start_of(trial)
            self._ghosts[scene] = self._ghosts.get(scene) or attempt.start_image(self._camera)
        if self._brightness is None:
            self._brightness = attempt.opening.brightness

    def _start_of(self, trial: Trial) -> tuple[str, int]:
        pair = self._plan.tasks[trial.task].pair
        return pair.scenes_of if pair else trial.task, trial.scene

    def _show_progress(self) -> None:
        total = len(self._plan.trials)
        self._operator.progress(progress(self._done_before, self._done, total, self._began_s))


def progress(before: int, done: int, total: int, began_s: float) -> Progress:
    """`before` trials were done at `began_s`."""
    spent_s, fresh = time.monotonic() - began_s, done - before
    return Progress(done, total, spent_s / fresh * (total - done) if fresh else None)


def remark(attempt: Attempt, policy: str | None) -> str | None:
    """What is worth saying of how it ended. `policy` is None if blinded."""
    assert attempt.result
    detail = f" ({policy}: {attempt.result.detail})" if policy else ""
    return {
        End.OUTAGE: f"Attempt {attempt.code} is void: a server outage{detail}.",
        End.POLICY_FAULT: f"Attempt {attempt.code} fails by a fault of the policy{detail}.",
        End.RIG_FAULT: f"The rig has a fault: {attempt.result.detail}",
    }.get(attempt.end)


def declare_stop(writer: Writer, operator: Operator) -> None:
    if writer.run().counts()["pending"]:
        writer.log(StoppedEarly())
        operator.notify("The planned test has reached its answer, so the study stops.")


def declare_unstable(writer: Writer, operator: Operator, trial: Trial, problem: str) -> None:
    """A scene whose physics blows up while it settles does so every time, and harms no other."""
    words = f"Scene {trial.scene} of {trial.task} cannot start, so it stays pending: {problem}"
    writer.log(RigFaulted(problem=words))
    operator.notify(words)

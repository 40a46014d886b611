"""One attempt, from the reset to the result: the place where faults are attributed."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from robotrial.core.errors import (
    Diverged,
    HostError,
    InputError,
    Outage,
    PolicyFailure,
    SafetyStop,
    StoreError,
    UnexplainedStop,
)
from robotrial.running.hosts.rig import Rig
from robotrial.running.loop.guard import Guard
from robotrial.running.loop.rollout import Rollout
from robotrial.running.operator import Operator, Placing
from robotrial.running.policies.matched import Hung, MatchedPolicy
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.attempts.recorder import Recorder
from robotrial.store.attempts.start import StartFacts
from robotrial.store.records import FAILURES, VOIDS, End, Marks, Verdict, fixture_marks, now
from robotrial.study.plan import Trial, derive_seed
from robotrial.study.tasks.task import Task
from robotrial_hosts.api import Judgement, Start

_MOST_DETAIL = 2000
_RAN_OUT = (End.STEP_LIMIT, End.EPISODE_END, End.FINISHED)


@dataclass(frozen=True)
class Runner:
    rig: Rig
    operator: Operator
    attended: bool
    retention: bool = False

    def attempt(
        self, trial: Trial, matched: MatchedPolicy, placing: Placing, recorder: Recorder
    ) -> Attempt:
        """A fault before the start raises `HostError`, and leaves no attempt."""
        rig, offer, task = self.rig, self.rig.offer(), placing.task
        scene, meaning = placing.scene.for_host(task, trial), matched.meaning(offer)
        start = rig.reset(scene, meaning)
        self.operator.place(placing, lambda: rig.observe(offer.cameras))
        first = rig.observe(offer.cameras)
        if task.pair and task.attained(first.judgement):
            raise InputError(
                f"a goal of {task.name} already holds at the start of scene {scene.index}"
            )
        guard = Guard(offer.guarded(meaning), matched.policy.needs())
        watched = offer.cameras if self.attended else recorder.filmed
        own_words = _own_words(start, task)
        said = own_words or trial.instruction
        rollout = Rollout(rig, matched, guard, recorder, trial, task, said, watched, first)

        fault: BaseException | None = None
        attained, retained = None, None
        recorder.begin(trial.id, scene, meaning, start, first, own_words)
        try:
            matched.brief(meaning, derive_seed(trial.seed, scene.seed), scene)
            end = rollout.run(self.operator.watch)
            if self.retention and end in (End.SUCCESS, End.ATTAINED):
                attained = rollout.observation.judgement
                retained = rollout.retain()
        except (PolicyFailure, Outage, HostError, KeyboardInterrupt) as error:
            fault = error
        except BaseException:
            rig.hold()
            with suppress(StoreError):
                _end_policy(matched, recorder)
            with suppress(StoreError):
                recorder.close()
            raise

        with _uninterrupted():
            # A collision outranks the stop key, the outage or the last step that came after it.
            cause = rig.hold() or fault
            _end_policy(matched, recorder)
            if attained and isinstance(cause, Diverged):
                # Retention is a separate outcome, and takes nothing from what was attained.
                retained = False
            elif cause:
                end = _attribute(cause, acted=rollout.last is not None)
            if isinstance(cause, HostError):
                rig.fault = str(cause)
            judgement = None if self.attended else attained or rollout.observation.judgement
            verdict = _verdict(end, trial, task, judgement, retained)
            unfinished = rollout.last if rollout.unfinished else None
            attempt = recorder.finish(end, str(cause or "")[:_MOST_DETAIL], unfinished, verdict)
        if isinstance(fault, KeyboardInterrupt):
            raise fault
        return attempt


def _own_words(start: Start, task: Task) -> str | None:
    """A host may word its task by the scene that it built. Wordings that a design varies win."""
    words = StartFacts.of(start.facts).instruction
    plain = not task.pair and len(task.wordings) == 1 and not task.wordings[0].label
    return words if plain and words and words.strip() else None


def _end_policy(matched: MatchedPolicy, recorder: Recorder) -> None:
    matched.rest()
    if matched.program:
        matched.program.close()
        matched.keep_transcript(recorder.folder)


def _attribute(error: BaseException, acted: bool) -> End:
    """A policy answers for a stop or a blow-up only once it has acted."""
    if isinstance(error, Outage | Hung):
        return End.OUTAGE
    if isinstance(error, KeyboardInterrupt):
        return End.INTERRUPTED
    if isinstance(error, PolicyFailure):
        return End.POLICY_FAULT
    if acted and isinstance(error, Diverged):
        return End.NUMERICAL
    if acted and isinstance(error, SafetyStop):
        return End.SAFETY_STOP
    if acted and isinstance(error, UnexplainedStop):
        return End.UNEXPLAINED_STOP
    return End.RIG_FAULT


def _verdict(
    end: End, trial: Trial, task: Task, judgement: Judgement | None, retained: bool | None
) -> Verdict | None:
    """What can be said without an operator."""
    if end in VOIDS or (judgement is None and end not in FAILURES):
        return None
    if judgement is None:
        return Verdict(by="fault", author="robotrial", at=now(), marks=Marks(success=False))
    goals = tuple(goal for goal, met in judgement.goals.items() if met)
    stages = tuple(stage for stage, completed in judgement.stages.items() if completed)
    if task.pair:
        marks = fixture_marks(trial, task, goals if end == End.ATTAINED else (), retained)
    else:
        marks = Marks(
            success=end == End.SUCCESS,
            goal_recall=task.goal_recall(goals) if judgement.goals else None,
            progression=task.progression(stages) if judgement.stages else None,
            goals=goals,
            stages=stages,
            failure_mode=judgement.failure_mode if end in _RAN_OUT else None,
            retained=retained,
        )
    return Verdict(by="host", author="predicates", at=now(), marks=marks)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Puts Ctrl-C off until a finished rollout is on the disk."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    before = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])

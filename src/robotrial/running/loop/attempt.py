"""One attempt, from the reset to the result: the place where faults are attributed."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from robotrial.core.errors import (
    Diverged,
    Finished,
    HostError,
    Outage,
    PolicyFailure,
    SafetyStop,
    Stopped,
    StoreError,
    UnexplainedStop,
)
from robotrial.core.registry import parts
from robotrial.running.hosts.rig import Rig
from robotrial.running.loop.guard import Guard
from robotrial.running.loop.part import LoopPart
from robotrial.running.loop.rollout import Rollout
from robotrial.running.loop.source import Chunks
from robotrial.running.operator import Operator, Placing
from robotrial.running.policies.matched import Hung, MatchedPolicy
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.attempts.recorder import Recorder
from robotrial.store.attempts.start import StartFacts
from robotrial.store.records import FAILURES, VOIDS, End, Marks, Verdict, now
from robotrial.study.plan import PlanSettings, Trial, derive_seed
from robotrial.study.tasks.task import Task
from robotrial_hosts.api import Judgement, Start

_MOST_DETAIL = 2000
_RAN_OUT = (End.STEP_LIMIT, End.EPISODE_END, End.FINISHED)


@dataclass(frozen=True)
class Runner:
    rig: Rig
    operator: Operator
    attended: bool
    plan: PlanSettings | None = None
    """None for rollouts that are no trials, which the plan's own settings then leave alone."""

    def attempt(
        self, trial: Trial, matched: MatchedPolicy, placing: Placing, recorder: Recorder
    ) -> Attempt:
        """A fault before the start raises `HostError`, and leaves no attempt."""
        rig, offer, task = self.rig, self.rig.offer(), placing.task
        scene, meaning = placing.scene.for_host(task, trial), matched.meaning(offer)
        start = rig.reset(scene, meaning)
        placing = replace(placing, by_hand=offer.physical and task.by_hand)
        if not offer.drives:
            placing = replace(placing, duties=(*placing.duties, *offer.cautions))
        self.operator.place(placing, lambda: rig.observe(offer.cameras))
        first = rig.observe(offer.cameras)
        own_words = _own_words(start, task)
        rollout = Rollout(
            rig,
            matched,
            Guard(offer.guarded(meaning), matched.policy.needs()),
            recorder,
            self.plan,
            trial,
            task,
            instruction=own_words or trial.instruction,
            watch=self.operator.watch,
            watched=offer.cameras if self.attended else recorder.filmed,
            observation=first,
            judgement=first.judgement,
        )
        features: list[LoopPart] = [part(rollout) for part in parts("loop", LoopPart)]
        for each in features:
            each.check_start()
        columns = {name: value for each in features for name, value in each.columns().items()}

        end: End | None = None
        fault: BaseException | None = None
        recorder.begin(trial.id, scene, meaning, start, first, own_words, columns)
        try:
            matched.brief(meaning, derive_seed(trial.seed, scene.seed), scene)
            end = _roll_out(rollout, features)
            for each in features:
                each.afterwards(end)
        except (PolicyFailure, Outage, HostError, KeyboardInterrupt) as error:
            fault = error
        except BaseException:
            rig.hold()
            with suppress(StoreError):
                _close(matched, features)
            with suppress(StoreError):
                recorder.close()
            for each in features:
                each.settle(interrupted=True)
            raise

        with _uninterrupted():
            # A collision outranks the stop key, the outage or the last step that came after it.
            cause = rig.hold() or fault
            _close(matched, features)
            # A blow-up in the steps after the end takes nothing from what was attained.
            if cause and not (end and isinstance(cause, Diverged)):
                end = _attribute(cause, acted=rollout.last is not None)
            assert end
            if isinstance(cause, HostError):
                rig.fault = str(cause)
            verdict = _verdict(end, None if self.attended else rollout.judgement, features)
            unfinished = rollout.last if rollout.unfinished else None
            attempt = recorder.finish(end, str(cause or "")[:_MOST_DETAIL], unfinished, verdict)
        for each in features:
            each.settle(isinstance(fault, KeyboardInterrupt))
        if isinstance(fault, KeyboardInterrupt):
            raise fault
        return attempt


def _own_words(start: Start, task: Task) -> str | None:
    """A host may word its task by the scene that it built. Wordings that a design varies win."""
    words = StartFacts.of(start.facts).instruction
    plain = len(task.wordings) == 1 and not task.wordings[0].label
    return words if plain and words and words.strip() else None


def _roll_out(rollout: Rollout, features: Sequence[LoopPart]) -> End:
    rollout.read_needs()
    try:
        source = next(filter(None, (each.source() for each in features)), None) or Chunks(rollout)
        for each in features:
            source = each.around(source)
        end = rollout.run(source)
    except Stopped:
        end = End.STOPPED
    except Finished:
        end = End.FINISHED
    for each in features:
        end = each.ended(end)
    return end


def _close(matched: MatchedPolicy, features: Sequence[LoopPart]) -> None:
    try:
        for each in features:
            each.close()
    finally:
        matched.rest()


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


def _verdict(end: End, judgement: Judgement | None, features: Sequence[LoopPart]) -> Verdict | None:
    """What can be said without an operator."""
    if end in VOIDS or (judgement is None and end not in FAILURES):
        return None
    if judgement is None:
        return Verdict(by="fault", author="robotrial", at=now(), marks=Marks(success=False))
    goals = tuple(goal for goal, met in judgement.goals.items() if met)
    stages = tuple(stage for stage, completed in judgement.stages.items() if completed)
    marks = Marks(
        success=end == End.SUCCESS,
        goals=goals,
        stages=stages,
        failure_mode=judgement.failure_mode if end in _RAN_OUT else None,
    )
    for each in reversed(features):
        marks = each.marks(end, marks)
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

"""Rollouts that are no trials, with a trial's confirmations, guard and handling of faults."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from robotrial.core.errors import HostError
from robotrial.programs.teaching.lesson import Desk, Lesson, Postponed
from robotrial.programs.teaching.log import Entry, Faulted, Judged
from robotrial.programs.teaching.log_writer import Logbook
from robotrial.running.loop.attempt import Runner
from robotrial.running.operator import Retake, ScoreRequest
from robotrial.running.policies.connections import Connections, make_ready
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.running.setup import Setup
from robotrial.store import ledger
from robotrial.store.attempts.attempt import RESULT, Attempt
from robotrial.store.attempts.recorder import Recorder
from robotrial.store.records import FAILURES, LEAVES_A_FAULT, VOIDS, End, fixture_marks, now
from robotrial.study.privacy.withheld import withhold_text

MOST_SETBACKS = 3
"""Voids, faults and outages of one lesson while nobody attends. An operator decides alone."""


class Bench:
    def __init__(
        self,
        setup: Setup,
        runner: Runner,
        book: Logbook,
        desk: Desk,
        author: str,
        blind: bool = False,
        connected: Callable[[str, Mapping[str, str]], None] = lambda name, said: None,
    ) -> None:
        self.book, self.desk, self.operator = book, desk, runner.operator
        self.warm: set[str] = set()
        """The policies that have just been in use, and need neither a connection nor a look."""
        self._setup, self._runner = setup, replace(runner, retention=False)
        self._author, self._blind = author, blind
        self._setbacks: Counter[str] = Counter()
        self._connections = Connections(self._connect, connected, self.operator, blind)

    def take_up(self, lesson: Lesson) -> None:
        """Logs the rollouts that an earlier sitting left unjudged."""
        for rollout in self.book.unjudged(lesson.subject, lesson.folder):
            self._judge(lesson, rollout)

    def roll_out(self, lesson: Lesson, purpose: str) -> Judged | None:
        """One try, of the program as it is now corrected. None if the rig failed before it."""
        if not self.ready(lesson):
            return None
        folder = self.book.next_folder(lesson.subject, lesson.folder)
        placing = replace(lesson.placing, code=lesson.code(folder), purpose=purpose)
        recorder = Recorder(folder, self._setup.host_facts(), lesson.video)
        try:
            rollout = self._runner.attempt(lesson.trial, lesson.matched, placing, recorder)
        except HostError as error:
            self._rig_failed(lesson, error)
            return None
        assert rollout.result
        if rollout.end == End.OUTAGE:
            self.lost(lesson, rollout.result.detail)
        elif rollout.end == End.RIG_FAULT:
            self._rig_failed(lesson, rollout.result.detail)
        else:
            self._connections.lasted(lesson.matched)
        return self._judge(lesson, rollout)

    def ready(self, lesson: Lesson) -> bool:
        """False after a fault of the rig, which a further try puts to the operator."""
        if self._setbacks[lesson.subject] >= MOST_SETBACKS:
            raise Postponed(f"it met {MOST_SETBACKS} outages or faults")
        matched, rig = lesson.matched, self._runner.rig
        if matched.name in self.warm:
            return True
        scene = lesson.placing.scene.for_host(lesson.placing.task)
        try:
            look = rig.first_look(scene, matched.meaning(rig.offer()))
        except HostError as error:
            self._rig_failed(lesson, error)
            return False
        self._sample = lesson.trial.instruction, look
        # Within a run, the wrong server is as good as none.
        self._connections.under_way = self.book.in_run
        if not self._connections.ready(matched):
            raise Postponed("a server is away")
        self.warm.add(matched.name)
        return True

    def lost(self, lesson: Lesson, problem: object) -> None:
        self.warm.discard(lesson.matched.name)
        self._connections.lost(lesson.matched)
        self._setbacks[lesson.subject] += not self._runner.attended
        self.operator.notify("A server outage" + ("." if self._blind else f": {problem}"))

    def _connect(self, matched: MatchedPolicy) -> dict[str, str]:
        return make_ready(matched, self._runner.rig.offer(), *self._sample)

    def _rig_failed(self, lesson: Lesson, problem: object) -> None:
        self._runner.rig.hold()
        self._setbacks[lesson.subject] += not self._runner.attended
        text = withhold_text(str(problem))
        self.book.add(Faulted(subject=lesson.subject, author=self._author, at=now(), problem=text))
        self.operator.notify(f"The rig has a fault: {problem}")

    def _judge(self, lesson: Lesson, rollout: Attempt) -> Judged:
        assert rollout.result
        by: Literal["host", "operator", "fault"]
        if rollout.void or rollout.end in FAILURES:
            by, end, success, note = "fault", rollout.end, None if rollout.void else False, ""
        elif rollout.marks:
            by, end, success, note = "host", rollout.end, rollout.marks.success, ""
        else:
            by, (end, success, note) = "operator", self._ask(lesson, rollout)
        judged = Judged(
            subject=lesson.subject,
            author=self._author,
            at=now(),
            folder=rollout.folder.name,
            result_sha256=ledger.checksum(rollout.folder / RESULT),
            end=end,
            steps=rollout.result.steps or 0,
            success=success,
            by=by,
            note=withhold_text(note),
            budget=lesson.budget,
        )
        self.book.add(judged)
        return judged

    def _ask(self, lesson: Lesson, rollout: Attempt) -> tuple[End, bool | None, str]:
        assert rollout.result
        task = lesson.placing.task
        request = ScoreRequest(
            code=lesson.code(rollout.folder),
            task=task if task.rivals else task.model_copy(update={"goals": (), "rubric": ()}),
            instruction=rollout.opening.instruction or lesson.trial.instruction,
            policy=lesson.placing.policy,
            end=rollout.end,
            video=rollout.video,
            can_succeed=True,
            can_retake=True,
            brief=True,
        )
        with self.desk() as person:
            if rollout.end == End.UNEXPLAINED_STOP:
                if answer := person.explain_stop(request, rollout.result.detail):
                    end = End.SAFETY_STOP if answer[0] else End.RIG_FAULT
                    return end, None if end in VOIDS else False, answer[1]
            elif isinstance(verdict := person.score(request), Retake):
                return End.RETAKE, None, verdict.reason
            elif verdict:
                marks = verdict.marks
                if task.rivals:
                    marks = fixture_marks(lesson.trial, task, marks.goals or (), None)
                return rollout.end, marks.success, verdict.marks.note
        raise Postponed("a rollout is still to be scored")


def fault_left(entries: Sequence[Entry], unjudged: Sequence[Attempt]) -> str | None:
    """What an earlier sitting left for a person to clear before anything moves."""
    ends = [rollout.end for rollout in unjudged]
    last = next((e for e in reversed(entries) if isinstance(e, Judged | Faulted)), None)
    if isinstance(last, Faulted):
        return last.problem
    end = next((e for e in (*ends, last and last.end) if e in LEAVES_A_FAULT), None)
    return end and f"the last rollout ended with: {end.replace('_', ' ')}"

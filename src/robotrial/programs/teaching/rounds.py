"""What practice and the study of corrections share: a program is run, corrected and run again.

These rollouts are no trials, but a trial's worker makes them, with its confirmations, its guard
and its handling of faults. Each step follows from the log, so none waits in a backlog.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from robotrial.core.errors import Outage
from robotrial.programs.keys import Teaching
from robotrial.programs.policy import ProgramPolicy
from robotrial.programs.teaching.corrector import CorrectionRequest, Corrector
from robotrial.programs.teaching.log import Correction, Faulted, GaveUp, Judged, LogEntry
from robotrial.programs.teaching.log_writer import LogWriter, read_rollout
from robotrial.programs.transcript import Exchange
from robotrial.running.operator import Placing, Quit, Retake, ScoreRequest
from robotrial.running.scheduling import faults
from robotrial.running.scheduling.worker import Job, Reply, Worker
from robotrial.store import checksums
from robotrial.store.attempts.attempt import RESULT, Attempt
from robotrial.store.attempts.frames import stills, views
from robotrial.store.attempts.recorder import Recorder
from robotrial.store.records import (
    FAILURES,
    LEAVES_A_FAULT,
    VOIDS,
    End,
    HostFacts,
    now,
    rival_marks,
)
from robotrial.study.plan import Trial
from robotrial.study.privacy.withheld import withhold, withhold_text

STILLS = 4
"""How many frames of a rollout the model sees, from the first to the last."""


class Postponed(Quit):
    """This subject cannot go on now, though others may. The same command takes it up again."""


@dataclass(frozen=True)
class Subject:
    """One program on one scene."""

    name: str
    """In the log of corrections."""
    folder: Path
    """Where its rollouts go."""
    trial: Trial
    placing: Placing
    """Each rollout's code is this one's, with the rollout's number."""
    blinded: bool
    budget: int
    video: bool
    participant: str | None = None
    """None in practice."""

    def code(self, rollout: Path) -> str:
        """The trial's own attempt lies elsewhere, and keeps its code."""
        own = rollout.parent == self.folder
        return f"{self.placing.code}-{int(rollout.name)}" if own else self.placing.code


class Rounds:
    def __init__(self, worker: Worker, host: HostFacts, log: LogWriter, author: str) -> None:
        self.log, self.operator = log, worker.runner.operator
        self._worker, self._host, self._author = worker, host, author
        self._tries = faults.Tries(worker.runner.attended)

    def by_model(self, subject: Subject) -> bool:
        teaching = Teaching.of(self._worker.policy(subject.trial.policy).planned)
        return teaching is not None and teaching.by == "model"

    def use_library(self, subject: Subject, library: dict[str, str]) -> None:
        """At each of its addresses, since an outage may move it to another."""
        for matched in self._worker.addresses[subject.trial.policy].policies:
            assert isinstance(matched.policy, ProgramPolicy)
            matched.policy.library = library

    @contextmanager
    def person(self) -> Iterator[Corrector]:
        """For one prompt, even while a simulator runs by itself."""
        attended = self._worker.runner.attended
        if not (console := nullcontext(self.operator) if attended else self.operator.summon()):
            raise Postponed("nobody is there to ask; run it in a terminal, or with --console")
        with console as person:
            if not isinstance(person, Corrector):
                raise Quit("nobody is there to give a correction")
            yield person

    def take_up(self, subject: Subject) -> None:
        """Logs the rollouts that an earlier invocation left unjudged."""
        for rollout in self.log.unjudged(subject.name, subject.folder):
            self._judge(subject, rollout)

    def program(self, subject: Subject) -> ProgramPolicy | None:
        """With its model reached. None after a fault of the rig, which the next try must clear."""
        if not self._tries.are_left(subject.name):
            raise Postponed(f"it met {faults.MOST_VOIDS} outages or faults")
        # Before a run a wrong server is refused. Within one, it is as good as none.
        survey = () if self.log.in_run else (subject.trial.policy,)
        job = Job(trial=subject.trial, scene=subject.placing.scene, survey=survey)
        if self._faulted(subject, self._worker.get_ready(job)):
            return None
        program = self._worker.policy(subject.trial.policy).policy
        assert isinstance(program, ProgramPolicy)
        return program

    def roll_out(
        self,
        subject: Subject,
        program: ProgramPolicy,
        correction: tuple[Path, str] | None,
        purpose: str,
    ) -> Judged | None:
        """One try, after a `correction` of a failed rollout. None if the rig failed before it."""
        folder = self.log.next_folder(subject.name, subject.folder)
        duties = (*subject.placing.duties, purpose)
        try:
            if correction:
                program.correct(correction[1], read_rollout(correction[0])[1])
            reply, rollout = self._worker.work(
                Job(trial=subject.trial, scene=subject.placing.scene),
                replace(subject.placing, code=subject.code(folder), duties=duties),
                Recorder(folder, self._host, subject.video),
                replace(self._worker.runner, plan=None),
            )
        finally:
            program.forget()
        if self._faulted(subject, reply):
            return None
        assert rollout and rollout.result
        if rollout.end == End.OUTAGE:
            self._outage(subject, rollout.result.detail)
        elif rollout.end == End.RIG_FAULT:
            self._rig_failed(subject, rollout.result.detail)
        return self._judge(subject, rollout)

    @contextmanager
    def asking_model(self, subject: Subject) -> Iterator[None]:
        """An outage ends the block, so that nothing is logged and the step is made again."""
        try:
            yield
        except Outage as error:
            self._worker.lost(subject.trial.policy)
            self._outage(subject, str(error))

    def get_correction(self, subject: Subject, failed: Path, end: End, left: int) -> None:
        """Logs a correction, or that the corrector gave up."""
        (rollout, transcript), placing = read_rollout(failed), subject.placing
        if not self.by_model(subject):
            request = CorrectionRequest(
                code=subject.code(failed),
                task=placing.task,
                instruction=transcript.instruction or placing.instruction,
                policy=placing.policy,
                participant=subject.participant,
                end=end,
                video=rollout.video,
                transcript=transcript,
                left=left,
                budget=subject.budget,
                blinded=subject.blinded,
                views=views(rollout, self._host.cameras),
            )
            with self.person() as person:
                text = person.correct(request)
            self._log_correction(subject, subject.participant or self._author, text, [])
        elif program := self.program(subject):
            with self.asking_model(subject):
                exchanges = list[Exchange]()
                text = program.suggest(stills(rollout, STILLS), exchanges, transcript) or None
                self.operator.notify(f"The model's correction: {text or '(none)'}")
                author = withhold(program.chat.sampling.model)
                self._log_correction(subject, author, text, exchanges)

    def _log_correction(
        self, subject: Subject, author: str, text: str | None, exchanges: list[Exchange]
    ) -> None:
        asked, by_model = tuple(exchanges), self.by_model(subject)
        if text is None:
            self.log.add(GaveUp(subject=subject.name, author=author, at=now(), exchanges=asked))
            return
        correction = Correction(
            subject=subject.name,
            author=author,
            at=now(),
            text=withhold_text(text),
            by="model" if by_model else "operator",
            blinded=subject.blinded and not by_model and self.log.in_run,
            exchanges=asked,
        )
        self.log.add(correction)

    def _faulted(self, subject: Subject, reply: Reply) -> bool:
        if reply.away:
            raise Postponed("a server is away")
        if reply.rig_fault:
            self._rig_failed(subject, reply.rig_fault)
        return bool(reply.rig_fault)

    def _outage(self, subject: Subject, problem: str) -> None:
        self._tries.use(subject.name)
        self.operator.notify("A server outage" + ("." if self._worker.blind else f": {problem}"))

    def _rig_failed(self, subject: Subject, problem: str) -> None:
        self._tries.use(subject.name)
        text = withhold_text(problem)
        self.log.add(Faulted(subject=subject.name, author=self._author, at=now(), problem=text))
        self.operator.notify(faults.of_the_rig(problem))

    def _judge(self, subject: Subject, rollout: Attempt) -> Judged:
        assert rollout.result
        by: Literal["host", "operator", "fault"]
        if rollout.void or rollout.end in FAILURES:
            by, end, success, note = "fault", rollout.end, None if rollout.void else False, ""
        elif rollout.marks:
            by, end, success, note = "host", rollout.end, rollout.marks.success, ""
        else:
            by, (end, success, note) = "operator", self._ask(subject, rollout)
        judged = Judged(
            subject=subject.name,
            author=self._author,
            at=now(),
            folder=rollout.folder.name,
            result_sha256=checksums.checksum(rollout.folder / RESULT),
            end=end,
            steps=rollout.result.steps or 0,
            success=success,
            by=by,
            note=withhold_text(note),
            budget=None if self.log.in_run else subject.budget,
        )
        self.log.add(judged)
        return judged

    def _ask(self, subject: Subject, rollout: Attempt) -> tuple[End, bool | None, str]:
        assert rollout.result
        task = subject.placing.task
        request = ScoreRequest(
            code=subject.code(rollout.folder),
            task=task if task.rivals else task.model_copy(update={"goals": (), "rubric": ()}),
            instruction=rollout.opening.instruction or subject.trial.instruction,
            policy=subject.placing.policy,
            end=rollout.end,
            video=rollout.video,
            can_succeed=True,
            can_retake=True,
            brief=True,
            views=views(rollout, self._host.cameras),
        )
        with self.person() as person:
            if rollout.end == End.UNEXPLAINED_STOP:
                if answer := person.explain_stop(request, rollout.result.detail):
                    end = End.SAFETY_STOP if answer[0] else End.RIG_FAULT
                    return end, None if end in VOIDS else False, answer[1]
            elif isinstance(verdict := person.score(request), Retake):
                return End.RETAKE, None, verdict.reason
            elif verdict:
                marks = verdict.marks
                if task.rivals:
                    marks = rival_marks(subject.trial, task, marks.goals or (), None)
                return rollout.end, marks.success, verdict.marks.note
        raise Postponed("a rollout is still to be scored")


def fault_left(entries: Sequence[LogEntry], unjudged: Sequence[Attempt]) -> str | None:
    """What an earlier invocation left for a person to clear before anything moves."""
    ends = [rollout.end for rollout in unjudged]
    last = next((e for e in reversed(entries) if isinstance(e, Judged | Faulted)), None)
    if isinstance(last, Faulted):
        return last.problem
    end = next((e for e in (*ends, last and last.end) if e in LEAVES_A_FAULT), None)
    return end and f"the last rollout ended with: {end.replace('_', ' ')}"

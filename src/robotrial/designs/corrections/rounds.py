"""The study of corrections: after an agent's failed trial, corrected rounds on the same scene."""

from pathlib import Path

from robotrial.designs.corrections.keys import CorrectionsPlan
from robotrial.designs.corrections.records import CORRECTED, FollowUp, follow_up, is_corrected
from robotrial.programs.teaching.corrector import turn
from robotrial.programs.teaching.log import LOG
from robotrial.programs.teaching.log_writer import LogWriter
from robotrial.programs.teaching.rounds import Postponed, Rounds, Subject, fault_left
from robotrial.running.operator import Placing
from robotrial.running.scheduling.worker import Worker
from robotrial.running.setup import Setup
from robotrial.store import checksums, files
from robotrial.store.attempts.attempt import OPENING, Attempt
from robotrial.store.events import Caution
from robotrial.store.writer import Writer
from robotrial.study.plan import Trial

_BLIND_BROKEN = Caution(
    text="Corrected rounds followed trials while the run was blinded, so whoever watched knew "
    "which attempts were an agent's."
)


def _logged_before_last_trial(run: Path) -> int:
    """How many entries the log of corrections then had. It is rewritten once for each."""
    written = checksums.history(run)
    began = max((at for at, name in enumerate(written) if name.endswith(OPENING)), default=0)
    return written[:began].count(LOG)


class FollowUps:
    """No correction here becomes a skill, or reaches another trial."""

    def __init__(self, setup: Setup, writer: Writer, worker: Worker) -> None:
        self._setup, self._writer, self._plan = setup, writer, writer.manifest.plan
        self._scenes = {(scene.task, scene.index): scene for scene in self._plan.scenes}
        log, rig = LogWriter(writer.folder, in_run=True), worker.runner.rig
        self._rounds = Rounds(worker, setup.host_facts(), log, writer.author)
        folders = sorted((writer.folder / CORRECTED).glob("*"))
        unjudged = [each for folder in folders for each in log.unjudged(folder.name, folder)]
        # A trial that began after a round's fault has had that fault cleared.
        since = log.entries[_logged_before_last_trial(writer.folder) :]
        rig.fault = fault_left(since, unjudged) or rig.fault

    def follow(self, trial: Trial, attempt: Attempt) -> None:
        """An unscored trial waits: its corrections may come only once its verdict is saved."""
        if not (attempt.marks and is_corrected(self._plan, trial.policy)):
            return
        if self._standing(attempt).closed:
            return
        if any(outcome.trial.id == trial.id for outcome in self._writer.run().awaiting()):
            return  # It failed by a fault, and how far it got is still to be scored.
        subject = self._subject(trial, attempt)
        # Before the first prompt, since someone who looks and leaves has seen it too.
        if subject.blinded and _BLIND_BROKEN not in self._writer.run().logged(Caution):
            self._writer.log(_BLIND_BROKEN)
        try:
            self._rounds.take_up(subject)
            while not (standing := self._standing(attempt)).closed:
                self._step(subject, attempt, standing)
        except Postponed as why:
            self._rounds.operator.notify(f"The corrections of {attempt.code} stay open: {why}.")

    def _step(self, subject: Subject, attempt: Attempt, standing: FollowUp) -> None:
        rounds, number = self._rounds, len(standing.rounds)
        ran = [(each.folder, each.end) for each in standing.rounds if each.folder and each.end]
        failed, end = ran[-1] if ran else (attempt.folder, attempt.end)
        if len(ran) == number:
            rounds.get_correction(subject, failed, end, subject.budget - number)
        elif program := rounds.program(subject):
            with files.writing(self._writer.folder):
                subject.folder.parent.mkdir(exist_ok=True)
            purpose = f"Corrected round {number} of at most {subject.budget}, on the same scene."
            correction = failed, standing.rounds[-1].correction
            if (
                judged := rounds.roll_out(subject, program, correction, purpose)
            ) and judged.success:
                rounds.operator.notify(f"Corrected round {number} succeeded.")

    def _standing(self, attempt: Attempt) -> FollowUp:
        entries = self._rounds.log.of(attempt.folder.name)
        return follow_up(self._writer.folder, self._plan, attempt, entries)

    def _subject(self, trial: Trial, attempt: Attempt) -> Subject:
        camera, design = next(iter(self._setup.offer.cameras), None), CorrectionsPlan.of(self._plan)
        participant = design.participant(trial)
        assert participant
        placing = Placing(
            code=attempt.code,
            task=self._plan.tasks[trial.task],
            scene=self._scenes[trial.task, trial.scene],
            instruction=trial.instruction,
            policy=None if self._plan.blind else trial.policy,
            camera=camera,
            ghost=attempt.start_image(camera) if camera else None,
            brightness=attempt.opening.brightness,
            duties=(turn(participant),),
        )
        return Subject(
            name=attempt.folder.name,
            folder=self._writer.folder / CORRECTED / attempt.folder.name,
            trial=trial,
            placing=placing,
            blinded=self._writer.run().blinded,
            budget=design.max_corrections,
            video=self._setup.machine.video,
            participant=participant,
        )

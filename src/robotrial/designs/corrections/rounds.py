"""The study of corrections: after an agent's failed trial, corrected rounds on the same scene."""

from pathlib import Path

from robotrial.designs.corrections.records import CORRECTED, FollowUp, follow_up, is_corrected
from robotrial.programs.teaching.bench import Bench, fault_left
from robotrial.programs.teaching.correcting import get_correction
from robotrial.programs.teaching.lesson import Desk, Lesson, Postponed
from robotrial.programs.teaching.log import LOG
from robotrial.programs.teaching.log_writer import Logbook, read_rollout
from robotrial.running.loop.attempt import Runner
from robotrial.running.operator import Placing
from robotrial.running.setup import Setup
from robotrial.store import files, ledger
from robotrial.store.attempts.attempt import OPENING, Attempt
from robotrial.store.events import Caution, Connected
from robotrial.store.writer import Writer
from robotrial.study.plan import Trial

_BLIND_BROKEN = (
    "Corrected rounds followed trials while the run was blinded, so whoever watched knew which "
    "attempts were an agent's."
)


def _logged_before_last_trial(run: Path) -> int:
    """How many entries the log of corrections then had. It is rewritten once for each."""
    written = ledger.history(run)
    began = max((at for at, name in enumerate(written) if name.endswith(OPENING)), default=0)
    return written[:began].count(LOG)


class FollowUps:
    """No correction here becomes a skill, or reaches another trial."""

    def __init__(self, setup: Setup, writer: Writer, runner: Runner, desk: Desk) -> None:
        self._setup, self._writer, self._plan = setup, writer, writer.manifest.plan
        self._scenes = {(scene.task, scene.index): scene for scene in self._plan.scenes}
        self._book = book = Logbook(writer.folder, in_run=True)
        self._bench = Bench(
            setup,
            runner,
            book,
            desk,
            writer.author,
            self._plan.blind,
            lambda name, said: writer.log(Connected(policy=name, server=dict(said))),
        )
        attempts = writer.run().attempts
        self._earlier = {attempt.number for attempt in attempts}
        folders = sorted((writer.folder / CORRECTED).glob("*"))
        unjudged = [each for folder in folders for each in book.unjudged(folder.name, folder)]
        # A trial that began after a round's fault has had that fault cleared.
        since = book.entries[_logged_before_last_trial(writer.folder) :]
        runner.rig.fault = fault_left(since, unjudged) or runner.rig.fault

    def follow(self, trial: Trial, attempt: Attempt) -> None:
        """An unscored trial waits: its corrections may come only once its verdict is saved."""
        if not (attempt.marks and is_corrected(self._plan, trial.policy)):
            return
        if self._standing(attempt).closed:
            return
        if any(outcome.trial.id == trial.id for outcome in self._writer.run().awaiting()):
            return  # It failed by a fault, and how far it got is still to be scored.
        if attempt.number not in self._earlier:
            self._bench.warm.add(trial.policy)
        lesson = self._lesson(trial, attempt)
        if lesson.blinded:
            self._own_up()
        try:
            self._bench.take_up(lesson)
            while not (standing := self._standing(attempt)).closed:
                self._step(lesson, attempt, standing)
        except Postponed as why:
            self._bench.operator.notify(f"The corrections of {attempt.code} stay open: {why}.")

    def _step(self, lesson: Lesson, attempt: Attempt, standing: FollowUp) -> None:
        budget, rounds = self._plan.max_corrections, standing.rounds
        ran = [(each.folder, each.end) for each in rounds if each.folder and each.end]
        failed, end = ran[-1] if ran else (attempt.folder, attempt.end)
        if len(ran) == len(rounds):
            get_correction(self._bench, lesson, failed, end, budget - len(rounds), budget)
            return
        lesson.program.correct(rounds[-1].correction, read_rollout(failed)[1])
        with files.writing(self._writer.folder):
            lesson.folder.parent.mkdir(exist_ok=True)
        try:
            purpose = f"Corrected round {len(rounds)} of at most {budget}, on the same scene."
            judged = self._bench.roll_out(lesson, purpose)
        finally:
            lesson.program.forget()
        if judged and judged.success:
            self._bench.operator.notify(f"Corrected round {len(rounds)} succeeded.")

    def _standing(self, attempt: Attempt) -> FollowUp:
        entries = self._book.of(attempt.folder.name)
        return follow_up(self._writer.folder, self._plan, attempt, entries)

    def _lesson(self, trial: Trial, attempt: Attempt) -> Lesson:
        camera = next(iter(self._setup.offer.cameras), None)
        participant = self._plan.participant(trial)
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
            participant=participant,
        )
        return Lesson(
            subject=attempt.folder.name,
            folder=self._writer.folder / CORRECTED / attempt.folder.name,
            matched=self._setup.policies[trial.policy],
            trial=trial,
            placing=placing,
            author=participant,
            blinded=self._writer.run().blinded,
            video=self._setup.study.file.video,
        )

    def _own_up(self) -> None:
        """Before the first prompt, since someone who looks and leaves has seen it too."""
        if Caution(text=_BLIND_BROKEN) not in self._writer.run().logged(Caution):
            self._writer.log(Caution(text=_BLIND_BROKEN))

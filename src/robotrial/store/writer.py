"""The one writer of a run folder."""

import secrets
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from robotrial.core.errors import InputError
from robotrial.store import checksums, crash, files, staging
from robotrial.store.attempts.attempt import RESULT, RULINGS, VERDICTS, Attempt
from robotrial.store.attempts.recorder import Recorder, conclude
from robotrial.store.events import Connected, Details, Event, Opened, Unblinded, WorkerFaulted
from robotrial.store.greetings import to_store
from robotrial.store.records import (
    Amendment,
    End,
    Manifest,
    Marks,
    PolicyFacts,
    Ruling,
    Verdict,
    alias,
    now,
)
from robotrial.store.run import (
    ATTEMPTS,
    EVENTS,
    MANIFEST,
    Run,
    attempt_folders,
    read_manifest,
    read_run,
    was_conducted,
)
from robotrial.study.amend import amended
from robotrial.study.plan import Plan, Trial
from robotrial.study.privacy.withheld import withhold

# No vowels, so that a code spells nothing, and none of the letters that look like digits.
_CODE_LETTERS = "CDFGHJKMNPRTVWX34679"


class Writer:
    """Holds the run as it now stands. Get one from `open_run` or `start_run`."""

    def __init__(self, folder: Path, author: str | None, manifest: Manifest | None = None) -> None:
        self.folder = folder
        checksums.recover(folder)
        self.manifest = manifest or read_manifest(folder)
        self.author = author or alias()
        self.public: Sequence[str] = ()
        """What the study marks public, to be logged as an invocation opens."""
        self._head = self._read_head()
        self.gather()

    def gather(self, discard: bool = False) -> None:
        """Reads the run afresh, and closes and enters what a killed process or workers left open.

        With `discard`, what workers have staged is not wanted.
        """
        self._check_place()
        checksums.recover(self.folder)
        run = read_run(self.folder, self.manifest)
        _refuse_loss(run)
        start_checksums(run)
        self._note_manifest()
        self._events = list(run.events)
        self._attempts = {attempt.number: attempt for attempt in run.attempts}
        self._begun = max(self._attempts, default=0)
        self._recover()
        self._clear_staging(discard)

    def run(self) -> Run:
        return Run(self.folder, self.manifest, tuple(self._attempts.values()), tuple(self._events))

    def recorder(self, video: bool) -> Recorder:
        """For the next attempt, under a fresh code. Nothing is written until it begins."""
        folder = self.folder / ATTEMPTS / attempt_name(self._begun + 1)
        host, manifest = self.manifest.host, self.manifest_sha256
        return Recorder(folder, host, video, manifest, check_place=self._check_place)

    def stage(self, trial: Trial) -> Path:
        """The folder for a worker's attempt at this trial, which is not made yet."""
        self._check_place()
        with files.writing(self.folder):
            (self.folder / checksums.STAGING).mkdir(exist_ok=True)
        return self.folder / checksums.STAGING / trial.id

    def admit(self, staged: Attempt) -> Attempt:
        """Numbers and enters a worker's attempt. So that memory does not grow with each, `run`
        lacks it until the next `gather`."""
        if staged.end in (End.KILLED, End.INTERRUPTED, End.RIG_FAULT):
            # Before it, so that the audit never finds such a void unexplained.
            self.log(WorkerFaulted())
        with files.writing(self.folder):
            named = staged.folder.rename(staged.folder.with_name(attempt_name(self._begun + 1)))
        self._begun += 1
        return replace(staged, folder=checksums.enter(self.folder, named))

    def keep(self, attempt: Attempt) -> Attempt:
        self._attempts[attempt.number] = attempt
        self._begun = max(self._begun, attempt.number)
        return attempt

    def score(
        self,
        attempt: Attempt,
        marks: Marks,
        reason: str,
        second_rater: bool = False,
        immediate: bool = False,
    ) -> Attempt:
        verdict = Verdict(
            by="second_rater" if second_rater else "operator",
            author=self.author,
            at=now(),
            reason=reason,
            after_unblinding=self._was_unblinded(attempt),
            immediate=immediate,
            marks=marks,
        )
        checksums.append(self.folder, attempt.folder / VERDICTS, verdict)
        return self.keep(replace(attempt, verdicts=(*attempt.verdicts, verdict)))

    def rule(self, attempt: Attempt, end: Any, reason: str) -> Attempt:
        ruling = Ruling(
            end=end,
            author=self.author,
            at=now(),
            reason=reason,
            after_unblinding=self._was_unblinded(attempt),
        )
        checksums.append(self.folder, attempt.folder / RULINGS, ruling)
        return self.keep(replace(attempt, rulings=(*attempt.rulings, ruling)))

    def log(self, details: Details) -> None:
        self._check_place()
        fingerprints: dict[str, str] = {}
        if isinstance(details, Connected):
            kept, fingerprints = to_store(self.manifest, details.policy, details.server)
            details = Connected(policy=details.policy, server=kept)
        event = Event(
            kind=details.kind,
            at=now(),
            author=self.author,
            attempts=self._begun,
            trials=len(self.manifest.plan.trials),
            details=details.read(withhold(details.stored())),
            fingerprints=fingerprints,
            public=tuple(self.public) if isinstance(details, Opened) else (),
        )
        checksums.append(self.folder, self.folder / EVENTS, event)
        self._events.append(event)

    def unblind_if_complete(self) -> None:
        run = self.run()
        if run.blinded and run.complete and not run.awaiting():
            self.log(Unblinded(reason="every trial is scored"))

    def amend(
        self,
        wanted: Plan,
        policies: Mapping[str, PolicyFacts] | None = None,
        fingerprints: Mapping[str, str] | None = None,
    ) -> None:
        run = self.run()
        plan, changes = amended(run.plan, wanted)
        if not changes:
            return
        if run.stopped_early:
            raise InputError(f"{self.folder} stopped early, so nothing can be added to it")
        hidden = run.plan.blind and not any(event.kind == "unblinded" for event in run.events)
        amendment = Amendment(
            at=now(),
            changes=tuple(changes),
            after_results=run.counts()["scored"] > 0 and not hidden,
            scenes_before=len(run.plan.scenes),
            trials_before=len(run.plan.trials),
            manifest_before=self.manifest_sha256,
        )
        self.manifest = self.manifest.model_copy(
            update={
                "plan": plan,
                "policies": {**(policies or {}), **self.manifest.policies},
                "fingerprints": {**(fingerprints or {}), **self.manifest.fingerprints},
                "amendments": (*self.manifest.amendments, amendment),
            }
        )
        checksums.write(self.folder, self.folder / MANIFEST, files.as_line(self.manifest))
        self._note_manifest()

    def _note_manifest(self) -> None:
        self.manifest_sha256 = checksums.checksum(self.folder / MANIFEST)
        self._head = self._read_head()

    def _read_head(self) -> bytes:
        """Enough of the manifest to hold the run's id."""
        with files.writing(self.folder), (self.folder / MANIFEST).open("rb") as file:
            return file.read(256)

    def _check_place(self) -> None:
        """The lock moves with the folder, so another run may have taken its name."""
        if not (self.folder / MANIFEST).exists() or self._read_head() != self._head:
            raise files.moved(self.folder)

    def _was_unblinded(self, attempt: Attempt) -> bool:
        """Whether a report could have said whose it is."""
        run = self.run()
        since = any(e.kind == "unblinded" and e.attempts >= attempt.number for e in run.events)
        return since or (run.plan.blind and not run.blinded)

    def _recover(self) -> None:
        """Closes what a killed process left open."""
        for attempt in list(self._attempts.values()):
            if attempt.result is None:
                killed = staging.killed(attempt, crash.cause(self.folder))
                result = conclude(attempt.folder, killed, self.folder)
                self.keep(replace(attempt, result=result))
        for folder in attempt_folders(self.folder):
            if int(folder.name.partition("-")[0]) > self._begun:
                with files.writing(folder):
                    shutil.rmtree(folder)

    def _clear_staging(self, discard: bool) -> None:
        place = self.folder / checksums.STAGING
        # What finished ahead of its turn would let the number of workers decide where it stops.
        in_order = self.manifest.plan.analysis.stop_early
        # In reverse, so that unfinished folders go before those whose names they would block.
        for folder in sorted((path for path in place.glob("*") if path.is_dir()), reverse=True):
            if (attempt := staging.closed(folder)) is None:
                continue
            if discard or (in_order and not attempt.void):
                staging.discard(folder)
            else:
                self.keep(self.admit(attempt))
        if place.exists():
            with files.writing(place):
                shutil.rmtree(place)


def _refuse_loss(run: Run) -> None:
    """Going on would run a deleted attempt's trial again, or take a finished one for killed."""
    conducted = was_conducted(run.plan)
    whole = {attempt.number for attempt in run.attempts if attempt.result or not conducted}
    logged = max((event.attempts for event in run.events), default=0)
    if lost := next((number for number in range(1, logged + 1) if number not in whole), None):
        raise InputError(
            f"{run.folder} has lost attempt {lost:06d} or its {RESULT}, though {EVENTS} counts "
            f"{logged:,} attempts. Restore it from a copy, or start another run with a new --out"
        )


def start_checksums(run: Run) -> None:
    """A recording is written without a log of checksums, and gets it once whole."""
    if not was_conducted(run.plan) and not (run.folder / checksums.CHECKSUMS).exists():
        checksums.enter_all(run.folder)


def attempt_name(number: int) -> str:
    return f"{number:06d}-{''.join(secrets.SystemRandom().choices(_CODE_LETTERS, k=4))}"

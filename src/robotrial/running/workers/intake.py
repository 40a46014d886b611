"""Entering workers' attempts in the run, and counting what is done."""

from collections import Counter
from collections.abc import Callable, Sequence

from robotrial.running.sitting import MOST_VOIDS, remark
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.writer import Writer
from robotrial.study.plan import Trial


class Intake:
    """Under an early stop, attempts that count are entered in the plan's order. So the test sees
    what it would with one worker, and the study stops at the same trial."""

    def __init__(
        self,
        writer: Writer,
        trials: Sequence[Trial],
        settled: Callable[[Trial, Attempt], bool],
        notify: Callable[[str], None],
    ) -> None:
        self.done = 0
        self.decided = False
        self.in_order = writer.manifest.plan.analysis.stop_early
        self.turn = 0
        """The first trial that is not yet entered or given up, if order matters."""
        self._writer, self._trials = writer, trials
        self._settled, self._notify = settled, notify
        self._voids: Counter[int] = Counter()
        self._ahead: dict[int, Attempt | None] = {}

    def take(self, at: int, attempt: Attempt | None) -> bool:
        """`attempt` is None if a fault came before it. Returns whether the trial runs again."""
        if attempt is None or attempt.void:
            if attempt:
                self._enter(at, attempt)
            self._voids[at] += 1
            if self._voids[at] < MOST_VOIDS:
                return True
            attempt = None
        self.close(at, attempt)
        return False

    def close(self, at: int, counted: Attempt | None) -> None:
        """With None, the trial is given up for this invocation."""
        if self.in_order:
            self._ahead[at] = counted
            self._catch_up()
        elif counted:
            self._enter(at, counted)

    def _catch_up(self) -> None:
        while self.turn in self._ahead and not self.decided:
            if attempt := self._ahead.pop(self.turn):
                self._enter(self.turn, attempt)
            self.turn += 1

    def _enter(self, at: int, staged: Attempt) -> None:
        trial, attempt = self._trials[at], self._writer.admit(staged)
        if words := remark(attempt, None if self._writer.manifest.plan.blind else trial.policy):
            self._notify(words)
        self.done += not attempt.void
        self.decided = self._settled(trial, attempt)

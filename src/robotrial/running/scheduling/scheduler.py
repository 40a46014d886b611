"""One invocation of a study: what runs next, what runs again, and when to stop.

The backlog says which trials are wanted and in what order, `Servers` which policies can be served
now, and the executor where a job is carried out. All that follows from an answer is decided here.
"""

import math
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from robotrial.core.errors import InputError
from robotrial.running.judging import review
from robotrial.running.operator import Progress, Rescored
from robotrial.running.scheduling import faults
from robotrial.running.scheduling.backlog import Backlog, Where
from robotrial.running.scheduling.executor import Executor, Slot
from robotrial.running.scheduling.rounds import in_rounds
from robotrial.running.scheduling.servers import Servers
from robotrial.running.scheduling.worker import Job, Reply
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.events import RigFaulted, StoppedEarly
from robotrial.store.records import End
from robotrial.store.run import Run
from robotrial.study.plan import Trial

if TYPE_CHECKING:
    from robotrial.analysis.early_stop import Stopping

_AHEAD = 4
"""Under an early stop, how many trials for each worker may run ahead of the first unfinished."""
_PROGRESS_EVERY_S = 0.1


def schedule(executor: Executor) -> None:
    writer, finished = executor.writer, False
    try:
        executor.resume()
        while True:
            with suppress(Rescored):
                run, finished = writer.run(), False
                if not run.stopped_early:
                    pending = [outcome.trial for outcome in run.outcomes() if not outcome.counted]
                    finished = _Scheduler(executor, pending, stopping_rule(run)).run()
                review(executor.operator, last=True)
                break
    finally:
        executor.close(discard=finished)
    if finished and run.plan.analysis.stop_early and writer.run().counts()["pending"]:
        writer.log(StoppedEarly())
        executor.notify("The planned rule needs no more trials, so the study stops.")


def stopping_rule(run: Run) -> "Stopping | None":
    """It hears of each attempt as that is entered, void or not, and says which trials to run."""
    if not run.plan.analysis.stop_early:
        return None
    from robotrial.analysis.early_stop import replayed

    return replayed(run)


class _Scheduler:
    def __init__(self, executor: Executor, pending: list[Trial], rule: "Stopping | None") -> None:
        self._plan = plan = executor.writer.manifest.plan
        # An operator's trials keep the plan's order, which has any blocks in it.
        at_once = None if plan.attended else executor.setup.servers.at_once
        self._servers = Servers(executor.setup.policies, at_once)
        if self._servers.at_once:
            pending = in_rounds(plan, pending)
            pending.sort(key=lambda trial: rule is not None and rule.wants(trial) is None)
        self._executor, self._pending, self._rule = executor, pending, rule
        self._scenes = {(scene.task, scene.index): scene for scene in plan.scenes}
        self._in_turn = executor.parallel and plan.analysis.stop_early
        """Whether attempts that count are held back, to be entered in the plan's order. The test
        then sees what it would with one worker, and the study stops at the same trial."""
        self._backlog = Backlog(pending, self._in_turn or not executor.parallel, executor.parallel)
        self._tries = faults.Tries(plan.attended)
        self._unstable: set[Where] = set()
        self._surveyed = False
        self._left = set(range(len(pending)))
        """The trials that have no counted attempt, and that the rule has not spared."""
        self._barrier = math.inf
        """The first of them of which the rule cannot yet say whether it is wanted."""
        self._surplus = 0
        """How many of those that wait are sure not to be."""
        self._spacing = 1.0
        """How far apart those that are left lie, on average."""

        self._ahead: dict[int, Attempt | None] = {}
        self._turn = 0
        """The first trial that is not yet entered or given up, if they are entered in turn."""
        self._done, self._shown = 0, -1
        self._began_s = self._shown_s = 0.0

        self._numbers: dict[Slot, int] = {}
        self._free: list[Slot] = []
        self._busy = self._opening = 0
        self._any_opened, self._problem = False, ""
        self._left_s: float | None = None
        """When a machine last left the cluster."""

    def run(self) -> bool:
        """Returns whether no trial is wanted any more."""
        self._spare()
        self._enter_in_turn()
        while self._left:
            self._count_workers()
            self._hand_out()
            if not (self._busy or (self._backlog and self._more_may_come())):
                break
            if answer := self._executor.receive():
                self._hear(*answer)
            if not self._executor.parallel or time.monotonic() > self._shown_s + _PROGRESS_EVERY_S:
                self._show_progress()
        self._show_progress()
        return not self._left

    # What runs next.

    def _hand_out(self) -> None:
        if not self._surveyed:
            # One worker meets every server first, so that no trial starts against a wrong one, and
            # no greeting waits behind a slow first inference.
            if self._free and not self._busy:
                names = tuple(sorted(self._wanted_policies()))
                self._give(self._free[0], set(), names)
            return
        nothing_for: list[set[str]] = []
        # A worker with no task yet goes last, or it could pick one that another has built.
        for slot in sorted(self._free, key=lambda slot: slot.job is None):
            barred = self._servers.barred(self._numbers[slot], self._done, self._backlog.policies)
            if barred not in nothing_for and not self._give(slot, barred):
                nothing_for.append(barred)

    def _give(self, slot: Slot, barred: set[str], survey: tuple[str, ...] = ()) -> bool:
        """Returns whether there was anything for it."""
        while (at := self._next(slot, barred)) is not None:
            trial, where = self._pending[at], self._backlog.where(at)
            if where in self._unstable:
                self._close(at, None)
                continue
            slot.at, slot.job = (
                at,
                Job(
                    trial=trial,
                    scene=self._scenes[where],
                    survey=survey,
                    found=self._servers.found.get(trial.policy),
                    addresses=self._servers.take(trial.policy, self._numbers[slot]),
                ),
            )
            self._free.remove(slot)
            self._busy += 1
            self._executor.send(slot, slot.job)
            return True
        return False

    def _next(self, slot: Slot, barred: set[str]) -> int | None:
        """The last faults that a worker is allowed are for finding out if it works elsewhere."""
        failed = [at for at in slot.faults if at is not None]
        if len(failed) >= faults.MOST_VOIDS:
            return self._backlog.take_unlike(failed, barred, self._barrier)
        workers = self._busy + len(self._free)
        ahead = _AHEAD * workers * self._spacing if self._in_turn else math.inf
        before = min(self._turn + ahead, self._barrier)
        return self._backlog.take(slot.job.trial.task if slot.job else None, barred, before)

    def _wanted_policies(self) -> set[str]:
        return {self._pending[at].policy for at in self._left}

    def _spare(self) -> None:
        """Takes out the trials that the rule does without. One that is in hand is never entered."""
        if self._rule is None:
            return
        wanted = {at: self._rule.wants(self._pending[at]) for at in self._left}
        spared = {at for at, answer in wanted.items() if answer is False}
        self._left -= spared
        self._backlog.drop(spared)
        waiting = [at for at in self._left if wanted[at] is None]
        self._barrier = min(waiting, default=math.inf)
        self._surplus = max(0, len(waiting) - self._rule.most_waiting)
        self._spacing = (len(self._pending) - min(self._left, default=0)) / max(1, len(self._left))

    # What follows from an answer.

    def _hear(self, slot: Slot, reply: Reply, attempt: Attempt | None) -> None:
        job, at = slot.job, slot.at
        if job is None or at is None:
            self._opening -= 1
            self._any_opened |= not (reply.lost or reply.refusal)
            slot.faults += [None] if reply.lost else []
        else:
            self._busy -= 1
            self._hear_of_job(slot, job, at, reply, attempt)
            self._count_fault(slot, job, at, reply, attempt.end if attempt else None)
        self._rest(slot, reply)

    def _count_fault(self, slot: Slot, job: Job, at: int, reply: Reply, end: End | None) -> None:
        """An outage, or a scene that cannot be built, says nothing of the host either way."""
        if reply.lost or end == End.RIG_FAULT or (reply.rig_fault and not reply.unstable):
            slot.faults += [] if self._plan.attended else [at]
            self._backlog.note(at, fault=True)
        elif end not in (None, End.OUTAGE) or (job.survey and self._surveyed):
            slot.faults.clear()
            self._backlog.note(at, fault=False)

    def _hear_of_job(
        self, slot: Slot, job: Job, at: int, reply: Reply, attempt: Attempt | None
    ) -> None:
        if reply.refusal:
            raise InputError(reply.refusal)
        self._learn_of_servers(job.trial.policy, self._numbers[slot], reply)
        if reply.rig_fault:
            self._rig_failed(at, reply.rig_fault, reply.unstable)
        if attempt and (attempt.void or not self._in_turn):
            attempt = self._enter(at, attempt)
        if attempt and not attempt.void:
            self._close(at, attempt)
            return
        if attempt or reply.lost or reply.rig_fault:
            self._tries.use(at)
        elif job.survey:
            self._surveyed, self._began_s = True, time.monotonic()
        if self._tries.are_left(at) and not reply.unstable and at in self._left:
            self._backlog.finish(at, again=True)
        else:
            self._close(at, None)

    def _learn_of_servers(self, policy: str, worker: int, reply: Reply) -> None:
        servers = self._servers
        for name in reply.found.keys() - servers.found.keys():
            servers.found[name] = reply.found[name]
            if servers.takes_turns(name):
                self._executor.notify(
                    f"{'A policy' if self._plan.blind else name} has servers that serve one trial "
                    "at a time. List more of them under 'url' to run more of its trials at once."
                )
        for name in reply.away:
            servers.away(name, worker, self._done)
        servers.release(policy, worker)

    def _rig_failed(self, at: int, problem: str, unstable: bool) -> None:
        """A scene whose physics blows up while it settles always does, and harms no other."""
        task, scene = where = self._backlog.where(at)
        if unstable:
            if where in self._unstable:
                return
            self._unstable.add(where)
            problem = f"Scene {scene} of {task} cannot start, so it stays pending: {problem}"
        self._executor.writer.log(RigFaulted(problem=problem))
        self._executor.notify(problem if unstable else faults.of_the_rig(problem))

    def _close(self, at: int, counted: Attempt | None) -> None:
        """With None, the trial is given up for this invocation."""
        self._backlog.finish(at, again=False)
        if self._in_turn:
            self._ahead[at] = counted
            self._enter_in_turn()

    def _enter_in_turn(self) -> None:
        while (at := self._turn) < len(self._pending):
            if at in self._left and at not in self._ahead:
                return
            if (attempt := self._ahead.pop(at, None)) and at in self._left:
                self._enter(at, attempt)
            self._turn += 1

    def _enter(self, at: int, attempt: Attempt) -> Attempt:
        trial, attempt = self._pending[at], self._executor.enter(attempt)
        if words := faults.remark(attempt, None if self._plan.blind else trial.policy):
            self._executor.notify(words)
        attempt = self._executor.review(trial, attempt)
        if not attempt.void:
            self._done += 1
            self._left.remove(at)
        if self._rule and self._rule.hear(trial, attempt):
            names = self._wanted_policies()
            self._spare()
            # A blinded operator who heard a name would know whose rollouts are no longer seen.
            if self._left and not self._plan.blind and (names := names - self._wanted_policies()):
                self._executor.notify(f"No more trials are needed of {', '.join(sorted(names))}.")
        return attempt

    # The workers.

    def _count_workers(self) -> None:
        for slot in self._executor.arrivals(len(self._left)):
            self._numbers[slot] = len(self._numbers)
            self._open(slot)
        if any(slot.gone for slot in self._free):
            self._free = [slot for slot in self._free if not slot.gone]
            self._left_s = time.monotonic()

    def _open(self, slot: Slot) -> None:
        self._opening += 1
        slot.job = slot.at = None
        self._executor.open(slot)

    def _rest(self, slot: Slot, reply: Reply) -> None:
        """Frees it, replaces its process or retires it."""
        notify, where = self._executor.notify, self._backlog.where
        if reply.refusal or reply.lost:
            what = "refused" if reply.refusal else "lost"
            self._problem = f"{slot.name} is {what}: {reply.refusal or reply.lost}"
            notify(self._problem)
        if slot.gone:
            self._left_s = time.monotonic()
        elif reply.refusal:
            slot.retired = True
        elif faults.is_broken([None if at is None else where(at) for at in slot.faults]):
            slot.retired = True
            notify(f"{slot.name} gets no more trials, after {len(slot.faults)} faults in a row.")
        elif reply.lost:
            self._open(slot)
        else:
            self._free.append(slot)

    def _more_may_come(self) -> bool:
        """Asked when nobody is busy, and nothing is left that the free ones can take."""
        notify, wait_s = self._executor.notify, self._executor.wait_s
        if self._opening or self._free:
            return bool(self._opening)
        if self._left_s is not None and time.monotonic() < self._left_s + wait_s:
            notify(f"No worker is left. Waiting up to {wait_s:g} s for another.")
            return True
        if not self._any_opened:
            raise InputError(f"no worker can run this study. {self._problem}".strip())
        notify("No worker is left, so the other trials stay pending.")
        return False

    def _show_progress(self) -> None:
        if self._surveyed and self._done != self._shown:
            self._shown, self._shown_s = self._done, time.monotonic()
            left = len(self._left) - self._surplus
            total = len(self._plan.trials) - len(self._pending) + self._done + left
            left_s = (self._shown_s - self._began_s) / self._done * left if self._done else None
            unscored = len(self._executor.writer.run().awaiting()) if self._plan.attended else 0
            self._executor.operator.progress(Progress(total - left, total, left_s, unscored))

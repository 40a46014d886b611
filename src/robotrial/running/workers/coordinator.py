"""One invocation of a study on many workers: handing out its trials, and hearing how they went."""

import math
import time
from collections.abc import Callable, Mapping

from robotrial.core.errors import InputError
from robotrial.running.operator import Operator
from robotrial.running.policies import connections
from robotrial.running.setup import Setup
from robotrial.running.sitting import declare_stop, declare_unstable, progress
from robotrial.running.workers.assignment import assignment
from robotrial.running.workers.backlog import Backlog
from robotrial.running.workers.crew import Crew
from robotrial.running.workers.intake import Intake
from robotrial.running.workers.messages import Job, Reply
from robotrial.running.workers.posts import Errand, Post, Posts
from robotrial.running.workers.servers import Servers
from robotrial.store import staging
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.events import Connected, RigFaulted
from robotrial.store.records import End, Opening, now
from robotrial.store.writer import Writer
from robotrial.study.plan import Trial

_AHEAD = 4
"""Under an early stop, how many trials for each worker may run ahead of the first unfinished."""
_PROGRESS_EVERY_S = 0.1


def share_out(
    setup: Setup,
    writer: Writer,
    crew: Crew,
    operator: Operator,
    settled: Callable[[Trial, Attempt], bool],
) -> None:
    """`settled` hears of each attempt, void or not, and says if the study may stop early."""
    run, pending, decided = writer.run(), [], False
    for outcome in run.outcomes():
        for attempt in outcome.attempts:
            decided |= settled(outcome.trial, attempt)
        if not outcome.counted:
            pending.append(outcome.trial)
    if run.stopped_early:
        return
    if pending and not decided:
        decided = _Coordinator(setup, writer, crew, operator, pending, settled).run()
    if decided:
        declare_stop(writer, operator)


class _Coordinator:
    def __init__(
        self,
        setup: Setup,
        writer: Writer,
        crew: Crew,
        operator: Operator,
        pending: list[Trial],
        settled: Callable[[Trial, Attempt], bool],
    ) -> None:
        self._writer, self._operator, self._pending = writer, operator, pending
        self._plan = writer.manifest.plan
        self._scenes = {(scene.task, scene.index): scene for scene in self._plan.scenes}
        self._intake = Intake(writer, pending, settled, operator.notify)
        self._backlog = Backlog(pending, self._intake.in_order)
        self._posts = Posts(crew, assignment(setup, writer).model_dump_json(), self._notify)
        self._servers = Servers(
            {name: len(e.entry.url) if e.entry else 1 for name, e in setup.policies.items()}
        )
        self._surveyed = False
        self._sampled = 0
        """The trial whose scene the servers are warmed up with: the first that can be built."""
        self._unstable: set[tuple[str, int]] = set()
        self._logged: list[tuple[str, Mapping[str, str]]] = []
        self._noted_s: dict[str, float] = {}
        self._began_s = self._shown_s = 0.0

    def run(self) -> bool:
        """Returns whether the study may stop early."""
        try:
            while self._step():
                pass
        finally:
            try:
                self._posts.dismiss()
            finally:
                self._writer.gather(discard=self._intake.decided)
        self._show_progress()
        return self._intake.decided

    def _step(self) -> bool:
        posts = self._posts
        posts.recruit(len(self._pending))
        self._deal()
        if not (posts.busy or (self._backlog and posts.more_may_come())):
            return False
        if heard := posts.hear():
            self._hear(*heard)
        if self._surveyed and time.monotonic() > self._shown_s + _PROGRESS_EVERY_S:
            self._show_progress()
        return not self._intake.decided

    def _deal(self) -> None:
        posts, intake = self._posts, self._intake
        if not self._surveyed:
            # One worker meets every server first, so that no trial starts against a wrong one, and
            # no greeting waits behind a slow first inference.
            if posts.free and not posts.busy:
                names = tuple(sorted({trial.policy for trial in self._pending}))
                self._send(posts.free[0], self._sampled, names)
            return
        workers = posts.busy + len(posts.free)
        before = intake.turn + _AHEAD * workers if intake.in_order else math.inf
        nothing_for: list[set[str]] = []
        # A worker with no task yet goes last, or it could pick one that another has built.
        for post in sorted(posts.free, key=lambda post: post.task is None):
            if (barred := self._servers.barred(post.number, intake.done)) in nothing_for:
                continue
            if (at := self._backlog.take(post.task, barred, before)) is None:
                nothing_for.append(barred)
            else:
                self._send(post, at)

    def _send(self, post: Post, at: int, survey: tuple[str, ...] = ()) -> None:
        trial = self._pending[at]
        job = Job(
            trial=trial,
            scene=self._scenes[trial.task, trial.scene],
            found=self._servers.found.get(trial.policy),
            addresses=() if survey else self._servers.take(trial.policy, post.number),
            survey=survey,
        )
        folder = self._writer.stage(trial)
        if post.worker.remote and not survey:
            manifest = self._writer.manifest_sha256
            staging.hold_place(folder, Opening(trial=trial.id, manifest=manifest, started_at=now()))
        self._posts.send(post, Errand(job, folder, at))

    def _hear(self, post: Post, errand: Errand, reply: Reply) -> None:
        if reply.refusal:
            raise InputError(reply.refusal)
        self._learn(post, reply)
        attempt = staging.closed(errand.folder, reply.lost or "")
        failed = attempt.end == End.RIG_FAULT if attempt else None
        if reply.unstable:
            self._cannot_start(errand.job.trial, str(reply.rig_fault))
        elif reply.rig_fault:
            self._writer.log(RigFaulted(problem=reply.rig_fault))
            self._notify(f"The rig has a fault: {reply.rig_fault}")
            failed = True
        if errand.job.survey:
            self._sampled += bool(reply.lost or reply.rig_fault)
            self._surveyed = self._sampled == errand.at or self._sampled == len(self._pending)
            self._began_s = time.monotonic()
        else:
            self._servers.release(errand.job.trial.policy, post.number)
            if reply.unstable:
                self._intake.close(errand.at, None)
            again = not reply.unstable and (
                bool(reply.away) or self._intake.take(errand.at, attempt)
            )
            self._backlog.finish(errand.at, again)
        self._posts.rest(post, reply, failed)

    def _cannot_start(self, trial: Trial, problem: str) -> None:
        if (trial.task, trial.scene) not in self._unstable:
            self._unstable.add((trial.task, trial.scene))
            declare_unstable(self._writer, self._operator, trial, problem)

    def _learn(self, post: Post, reply: Reply) -> None:
        servers = self._servers
        for note in reply.notes:
            self._notify(note)
        for name in reply.found.keys() - servers.found.keys():
            servers.found[name] = reply.found[name]
            if servers.takes_turns(name):
                self._notify(
                    f"{'A policy' if self._plan.blind else name} has servers that serve one trial "
                    "at a time. List more of them under 'url' to run more of its trials at once."
                )
        for name, said in reply.connected.items():
            if (name, said) not in self._logged:
                self._logged.append((name, said))
                self._writer.log(Connected(policy=name, server=dict(said)))
        for name in reply.away:
            servers.away(name, post.number, self._intake.done)

    def _notify(self, message: str) -> None:
        """Every worker meets the same outage, which is worth one line."""
        if time.monotonic() > self._noted_s.get(message, -math.inf) + connections.AWAY_S:
            self._noted_s[message] = time.monotonic()
            self._operator.notify(message)

    def _show_progress(self) -> None:
        total, self._shown_s = len(self._plan.trials), time.monotonic()
        before = total - len(self._pending)
        self._operator.progress(progress(before, before + self._intake.done, total, self._began_s))

"""The one rollout loop, for every host and every policy."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from robotrial.core.errors import PolicyFailure
from robotrial.core.policy import Needs, Query
from robotrial.protocols.client import Erred
from robotrial.running.hosts.rig import Rig
from robotrial.running.loop.guard import Guard
from robotrial.running.loop.source import ActionSource, Proposal, Waiting
from robotrial.running.policies.matched import MatchedPolicy, make_query
from robotrial.store.attempts.recorder import Action, Recorder
from robotrial.store.records import End
from robotrial.study.plan import PlanSettings, Trial
from robotrial.study.tasks.task import Task
from robotrial_hosts.api import Floats, Judgement, Observation


@dataclass
class Rollout:
    """Its fields from `observation` on say how far it got, also when it ends by raising."""

    rig: Rig
    matched: MatchedPolicy
    guard: Guard
    recorder: Recorder
    plan: PlanSettings | None
    trial: Trial
    task: Task
    instruction: str
    watch: Callable[[int, Observation], bool]
    """Shows the operator a step, and says whether they have stopped the rollout."""
    watched: tuple[str, ...]
    """The cameras wanted at every step, for the video or the operator."""
    observation: Observation
    judgement: Judgement | None
    """The host's, after the rollout's latest step. Steps afterwards leave it as it is."""
    attained: bool = False
    last: Floats | None = None
    """The latest action that was sent."""
    unfinished: bool = False
    """Whether the host is still carrying it out."""
    needs: Needs = field(init=False)
    rows: int = field(init=False)
    """How many rows of a chunk are executed, at most. A feature may lower it."""
    queried: tuple[str, ...] = field(init=False)
    """The cameras wanted before a query."""

    def read_needs(self) -> None:
        """Once the policy has been reset."""
        self.needs = self.matched.policy.needs()
        self.rows = self.needs.rows
        self.queried = tuple(dict.fromkeys((*self.watched, *self.needs.cameras)))

    def run(self, source: ActionSource) -> End:
        task, history = self.task, self.needs.history
        seen = deque([self.observation], maxlen=max(history, default=0) + 1)
        for step in range(task.max_steps):
            proposal = self._next(source, seen, step)
            # Asked after the source, so that a stop during a slow inference lets nothing through.
            if proposal is None or self.watch(step, self.observation):
                return End.STOPPED
            self._step(proposal, self.queried if proposal.looks or history else self.watched)
            seen.append(self.observation)
            self.judgement = self.observation.judgement
            self.attained |= task.attained(self.judgement)
            if self.observation.ended or (self.attained and task.stop_at_success):
                break
        if self.attained:
            return End.SUCCESS
        return End.STEP_LIMIT if step + 1 == task.max_steps else End.EPISODE_END

    def step_afterwards(self, proposal: Proposal) -> None:
        """A step after the rollout's end. It is not the policy's, so no clipping is counted."""
        self._step(proposal, self.watched, afterwards=True)

    def ask(self, seen: Sequence[Observation]) -> tuple[object, float]:
        """The policy's reply, which `guard.admit` must check, and the seconds that it took."""
        with self.errors_counted():
            return self.matched.ask(self.query(seen))

    def query(self, seen: Sequence[Observation]) -> Query:
        return make_query(self.needs, self.instruction, seen[-1], [each.images for each in seen])

    @contextmanager
    def errors_counted(self) -> Iterator[None]:
        """A server's error is its policy's failure, unless it now errs on its warm-up too."""
        try:
            yield
        except Erred as error:
            if stop := self.rig.hold():
                raise stop from None
            if not self.matched.is_up(self.rig.offer()):
                raise
            self.recorder.server_error = True
            raise PolicyFailure(str(error)) from None

    def _next(self, source: ActionSource, seen: deque[Observation], step: int) -> Proposal | None:
        """None if the operator stopped the rollout while it waited."""
        while True:
            with suppress(Waiting):
                return source.next(seen)
            if self.watch(step, self.observation):
                return None
            seen[-1] = self.observation = self.rig.observe(self.queried)

    def _step(self, asked: Proposal, cameras: tuple[str, ...], afterwards: bool = False) -> None:
        """The only way to the arm."""
        sent, clipped = self.guard.limit(asked.raw, self.observation.state, asked.snapped)
        self.last, self.unfinished = sent, True
        self.observation = self.rig.step(sent.copy(), cameras)
        self.unfinished = False
        action = Action(
            asked.raw,
            sent,
            asked.phase,
            clipped and not afterwards,
            asked.latency_s,
            asked.frozen,
            afterwards,
            asked.columns,
        )
        self.recorder.append(action, self.observation)

"""Which trials are still wanted, and which of them a free worker gets next."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Container, Sequence

from robotrial.study.plan import Trial

_CANDIDATES = 64
"""How many trials of each queue are considered in looking for one that is unlike the faults."""

Where = tuple[str, int]
"""A task and a scene."""
Waiting = tuple[int, str, str]
"""A trial's rank, and the keys of its queue."""


class Backlog:
    """Trials are known by their place in `trials`. No step's cost grows with their number."""

    def __init__(self, trials: Sequence[Trial], in_order: bool, by_task: bool = True) -> None:
        """With `by_task` a worker keeps to its task, since building another can take longer than
        a trial. With `in_order`, the earliest trial matters more than an even share of them."""
        self.trials, self._in_order, self._by_task = trials, in_order, by_task
        self._waiting: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        """A queue of ranks for each task and policy."""
        self._running: Counter[str] = Counter()
        self._faults: Counter[object] = Counter()
        """In a row, for each scene, task and policy."""
        for at, trial in enumerate(trials):
            self._waiting[self._task(at)][trial.policy].append(at)

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def where(self, at: int) -> Where:
        trial = self.trials[at]
        return trial.task, trial.scene

    def policies(self) -> list[str]:
        """Those that have trials waiting, by the place of their next."""
        count = len(self.trials)
        queues = (each for task in self._waiting.values() for each in task.items())
        heads = sorted((ranks[0] % count, policy) for policy, ranks in queues)
        return list(dict.fromkeys(policy for _, policy in heads))

    def take(self, task: str | None, barred: Container[str], before: float) -> int | None:
        """For a worker that has built `task`. Policies in `barred` and ranks from `before` wait."""
        first = self._first(task, barred, before) if task in self._waiting else None
        if first is None:
            firsts = filter(None, (self._first(each, barred, before) for each in self._waiting))
            first = min(firsts, key=self._urgency, default=None)
        return self._taken(first)

    def drop(self, unwanted: Container[int]) -> None:
        """Those of them that are waiting are never handed out."""
        for task, queues in list(self._waiting.items()):
            for policy, ranks in list(queues.items()):
                ranks[:] = (rank for rank in ranks if rank % len(self.trials) not in unwanted)
                if not ranks:
                    del queues[policy]
            if not queues:
                del self._waiting[task]

    def take_unlike(
        self, faults: Sequence[int], barred: Container[str], before: float
    ) -> int | None:
        """The trial that is least likely to share whatever made these fail, so that only a host
        that fails there too is taken to be broken."""

        def likeness(waiting: Waiting) -> tuple[int, int]:
            at = waiting[0] % len(self.trials)
            shared = sum(self._faults[cause] for cause in self._causes(at))
            return shared, -min(abs(at - fault) for fault in faults)

        candidates = (
            (rank, task, policy)
            for task, queues in self._waiting.items()
            for policy, ranks in queues.items()
            for rank in ranks[:: -(len(ranks) // _CANDIDATES + 1)]
            if policy not in barred and rank < before
        )
        return self._taken(min(candidates, key=likeness, default=None))

    def note(self, at: int, fault: bool) -> None:
        """Whether the host failed in this trial, or carried it through."""
        for cause in self._causes(at):
            self._faults[cause] = self._faults[cause] + 1 if fault else 0

    def finish(self, at: int, again: bool) -> None:
        """Unless order matters, a trial that runs again goes behind its task's others, so that a
        worker that fails at everything does not use up one trial's tries."""
        self._running[self._task(at)] -= 1
        if again:
            rank = at if self._in_order else at + len(self.trials)
            insort(self._waiting[self._task(at)][self.trials[at].policy], rank)

    def _causes(self, at: int) -> tuple[object, ...]:
        trial = self.trials[at]
        return self.where(at), ("task", trial.task), ("policy", trial.policy)

    def _task(self, at: int) -> str:
        return self.trials[at].task if self._by_task else ""

    def _taken(self, waiting: Waiting | None) -> int | None:
        if waiting is None:
            return None
        rank, task, policy = waiting
        queues = self._waiting[task]
        queues[policy].remove(rank)
        if not queues[policy]:
            del queues[policy]
        if not queues:
            del self._waiting[task]
        self._running[task] += 1
        return rank % len(self.trials)

    def _first(self, task: str, barred: Container[str], before: float) -> Waiting | None:
        heads = ((ranks[0], task, policy) for policy, ranks in self._waiting[task].items())
        return min((h for h in heads if h[0] < before and h[2] not in barred), default=None)

    def _urgency(self, first: Waiting) -> tuple[float, int]:
        """Workers go where most is left for each of them."""
        rank, task, _ = first
        left = sum(map(len, self._waiting[task].values()))
        return 0 if self._in_order else -left / (self._running[task] + 1), rank

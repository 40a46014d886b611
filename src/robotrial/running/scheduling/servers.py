"""What the scheduler knows of the policies' servers, and which each worker is to use."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping

from robotrial.running.policies import connections
from robotrial.running.policies.addresses import Found
from robotrial.running.policies.matched import MatchedPolicy

Bar = tuple[float, int]
"""Until when, and how many trials were done when it was set."""


class Servers:
    """Workers are known by their numbers."""

    def __init__(self, policies: Mapping[str, MatchedPolicy], at_once: int | None = None) -> None:
        self._started = {name for name, each in policies.items() if each.started}
        self.at_once = at_once if at_once and at_once < len(self._started) else None
        """How many policies with started servers may run at a time, if not all."""
        self.found: dict[str, Found] = {}
        """Only of workers in other processes. A single one chooses its addresses itself."""
        self._counts = {n: len(each.entry.url) if each.entry else 1 for n, each in policies.items()}
        self._running: Counter[str] = Counter()
        self._taken: dict[str, dict[int, int]] = defaultdict(dict)
        """The address that a worker has to itself."""
        self._last: dict[tuple[str, int], int] = {}
        self._bars: dict[int | None, dict[str, Bar]] = defaultdict(dict)
        """By worker, or under None for all."""

    def takes_turns(self, policy: str) -> bool:
        """Whether each of its servers has one memory for all clients, and so serves one trial."""
        said = self.found[policy].said if policy in self.found else {}
        # One that asks for a session id keeps a history, and may drop it when another id comes.
        return said.get("clients") == "one" or said.get("needs_session_id") == "True"

    def barred(self, worker: int, done: int, waiting: Callable[[], Iterable[str]]) -> set[str]:
        """A bar lifts only while other trials get done, so that a study with none left ends.
        `waiting` gives the policies that have trials to run, the soonest first."""
        now_s = time.monotonic()
        bars = (*self._bars[None].items(), *self._bars[worker].items())
        away = {name for name, (until_s, then) in bars if now_s < until_s or done == then}
        if self.at_once:
            away |= self._unloaded((name for name in waiting() if name not in away), self.at_once)
        return away | {name for name, count in self._running.items() if count >= self._room(name)}

    def take(self, policy: str, worker: int) -> tuple[int, ...]:
        """The addresses for this worker's next trial, in the order to try them."""
        self._running[policy] += 1
        if (found := self.found.get(policy)) is None:
            return ()
        start = worker % len(found.live)
        live = (*found.live[start:], *found.live[:start])
        if not self.takes_turns(policy):
            return (*live, *sorted(set(range(self._counts[policy])) - set(live)))
        taken = self._taken[policy]
        wanted = (self._last.get((policy, worker)), *live)
        free = next(at for at in wanted if at in live and at not in taken.values())
        taken[worker] = self._last[policy, worker] = free
        return (free,)

    def release(self, policy: str, worker: int) -> None:
        self._running[policy] -= 1
        self._taken[policy].pop(worker, None)

    def away(self, policy: str, worker: int, done: int) -> None:
        found, own = self.found.get(policy), self._last.get((policy, worker))
        if found and own in found.live and len(found.live) > 1:
            live = tuple(at for at in found.live if at != own)
            self.found[policy] = found.model_copy(update={"live": live})
            return
        # Of a server that many can use, it may be only this worker's way there that is cut.
        whom = None if found is None or self.takes_turns(policy) else worker
        self._bars[whom][policy] = time.monotonic() + connections.AWAY_S, done

    def _unloaded(self, waiting: Iterable[str], at_once: int) -> set[str]:
        """A policy keeps its room until its attempts have ended and another's turn has come."""
        due = [name for name in waiting if name in self._started][:at_once]
        running = {name for name in self._started if self._running[name]}
        entering = [name for name in due if name not in running][: max(at_once - len(running), 0)]
        return self._started - running.intersection(due) - set(entering)

    def _room(self, policy: str) -> float:
        if policy not in self.found:
            return 1  # Its slow first inference is for one worker to wait out.
        return len(self.found[policy].live) if self.takes_turns(policy) else float("inf")

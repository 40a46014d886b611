"""Getting each policy's server ready, and getting it back after an outage."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress

from robotrial.core.errors import InputError, Outage, PolicyFailure
from robotrial.protocols.client import Client, Silent
from robotrial.running.loop.guard import Guard
from robotrial.running.operator import Operator
from robotrial.running.policies.matched import MatchedPolicy, make_query
from robotrial_hosts.api import Observation, Offer

FIRST_WAITS_S = (0.0, 1.0)
RETURN_WAITS_S = (0.0, 1.0, 2.0, 4.0)
"""Before each try to reach a server: one that has never answered, and one that has."""
AWAY_S = 60.0
"""How long a server that stayed away is left alone, before one more try."""
MOST_OUTAGES = 6
"""In a row. A server that connects but never lasts a rollout then counts as away."""

BLINDED = (
    "A policy's server is away. Ask someone else to look, with `robotrial check --no-robot`: "
    "knowing which server it is would tell you whose turn it is."
)


def make_ready(
    matched: MatchedPolicy,
    offer: Offer,
    instruction: str,
    sample: Observation,
    notify: Callable[[str], None] | None = None,
) -> dict[str, str]:
    """Connects and warms up, and returns what the server says of itself."""
    client = matched.policy if isinstance(matched.policy, Client) else None
    if client and notify:
        client.notify = notify
    matched.await_idle()
    try:
        said = {str(key): str(value) for key, value in dict(matched.policy.connect()).items()}
        needs = matched.policy.needs()
        guard = Guard(offer.guarded(matched.meaning(offer)), needs)
        if client:
            client.check_meaning(matched.meaning(offer))
        # Bad actions are for the trials to count.
        with suppress(PolicyFailure):
            reply = matched.policy.warm_up(make_query(needs, instruction, sample, [sample.images]))
            if why := guard.misread(guard.admit(reply), sample.state):
                raise InputError(f"{matched.name} may not drive the arm: {why}")
    except (InputError, Outage):
        raise
    except Exception as error:
        raise Outage(f"connecting raised {type(error).__name__}: {error}") from error
    declared = matched.planned.checkpoint
    if declared and said.get("checkpoint", declared) != declared:
        raise InputError(
            f"{matched.name} is declared as checkpoint {declared!r}, "
            f"but its server says {said['checkpoint']!r}; correct one of them"
        )
    return said


class Connections:
    def __init__(
        self,
        connect: Callable[[MatchedPolicy], Mapping[str, str]],
        connected: Callable[[str, Mapping[str, str]], None],
        operator: Operator,
        blind: bool,
    ) -> None:
        self.under_way = False
        self._connect = connect
        self._connected = connected
        self._operator = operator
        self._blind = blind
        self._ready: set[str] = set()
        self._said: dict[str, Mapping[str, str]] = {}
        self._away_until_s: dict[str, float] = {}
        self._outages: Counter[str] = Counter()

    def ready(self, matched: MatchedPolicy) -> bool:
        """Tries a bounded number of times, and then for as long as the operator wishes."""
        name = matched.name
        if name in self._ready:
            return True
        if name in self._away_until_s:
            return time.monotonic() > self._away_until_s[name] and self._try_again(matched)
        while True:
            if self._outages[name] >= MOST_OUTAGES:
                problem = self._words(matched, f"{MOST_OUTAGES} outages in a row")
            else:
                waits_s = RETURN_WAITS_S if name in self._said else FIRST_WAITS_S
                problem = self._reach(matched, waits_s)
            if not problem:
                return True
            if not self._operator.retry(problem):
                self.mention(matched, "its trials stay pending")
                self._away_until_s[name] = time.monotonic() + AWAY_S
                return False
            self._outages[name] = 0

    def lost(self, matched: MatchedPolicy) -> None:
        self._ready.discard(matched.name)
        self._outages[matched.name] += 1

    def forget(self, matched: MatchedPolicy) -> None:
        """Its server has loaded it afresh."""
        self._ready.discard(matched.name)

    def moved(self, matched: MatchedPolicy) -> None:
        """It is to use another server, of which nothing is known yet."""
        self._ready.discard(matched.name)
        self._away_until_s.pop(matched.name, None)
        self._outages[matched.name] = 0

    def mention(self, matched: MatchedPolicy, problem: str) -> None:
        self._operator.notify(self._words(matched, problem))

    def lasted(self, matched: MatchedPolicy) -> None:
        self._outages[matched.name] = 0

    def _try_again(self, matched: MatchedPolicy) -> bool:
        began_s = time.monotonic()
        if self._reach(matched, (0.0,), quiet=True):
            # A server that hangs must not take up most of the study's time.
            spent_s = time.monotonic() - began_s
            self._away_until_s[matched.name] = time.monotonic() + max(AWAY_S, 10 * spent_s)
            return False
        del self._away_until_s[matched.name]
        return True

    def _reach(
        self, matched: MatchedPolicy, waits_s: tuple[float, ...], quiet: bool = False
    ) -> str:
        """What went wrong, or nothing."""
        problem = ""
        for wait_s in waits_s:
            time.sleep(wait_s)
            try:
                said = self._connect(matched)
            except (InputError, Outage) as error:
                # Once the study is under way, the wrong server is as good as none.
                if isinstance(error, InputError) and not self.under_way:
                    raise
                earlier, problem = problem, self._words(matched, str(error))
                if problem != earlier and not quiet:
                    self._operator.notify(problem)
                if isinstance(error, Silent):
                    break
                continue
            if self._said.get(matched.name) != said:
                self._connected(matched.name, said)
            self._said[matched.name] = said
            self._ready.add(matched.name)
            return ""
        return problem

    def _words(self, matched: MatchedPolicy, problem: str) -> str:
        # Even a port or a protocol's wording would tell the operator whose turn it is.
        return BLINDED if self._blind else f"{matched.name}: {problem}"

"""Policies that have one address: whether one model answers them all, or it was swapped."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import combinations
from urllib.parse import urlsplit

from robotrial.running.policies.building import kind_of
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.store.greetings import Greeting, greetings
from robotrial.store.run import Run

_AT_ONCE = (
    "Two policies have one url and run at the same time, so one model answers both. They differ "
    "only in what they send it and how they use its replies."
)
_UNSWAPPED = (
    "Two policies had one url at different times, and nothing that its server said shows that "
    "the model was changed in between. If it was not, one model answered both."
)


def at_once(policies: Iterable[MatchedPolicy], pending: Collection[str]) -> list[str]:
    """A caution, which names no policy as the study may be blinded."""
    together = any(a in pending and b in pending for a, b in _pairs(policies))
    return [_AT_ONCE] if together else []


def in_turn(policies: Iterable[MatchedPolicy], pending: Collection[str], run: Run) -> list[str]:
    """A caution once those that were `pending` have run, if another had their address before."""
    pairs = [(a, b) for a, b in _pairs(policies) if (a in pending) != (b in pending)]
    met = greetings(run) if pairs else {}
    return [_UNSWAPPED] if any(_alike(met[a], met[b]) for a, b in pairs) else []


def _alike(one: Greeting, other: Greeting) -> bool:
    if one.said is None or other.said is None:
        return False
    first, second = (each.heeded((each.said or {}) | each.fingerprints) for each in (one, other))
    return first == second


def _pairs(policies: Iterable[MatchedPolicy]) -> set[tuple[str, str]]:
    names = defaultdict(set)
    for matched in policies:
        for url in map(urlsplit, kind_of(matched.planned).urls(matched)):
            machine = "127.0.0.1" if url.hostname in ("localhost", "::1") else url.hostname
            names[machine, url.port, url.path.rstrip("/"), url.query].add(matched.name)
    return {pair for sharing in names.values() for pair in combinations(sorted(sharing), 2)}

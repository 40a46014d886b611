"""The several servers of one policy: whether they are one model, and which of them is in use."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.pool import ThreadPool

from robotrial.core.errors import InputError, Outage
from robotrial.documents.model import Frozen
from robotrial.protocols.client import Client
from robotrial.protocols.description import difference
from robotrial.running.machine import Machine
from robotrial.running.policies.building import Recipe
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.store.greetings import Greeting

Ready = Callable[[MatchedPolicy], dict[str, str]]
"""Connects and warms up, and returns what the server says of itself."""

_AT_ONCE = 32


class Found(Frozen):
    """What the first look at a policy's addresses showed."""

    said: dict[str, str]
    live: tuple[int, ...]
    """The places in `url` of those that answered."""


class Addresses:
    def __init__(self, policies: Sequence[MatchedPolicy], met: Greeting) -> None:
        """`met` is what the server said in the run's earlier invocations."""
        self.policies, self._met = policies, met
        self.found: Found | None = None
        self._order = deque(range(len(policies)))
        self._adopted = False
        for matched in policies:
            if isinstance(matched.policy, Client):
                matched.policy.heeded = met.heeded

    @property
    def current(self) -> MatchedPolicy:
        return self.policies[self._order[0]]

    def adopt(self, found: Found, order: Sequence[int]) -> bool:
        """Takes another process's word for what is there, and keeps to the addresses in `order`.
        Returns whether that is a move to another server."""
        self.found = found
        if set(order) == set(self._order) and self._adopted:
            return False
        before, self._order, self._adopted = self._order[0], deque(order), True
        return before != order[0]

    def move_on(self) -> None:
        self._order.rotate(-1)

    def connect(self, ready: Ready, notify: Callable[[str], None]) -> dict[str, str]:
        """Makes `current` a server that answers. The first time, all are reached and compared."""
        ready = partial(self._unreplaced, ready)
        if self.found is None:
            return self._survey(ready, notify)
        compared = self._adopted or len(self.policies) > 1
        for _ in range(len(self._order)):
            try:
                said = ready(self.current)
                if compared and (unlike := self._difference(self.found.said, said)):
                    raise InputError(f"a server is not the model that the others are: {unlike}")
                return said
            except (InputError, Outage) as error:
                problem = error
                self.move_on()
        raise problem

    def _unreplaced(self, ready: Ready, matched: MatchedPolicy) -> dict[str, str]:
        said = ready(matched)
        first = Greeting(policy=matched.name, said=self.found.said if self.found else None)
        for before in (self._met, first.model_copy(update={"may_change": self._met.may_change})):
            if change := before.change(said):
                raise InputError(
                    f"the server of {matched.name} holds another model than earlier in this run: "
                    f"{change[1]}. Serve the earlier one, or add this one as another policy. If "
                    f"the model is the same, add 'may_change: [server.{change[0]}]' to the study"
                )
        return said

    def _difference(self, one: Mapping[str, str], other: Mapping[str, str]) -> str | None:
        return difference(self._met.heeded(one), self._met.heeded(other))

    def _survey(self, ready: Ready, notify: Callable[[str], None]) -> dict[str, str]:
        def ask(matched: MatchedPolicy) -> dict[str, str] | Outage:
            try:
                return ready(matched)
            except Outage as error:
                return error

        if len(self.policies) == 1:
            answers = [ask(self.current)]
        else:
            # A first inference can take minutes. Unlike an executor's, these threads let Ctrl-C by.
            with ThreadPool(min(len(self.policies), _AT_ONCE)) as pool:
                answers = pool.map(ask, self.policies, 1)
        live = {at: said for at, said in enumerate(answers) if not isinstance(said, Outage)}
        outages = [answer for answer in answers if isinstance(answer, Outage)]
        if not live:
            raise outages[0]
        first = min(live)
        for at, said in live.items():
            if unlike := self._difference(live[first], said):
                raise InputError(
                    f"addresses {first + 1} and {at + 1} of {self.current.name} are not one model: "
                    f"{unlike}. Start both alike, or make them two policies"
                )
        for outage in outages:
            notify(f"{outage}. Its other addresses stand in")
        self.found = Found(said=live[first], live=tuple(live))
        self._order.rotate(-self._order.index(first))
        return live[first]


@contextmanager
def addresses_of(
    machine: Machine, policies: Iterable[MatchedPolicy], met: Mapping[str, Greeting]
) -> Iterator[dict[str, Addresses]]:
    """Each policy has its first address, and is built again for every further one."""
    with ExitStack() as stack:
        everyone = {}
        for matched in policies:
            each = [matched]
            if matched.entry and (further := matched.entry.url[1:]):
                recipe = Recipe.of(matched)
                for url in further:
                    each.append(recipe.build(machine, matched.name, url))
                    stack.callback(each[-1].close)
            unmet = Greeting(policy=matched.name, may_change=machine.may_change)
            everyone[matched.name] = Addresses(each, met.get(matched.name, unmet))
        yield everyone

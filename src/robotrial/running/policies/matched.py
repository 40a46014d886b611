"""A policy as the loop meets it: matched to the host, timed, and blamed for its errors."""

import hashlib
import inspect
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from robotrial.core.errors import Finished, InputError, Outage, PolicyFailure, Stopped
from robotrial.core.policy import Briefing, ManagedPolicy, Needs, Policy, Query
from robotrial.store.records import PolicyFacts
from robotrial.study.plan import PlannedPolicy
from robotrial.study.settings import PolicyEntry
from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Floats, Image, Observation, Offer, Scene

_NOT_A_USERS = {"robotrial", *sys.stdlib_module_names}


class Hung(KeyboardInterrupt):
    """Ctrl-C, which is all that ends a Python policy's query once it has missed its deadline."""


@dataclass(frozen=True)
class MatchedPolicy:
    name: str
    policy: Policy
    planned: PlannedPolicy
    timeout_s: float
    entry: PolicyEntry | None = None
    """What it was built from, unless it was given as an object."""
    started: bool = False
    """Whether it is robotrial that starts its server."""
    _asking: threading.Lock = field(default_factory=threading.Lock, compare=False, repr=False)

    @property
    def managed(self) -> ManagedPolicy | None:
        return self.policy if isinstance(self.policy, ManagedPolicy) else None

    def meaning(self, offer: Offer) -> ActionMeaning:
        """The meaning that its actions get on this host. Any mismatch is refused."""
        if self.managed:
            self.managed.fit(offer)
        needs = self.policy.needs()
        for kind, needed, offered in (
            ("camera", needs.cameras, offer.cameras),
            ("state field", needs.state, offer.state),
        ):
            if missing := [name for name in needed if name not in offered]:
                raise self._mismatch(f"the {kind} {missing[0]!r}", ", ".join(offered))
        if needs.privileged and not offer.world:
            raise self._mismatch("the true poses of objects", "")
        if needs.rows < 1 or min(needs.history, default=1) < 0:
            raise InputError(f"{self.name} needs 'rows' above 0 and no negative 'history'")
        meaning = self._chosen(needs, offer.actions)
        if needs.gripper != "as_is" and meaning.gripper_open is None:
            raise self._mismatch(f"a gripper for 'gripper: {needs.gripper}'", str(meaning))
        return meaning

    def _chosen(self, needs: Needs, offered: Sequence[ActionMeaning]) -> ActionMeaning:
        listed = "; ".join(map(str, offered))
        for own in offered if needs.actions is None else needs.actions:
            fitting = offered if needs.actions is None else list(filter(own.fits, offered))
            # A server is not told which it got, and velocities read as positions would be a lunge.
            if fitting[1:] and self.managed and not self.managed.reads_briefing:
                raise InputError(
                    f"{self.name} must say which of the host's actions it gives: {listed}"
                )
            if fitting:
                return fitting[0]
        raise self._mismatch(f"actions in {' or '.join(map(str, needs.actions or ()))}", listed)

    def facts(self) -> PolicyFacts:
        policy = self.policy
        if self.managed:
            rows, own = self.managed.rows_at_most(), self.managed.own_class()
            return PolicyFacts(rows=rows, source_sha256=_source_sha256(own))
        # A user's own `connect` may change what the policy needs.
        known = type(policy).connect is Policy.connect
        return PolicyFacts(
            rows=policy.needs().rows if known else None, source_sha256=_source_sha256(type(policy))
        )

    def brief(self, meaning: ActionMeaning, seed: int, scene: Scene) -> None:
        self.await_idle()
        if self.managed:
            self.managed.begin_attempt()
        with blamed():
            self.policy.reset(Briefing(meaning, seed, scene if self.planned.privileged else None))

    def await_idle(self) -> None:
        """A query that ran beside the loop may outlast its attempt, and must not touch the next."""
        if not self._asking.acquire(timeout=min(self.timeout_s, threading.TIMEOUT_MAX)):
            raise Outage("it is still working on a query of an earlier attempt")
        self._asking.release()

    def close(self) -> None:
        """Not under a query that is still running, unless that hangs."""
        try:
            with suppress(Outage):
                self.await_idle()
        finally:
            self.policy.close()

    def rest(self) -> None:
        """After an attempt."""
        if self.managed:
            self.managed.end_attempt()

    def is_up(self, offer: Offer) -> bool:
        return self.managed is not None and self.managed.is_up(self.meaning(offer))

    def ask(self, query: Query) -> tuple[object, float]:
        """Its reply and the seconds that it took. A late reply is never returned."""
        began_s = time.perf_counter()
        try:
            with self._asking, blamed():
                reply = self.policy.act(query)
        except KeyboardInterrupt:
            if time.perf_counter() - began_s > self.timeout_s:
                raise Hung(f"no reply had come, and timeout_s is {self.timeout_s:g}") from None
            raise
        latency_s = time.perf_counter() - began_s
        if latency_s > self.timeout_s:
            raise Outage(f"the reply took {latency_s:.1f} s, and timeout_s is {self.timeout_s:g}")
        return reply, latency_s

    def _mismatch(self, needed: str, offered: str) -> InputError:
        return InputError(
            f"{self.name} needs {needed}, but the host offers {offered or 'none'}; "
            "choose a preset or built-in that suits this host"
        )


def make_query(
    needs: Needs, instruction: str, now: Observation, past: Sequence[Mapping[str, Image]]
) -> Query:
    """`past` ends with the present images. A policy gets nothing through which it could alter
    the state that the guard measures against, or the frames that are waiting for the encoder."""

    def seen(images: Mapping[str, Image]) -> dict[str, Image]:
        views = {camera: images[camera].view() for camera in needs.cameras}
        for view in views.values():
            view.flags.writeable = False
        return views

    def copied(arrays: Mapping[str, Floats]) -> dict[str, Floats]:
        return {name: array.copy() for name, array in arrays.items()}

    return Query(
        instruction,
        seen(now.images),
        copied(now.state),
        {back: seen(past[max(len(past) - 1 - back, 0)]) for back in needs.history},
        copied(now.world) if needs.privileged else {},
    )


def _source_sha256(kind: type) -> str | None:
    """Of the classes and not their files, which may also hold the script that runs the study."""
    own = [each for each in kind.__mro__ if each.__module__.partition(".")[0] not in _NOT_A_USERS]
    try:
        texts = [inspect.getsource(each) for each in own]
    except (OSError, TypeError):
        return None  # As for a class that was typed at a prompt.
    return hashlib.sha256("".join(texts).encode()).hexdigest() if texts else None


@contextmanager
def blamed() -> Iterator[None]:
    """Whatever goes wrong inside a policy is that policy's failure, unless it is an outage."""
    try:
        yield
    except (Outage, PolicyFailure, Stopped, Finished, KeyboardInterrupt):
        raise
    except BaseException as error:  # A Rust library's panic and asyncio's cancelling are no less.
        raise PolicyFailure(f"it raised {type(error).__name__}: {error}") from error

"""A worker's own process: it answers jobs, and says meanwhile that it is alive."""

import faulthandler
import json
import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from robotrial.core.errors import InputError
from robotrial.documents.document import Document
from robotrial.running.machine import Machine
from robotrial.running.operator import Nobody, Placing
from robotrial.running.policies.addresses import Addresses, addresses_of
from robotrial.running.policies.building import kind_of
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.running.scheduling.serving import served
from robotrial.running.scheduling.worker import Job, Reply, Worker
from robotrial.running.setup import Setup, set_up_for, software
from robotrial.running.workers.assignment import Assignment
from robotrial.store.attempts.recorder import Recorder
from robotrial.study.amend import differences
from robotrial_hosts.api import Observation

_PROMISE_EVERY_S = 0.5


class _Pulse(Nobody):
    """Says by when the worker will next be heard from, and keeps its notes for the reply."""

    def __init__(self, link: Connection) -> None:
        self.notes: list[str] = []
        self.step_s = 0.0
        self._link = link
        self._sending = threading.Lock()
        """A policy's addresses are reached on several threads."""
        self._promised_s = 0.0

    def promise(self, within_s: float) -> None:
        self._promised_s = time.monotonic()
        with self._sending:
            self._link.send_bytes(json.dumps(within_s).encode())

    def notify(self, message: str) -> None:
        self.notes.append(message)

    def place(self, placing: Placing, look: Callable[[], Observation]) -> None:
        self.promise(self.step_s)

    def watch(self, step: int, observation: Observation) -> bool:
        if time.monotonic() > self._promised_s + _PROMISE_EVERY_S:
            self.promise(self.step_s)
        return False


class _Worker(Worker):
    def __init__(
        self, given: Assignment, setup: Setup, addresses: Mapping[str, Addresses], pulse: _Pulse
    ) -> None:
        self._given, self._pulse, self._servers = given, pulse, setup.servers
        self._connected: dict[str, dict[str, str]] = {}
        super().__init__(
            setup.runner(pulse, False, given.plan),
            addresses,
            given.plan.tasks,
            given.spares,
            given.plan.blind,
            lambda name, said: self._connected.update({name: dict(said)}),
        )

    def answer(self, job: Job, folder: Path) -> Reply:
        """An attempt, if there was one, is left in `folder`."""
        if within_s := self._servers.longest_s:
            self._pulse.promise(self._given.reset_s + within_s)
        return served(self._servers, partial(self._answer, folder), self.blind, job)[0]

    def _answer(self, folder: Path, job: Job) -> tuple[Reply, None]:
        given, trial = self._given, job.trial
        self._pulse.notes.clear()
        self._connected.clear()
        reply, _ = self.work(
            job,
            Placing("", given.plan.tasks[trial.task], job.scene, trial.instruction),
            Recorder(folder, given.host_facts, given.video, given.manifest, staged=True),
        )
        found = {name: each for name in self._connected if (each := self.addresses[name].found)}
        learnt = {
            "notes": tuple(self._pulse.notes),
            "found": found,
            "connected": {**self._connected},
        }
        return reply.model_copy(update=learnt), None

    def _about_to_build(self) -> None:
        self._pulse.promise(self._given.reset_s)

    def _about_to_connect(self, matched: MatchedPolicy) -> None:
        assert matched.entry
        longest_s = kind_of(matched.planned).connecting_s(matched.entry)
        self._pulse.promise(self._given.reset_s + longest_s)

    def _about_to_attempt(self, matched: MatchedPolicy) -> None:
        assert matched.entry
        self._pulse.step_s = self._given.step_s + kind_of(matched.planned).step_s(matched.entry)
        self._about_to_build()


@contextmanager
def _opened(given: Assignment, pulse: _Pulse) -> Iterator[_Worker]:
    _refuse_unlike(given.software, software(), "software")
    document = Document(given.source, given.folder, {})
    machine = Machine(document, given.host, given.video, servers_at_once=given.servers_at_once)
    policies = {name: recipe.build(machine, name) for name, recipe in given.recipes.items()}
    with (
        set_up_for(given.plan, machine, policies) as setup,
        addresses_of(machine, policies.values(), given.met) as addresses,
    ):
        _refuse_unlike(given.plugins, setup.plugin_versions(), "software")
        host = setup.host_facts().as_stored_by(given.host_facts)
        _refuse_unlike(given.host_facts.model_dump(), host.model_dump(), "host")
        for name, facts in setup.policy_facts().items():
            _refuse_unlike(given.policy_facts[name].model_dump(), facts.model_dump(), name)
        yield _Worker(given, setup, addresses, pulse)


def _refuse_unlike(ours: Mapping[str, Any], theirs: Mapping[str, Any], what: str) -> None:
    if found := list(differences(ours, theirs, what)):
        raise InputError(
            f"it differs from the machine that runs the study ({'; '.join(found)}). "
            "Give both the same software"
        )


def main(descriptor: int) -> None:
    """Ends on SIGTERM, once the attempt in hand is on the disk, and at once if left alone."""
    os.set_inheritable(descriptor, False)
    link = Connection(descriptor)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(link, inbox), daemon=True).start()
    faulthandler.enable()
    with suppress(KeyboardInterrupt, ConnectionError), ExitStack() as stack:
        signal.signal(signal.SIGTERM, _interrupt_once)
        try:
            given = Assignment.model_validate_json(inbox.get())
            worker, reply = stack.enter_context(_opened(given, _Pulse(link))), Reply()
            while True:
                link.send_bytes(reply.model_dump_json().encode())
                job, folder = Job.model_validate_json(inbox.get()), os.fsdecode(inbox.get())
                reply = worker.answer(job, Path(folder))
        except InputError as error:
            reply = Reply(refusal=str(error))
        except Exception as error:
            reply = Reply(lost=f"it raised {type(error).__name__}: {error}")
        link.send_bytes(reply.model_dump_json().encode())


def _interrupt_once(*_: object) -> None:
    # Not SIG_IGN, which a host's own process would inherit.
    signal.signal(signal.SIGTERM, lambda *_: None)
    raise KeyboardInterrupt


def _listen(link: Connection, inbox: queue.SimpleQueue[bytes]) -> None:
    with suppress(EOFError, OSError):
        while True:
            inbox.put(link.recv_bytes())
    # The coordinator is gone. A host in its own Python then loses its pulse, and ends too.
    os.killpg(0, signal.SIGKILL)

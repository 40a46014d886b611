"""A worker's own process: one host, the study's policies, and one attempt at a time."""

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

from robotrial.core.errors import Diverged, HostError, InputError
from robotrial.documents.document import Document
from robotrial.running.hosts.rig import Rig
from robotrial.running.loop.attempt import Runner
from robotrial.running.machine import Machine
from robotrial.running.operator import Placing
from robotrial.running.policies.addresses import Addresses, addresses_of
from robotrial.running.policies.connections import Connections, make_ready
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.running.policies.warm_up import Sample, Samples
from robotrial.running.setup import Setup, set_up_with, software
from robotrial.running.unattended import Nobody
from robotrial.running.workers.messages import Assignment, Job, Reply
from robotrial.store.attempts.recorder import Recorder
from robotrial.store.records import End
from robotrial.study.amend import differences
from robotrial.study.settings import StudyFile
from robotrial.study.study import HostEntry, Study
from robotrial_hosts.api import Observation

_PROMISE_EVERY_S = 0.5


class _Pulse(Nobody):
    """Says by when the worker will next be heard from, and keeps its notes for the reply."""

    def __init__(self, link: Connection) -> None:
        self.notes: list[str] = []
        self.step_s = 0.0
        self._link = link
        self._promised_s = 0.0

    def promise(self, within_s: float) -> None:
        self._promised_s = time.monotonic()
        self._link.send_bytes(json.dumps(within_s).encode())

    def notify(self, message: str) -> None:
        self.notes.append(message)

    def place(self, placing: Placing, look: Callable[[], Observation]) -> None:
        self.promise(self.step_s)

    def watch(self, step: int, observation: Observation) -> bool:
        if time.monotonic() > self._promised_s + _PROMISE_EVERY_S:
            self.promise(self.step_s)
        return False


class _Worker:
    def __init__(
        self, given: Assignment, setup: Setup, addresses: Mapping[str, Addresses], pulse: _Pulse
    ) -> None:
        self._given, self._addresses, self._pulse = given, addresses, pulse
        self._runner = Runner(Rig(setup.host, pulse), pulse, False, given.retention)
        self._samples: Samples | None = None
        self._connected: dict[str, dict[str, str]] = {}
        self._connections = Connections(
            self._connect,
            lambda name, said: self._connected.update({name: dict(said)}),
            pulse,
            given.blind,
        )

    def work(self, job: Job, folder: Path) -> Reply:
        self._pulse.notes.clear()
        self._connected.clear()
        away, fault = [], None
        try:
            away = self._get_ready(job)
            if not (job.survey or away):
                self._attempt(job, folder)
        except HostError as error:
            self._runner.rig.hold()
            fault = error
        return Reply(
            notes=tuple(self._pulse.notes),
            found={n: found for n in self._connected if (found := self._addresses[n].found)},
            connected=self._connected,
            away=tuple(away),
            rig_fault=None if fault is None else str(fault) or "no reason is given",
            unstable=isinstance(fault, Diverged),
        )

    def _get_ready(self, job: Job) -> list[str]:
        """Returns the policies that are away."""
        trial, rig = job.trial, self._runner.rig
        addresses = self._addresses[trial.policy]
        if self._samples is None:
            building = partial(self._pulse.promise, self._given.reset_s)
            building()
            scene = job.scene.for_host(self._given.tasks[trial.task])
            meaning = addresses.current.meaning(rig.offer())
            sample, tasks = (trial.instruction, rig.first_look(scene, meaning)), self._given.tasks
            others = [(words, at.for_host(tasks[at.task])) for words, at in self._given.spares]
            self._samples = Samples(rig, sample, others, building)
        if job.found and addresses.adopt(job.found, job.addresses):
            self._connections.moved(addresses.current)
        self._connections.under_way = not job.survey
        return [
            name
            for name in job.survey or (trial.policy,)
            if not self._connections.ready(self._addresses[name].current)
        ]

    def _connect(self, matched: MatchedPolicy) -> dict[str, str]:
        def ready(sample: Sample, there: MatchedPolicy) -> dict[str, str]:
            assert there.entry
            longest_s = max(there.entry.warm_up_s, there.entry.reply_timeout_s)
            with promising:
                self._pulse.promise(self._given.reset_s + 2 * longest_s)
            return make_ready(there, self._runner.rig.offer(), *sample)

        assert self._samples
        promising, mention = threading.Lock(), partial(self._connections.mention, matched)
        connect = self._addresses[matched.name].connect
        return self._samples.first_answered(
            matched, lambda sample: connect(partial(ready, sample), mention)
        )

    def _attempt(self, job: Job, folder: Path) -> None:
        given, trial = self._given, job.trial
        addresses = self._addresses[trial.policy]
        matched = addresses.current
        assert matched.entry
        # A server may be asked twice between two steps: to act, and to reset or if it is up.
        self._pulse.step_s = given.step_s + 2 * matched.entry.timeout_s
        if matched.checkpoint:
            self._pulse.step_s += matched.entry.warm_up_s  # Its reset may have to load it.
        self._pulse.promise(given.reset_s)
        task = given.tasks[trial.task]
        placing = Placing("", task, job.scene, trial.instruction, None, None, None, None)
        recorder = Recorder(folder, given.host_facts, given.video, given.manifest, staged=True)
        if self._runner.attempt(trial, matched, placing, recorder).end == End.OUTAGE:
            self._connections.lost(matched)
            addresses.move_on()
        else:
            self._connections.lasted(matched)


@contextmanager
def _opened(given: Assignment, pulse: _Pulse) -> Iterator[_Worker]:
    _refuse_unlike(given.software, software(), "software")
    file = StudyFile(host={}, tasks=tuple(given.tasks), retention=given.retention)
    document = Document(given.source, Path(given.folder), {})
    study = Study(document, file, "", HostEntry(given.host, given.target, given.python))
    machine = Machine.of(study)
    policies = {name: each.recipe.build(machine, name) for name, each in given.policies.items()}
    with (
        set_up_with(study, policies, given.tasks) as setup,
        addresses_of(machine, policies.values(), given.met) as addresses,
    ):
        host = setup.host_facts().as_stored_by(given.host_facts)
        _refuse_unlike(given.host_facts.model_dump(), host.model_dump(), "host")
        for name, facts in setup.policy_facts().items():
            _refuse_unlike(given.policies[name].facts.model_dump(), facts.model_dump(), name)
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
                reply = worker.work(job, Path(folder))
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

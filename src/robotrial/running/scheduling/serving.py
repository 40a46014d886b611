"""Carrying a job out while its started server is up, in whichever process has started that."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

from robotrial.core.errors import InputError
from robotrial.running.policies.connections import BLINDED
from robotrial.running.policies.started import StartedServers
from robotrial.running.scheduling.worker import Job, Reply

T = TypeVar("T")
Work = Callable[[Job], tuple[Reply, T | None]]


def served(
    servers: StartedServers,
    work: Work[T],
    blind: bool,
    job: Job,
    retry: Callable[[str], bool] = lambda problem: False,
) -> tuple[Reply, T | None]:
    """`retry` is asked about a server that does not start again."""
    if job.survey:
        return _survey(servers, work, job), None
    name = job.trial.policy
    with ExitStack() as stack:
        while True:
            try:
                load = stack.enter_context(servers.serving(name))
                break
            except InputError as error:
                problem = BLINDED if blind else f"{name}: {error}"
                if not retry(problem):
                    return Reply(away=(name,), notes=(problem,)), None
                servers.forgive(name)
        reply, made = work(job if load is None else job.model_copy(update={"load": load}))
        if reply.outage or reply.away:
            servers.suspect(name)
        return reply, made


def _survey(servers: StartedServers, work: Work[T], job: Job) -> Reply:
    """One policy after another, as they may not all fit. The one that is to run comes last."""
    whole = Reply()
    for name in sorted(job.survey, key=lambda name: name == job.trial.policy and name in servers):
        try:
            with servers.serving(name) as load:
                reply, _ = work(job.model_copy(update={"survey": (name,), "load": load}))
        except InputError as error:
            return Reply(refusal=str(error))
        if reply.away and load is not None:
            problem = f"the server of {name} started, and then did not answer"
            reply = reply.model_copy(update={"refusal": problem + servers.last_words(name)})
        whole = reply.model_copy(
            update={
                "away": whole.away + reply.away,
                "notes": whole.notes + reply.notes,
                "found": whole.found | reply.found,
                "connected": whole.connected | reply.connected,
                "ready_s": max(whole.ready_s, reply.ready_s + servers.start_s(name)),
            }
        )
        if reply.refusal or reply.lost or reply.rig_fault:
            break
    return whole

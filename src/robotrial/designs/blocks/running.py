"""Planning the blocks, and changing between them so that the change says nothing of a policy."""

import time

from robotrial.core.errors import InputError
from robotrial.designs.blocks.keys import BlockPlan, Blocks
from robotrial.designs.blocks.order import Block, Order
from robotrial.running.operator import Operator, Quit
from robotrial.running.part import RunningPart
from robotrial.running.scheduling.serving import Work
from robotrial.running.scheduling.worker import Job, Reply
from robotrial.running.setup import Setup, StudySetup
from robotrial.store.attempts.attempt import Attempt
from robotrial.study.plan import Plan

_SPARE = 1.25
"""Times the slowest change so far, so that hardly any change outlasts its pause."""
_AWAY = "The blocks keep their order, so nothing more can run until that server is back."


class Blocked(RunningPart):
    def complete(self, setup: StudySetup, plan: Plan) -> Plan:
        at_once = setup.machine.servers_at_once
        if not (plan.attended and at_once and at_once < _started(setup)):
            return plan
        blocks = Blocks(policies=len(plan.policies), at_once=at_once)
        trials = tuple(Order(plan, blocks).sorted(plan.trials))
        return plan.model_copy(update={"blocks": blocks, "trials": trials})

    def check(self, setup: Setup, plan: Plan) -> None:
        """A pause before some trials and not others would show which of them share a policy."""
        blocks, fit = BlockPlan.of(plan).blocks, setup.servers.at_once
        needed = min(_started(setup), blocks.at_once if blocks else len(plan.policies))
        if plan.attended and plan.blind and fit and fit < needed:
            raise InputError(
                f"this plan needs {needed} policies loaded at a time, and there is room for {fit}, "
                "so the waits would tell the operator which is which. Plan the study with "
                f"'servers_at_once: {fit}', or give the number that does fit"
            )

    def around(self, plan: Plan, operator: Operator, work: Work[Attempt]) -> Work[Attempt]:
        blocks = BlockPlan.of(plan).blocks
        return _Changes(Order(plan, blocks), plan.blind, operator, work).work if blocks else work


def _started(setup: Setup) -> int:
    return sum(each.started for each in setup.policies.values())


class _Changes:
    """Blinded, every block begins with the same pause, even if its server is up already."""

    def __init__(self, order: Order, blind: bool, operator: Operator, work: Work[Attempt]) -> None:
        self._order, self._blind, self._operator, self._work = order, blind, operator, work
        self._block: Block | None = None
        self._pause_s = 0.0

    def work(self, job: Job) -> tuple[Reply, Attempt | None]:
        if job.survey:
            return self._survey(job), None
        if (block := self._order.block(job.trial)) != self._block:
            self._change_to(block, job)
        return self._unless_away(job)

    def _survey(self, job: Job) -> Reply:
        """It changes what is loaded, so a block that was under way must begin again. What was
        loaded beforehand shows only in a second pass how long it takes."""
        self._block = None
        for _pass in range(2 if self._blind else 1):
            reply, _ = self._unless_away(job)
            self._pause_s = max(self._pause_s, _SPARE * reply.ready_s * self._order.blocks.at_once)
            if reply.refusal or reply.rig_fault:
                break
        return reply

    def _change_to(self, block: Block, job: Job) -> None:
        self._block, began_s = block, time.monotonic()
        self._operator.notify(f"A block begins in about {self._pause_s:.0f} s.")
        for name in self._order.policies(block):
            trial = job.trial.model_copy(update={"policy": name})
            self._unless_away(job.model_copy(update={"trial": trial, "warm_up": True}))
        if (took_s := time.monotonic() - began_s) > self._pause_s:
            self._pause_s = _SPARE * took_s
        elif self._blind:
            time.sleep(self._pause_s - took_s)

    def _unless_away(self, job: Job) -> tuple[Reply, Attempt | None]:
        reply, attempt = self._work(job)
        if reply.away and not reply.refusal:
            self._operator.notify(_AWAY)
            raise Quit("a server is away")
        return reply, attempt

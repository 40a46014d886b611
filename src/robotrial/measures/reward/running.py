"""A study that reward decides needs a host that gives one."""

from robotrial.core.errors import InputError
from robotrial.running.part import RunningPart
from robotrial.running.setup import Setup
from robotrial.study.plan import Plan


class Rewarded(RunningPart):
    def check(self, setup: Setup, plan: Plan) -> None:
        if plan.analysis.outcome == "reward" and not setup.offer.rewards:
            raise InputError(
                f"'outcome: reward' cannot decide, since the host {plan.host.type} gives no "
                "reward; choose another outcome. A host of your own that gives one says so with "
                "Offer(rewards=True)"
            )

"""Whether a host's actions can be repeated, and a policy's chunks divided, as the arms need."""

from robotrial.core.errors import InputError
from robotrial.designs.command_hold.keys import HoldPlan
from robotrial.designs.command_hold.loop import check_repeatable
from robotrial.running.part import RunningPart
from robotrial.running.setup import Setup
from robotrial.study.plan import Plan


class Holdable(RunningPart):
    def check(self, setup: Setup, plan: Plan) -> None:
        offer, holds = setup.offer, HoldPlan.of(plan).command_hold
        divisors = [hold.steps for hold in holds if hold.same_query_time]
        for name, matched in setup.policies.items():
            with setup.machine.document.at("policies", name):
                if any(hold.steps > 1 for hold in holds):
                    check_repeatable(offer.guarded(matched.meaning(offer)), offer.state)
                if not divisors:
                    continue
                managed = matched.managed
                with setup.servers.serving(name):
                    rows = managed.rows_for_sure() if managed else matched.policy.needs().rows
                for steps in divisors:
                    if rows % steps:
                        raise InputError(
                            f"'same_query_time' needs a multiple of {steps} rows a chunk, and "
                            f"{name} has {rows}; set its 'rows'"
                        )

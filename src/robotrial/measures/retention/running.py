"""Whether the robot can be kept still, which retention needs."""

from robotrial.measures.retention.keys import RetentionPlan
from robotrial.measures.retention.loop import check_retainable
from robotrial.running.part import RunningPart
from robotrial.running.setup import Setup
from robotrial.study.plan import Plan


class Retainable(RunningPart):
    def check(self, setup: Setup, plan: Plan) -> None:
        offer = setup.offer
        for name, matched in setup.policies.items() if RetentionPlan.of(plan).retention else ():
            with setup.machine.document.at("policies", name):
                check_retainable(offer.guarded(matched.meaning(offer)), offer.state)

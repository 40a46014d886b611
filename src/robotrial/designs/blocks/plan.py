"""Blocks keep their order when scenes are added, and their balance admits no further policy."""

from collections.abc import Iterator, Sequence
from typing import Any

from robotrial.designs.blocks.keys import BlockPlan
from robotrial.designs.blocks.order import Order
from robotrial.study.design import Design
from robotrial.study.plan import Plan, Trial


class InBlocks(Design):
    def ordered(self, plan: Plan, trials: Sequence[Trial]) -> Sequence[Trial]:
        blocks = BlockPlan.of(plan).blocks
        return Order(plan, blocks).sorted(trials) if blocks else trials

    def problems(self, plan: Plan) -> Iterator[str]:
        blocks = BlockPlan.of(plan).blocks
        if blocks and not (plan.attended and blocks.policies == len(plan.policies)):
            yield "its blocks are not those of its policies"

    def conflicts(self, before: dict[str, Any], after: dict[str, Any]) -> Iterator[str]:
        was, now = before.pop("blocks", {}), after.pop("blocks", {})
        if was and now and was["policies"] < now["policies"]:
            yield "policies: none can be added, since it could not share the others' rounds"
        elif was != now:
            yield "servers_at_once: it would change the blocks, which are frozen with an operator"

    def on_schedule(self, plan: Plan) -> Iterator[str]:
        if blocks := BlockPlan.of(plan).blocks:
            count = len(set(map(Order(plan, blocks).block, plan.trials)))
            yield f"Blocks: {count:,}, of one scene, each after a pause for changing servers"

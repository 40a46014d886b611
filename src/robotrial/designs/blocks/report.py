"""The design of a study in blocks, and what its operator could know."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from robotrial.analysis.pool import GivenRun
from robotrial.designs.blocks.keys import BlockPlan, Blocks
from robotrial.reporting.part import ReportPart


class BlockReport(ReportPart):
    rank = 10

    @cached_property
    def designs(self) -> list[Blocks]:
        found = (BlockPlan.of(run.plan).blocks for run in self.pool.runs)
        return list(dict.fromkeys(filter(None, found)))

    @property
    def present(self) -> bool:
        return bool(self.designs)

    def methods(self) -> Iterator[str]:
        for blocks in self.designs:
            yield (
                "Not all models could be loaded together, so trials ran in rounds of one scene. "
                f"Each round had a block for {_whose(blocks)}, in an order drawn at random."
            )
        if any(run.plan.blind and BlockPlan.of(run.plan).blocks for run in self.pool.runs):
            yield "The operator could tell which trials shared a block, though not whose it was."

    def blinding(self, source: GivenRun, usual: str) -> str:
        plan = source.run.plan
        if not (plan.blind and (blocks := BlockPlan.of(plan).blocks)):
            return usual
        held = "one policy" if blocks.at_once == 1 else f"at most {blocks.at_once} policies"
        return (
            f"{usual} They could see where blocks began, and know that a block had {held} and "
            "that no policy had two blocks in a round. So to recognise a policy in one trial was "
            "to learn of others. Each block began with a pause that was at least as long as any "
            "change of servers before it, whether or not its own server had to be started."
        )

    def summary(self) -> Mapping[str, Any]:
        return {"blocks": [each.model_dump() for each in self.designs] or None}


def _whose(blocks: Blocks) -> str:
    return (
        "each policy" if blocks.at_once == 1 else f"each group of up to {blocks.at_once} policies"
    )

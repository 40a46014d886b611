"""What a plan freezes of its blocks. The study's own key is `servers_at_once`."""

from operator import not_

from pydantic import Field

from robotrial.documents.model import Frozen
from robotrial.study.keys import PlanKeys


class Blocks(Frozen):
    """In a round, every policy meets one scene. A block is the part of a round that is run
    without changing servers. Scenes that shared a block would share the rig's drift, and the paired
    tests take them to be independent: see benchmarks/blocks.py."""

    policies: int = Field(ge=2)
    """In a round."""
    at_once: int = Field(ge=1)
    """The policies in a block, at most."""


class BlockPlan(PlanKeys):
    blocks: Blocks | None = Field(default=None, exclude_if=not_)

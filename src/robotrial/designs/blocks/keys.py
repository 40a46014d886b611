"""What a plan freezes of its blocks. The study's own key is `servers_at_once`."""

from operator import not_

from pydantic import Field

from robotrial.documents.model import Frozen
from robotrial.study.keys import PlanKeys


class Blocks(Frozen):
    """In a round, every policy meets the same few scenes. A block is the part of a round that is
    run without changing servers."""

    policies: int = Field(ge=2)
    """In a round."""
    at_once: int = Field(ge=1)
    """The policies in a block, at most."""
    scenes: int = Field(ge=1)
    """In a round, at most."""


class BlockPlan(PlanKeys):
    blocks: Blocks | None = Field(default=None, exclude_if=not_)

    @property
    def back_to_back(self) -> bool:
        return self.blocks is None

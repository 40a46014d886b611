"""Which block a trial is in. It follows from the plan's seed, so an audit can work it out."""

from collections.abc import Iterable
from functools import cache

from robotrial.designs.blocks.keys import Blocks
from robotrial.study.plan import Plan, Trial, digest

Round = tuple[int, int]
Block = tuple[Round, int]


class Order:
    def __init__(self, plan: Plan, blocks: Blocks) -> None:
        self._plan, self.blocks = plan, blocks
        tasks = {name: at for at, name in enumerate(plan.tasks)}
        self._rounds: dict[tuple[str, int], Round] = {
            (scene.task, scene.index): (0, at)
            if plan.order == "random"
            else (tasks[scene.task], scene.index)
            for at, scene in enumerate(plan.scenes)
        }
        self._turns = cache(self._drawn)

    def block(self, trial: Trial) -> Block:
        """These sort into the order in which they run."""
        round_ = self._rounds[trial.task, trial.scene]
        return round_, self._turns(round_).index(trial.policy) // self.blocks.at_once

    def policies(self, block: Block) -> list[str]:
        (round_, number), size = block, self.blocks.at_once
        return self._turns(round_)[number * size : (number + 1) * size]

    def sorted(self, trials: Iterable[Trial]) -> list[Trial]:
        return sorted(trials, key=self.block)

    def _drawn(self, round_: Round) -> list[str]:
        seed = self._plan.seed
        return sorted(self._plan.policies, key=lambda name: digest("block", seed, round_, name))

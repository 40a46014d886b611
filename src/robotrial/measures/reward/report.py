"""Reward in the report. Every sentence says which reward it is about."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from robotrial.measures.reward.columns import NOUNS
from robotrial.measures.reward.keys import RewardAnalysis
from robotrial.measures.reward.totals import MAX, SUM, TrialRewards, compared, stored
from robotrial.reporting import measured
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.blocks import Blocks, Page
from robotrial.reporting.part import ReportPart
from robotrial.reporting.prose.phrases import count, listed
from robotrial.reporting.tables.model import Table

_MEANS = {
    MAX: "the largest reward of any step of a trial, which does not punish finishing early",
    SUM: "the sum of a trial's rewards, in which a policy that finishes early collects fewer",
}
_CHARGE = (
    "each step that it missed is charged the lowest reward of any step of its task, or 0 if none "
    "was lower"
)


class NoReward(ReportPart):
    title, anchor, rank = "Reward", "reward", 110

    @property
    def present(self) -> bool:
        trials = self.results.trials
        lacking = compared(trials.plan) != MAX and not trials.shared(TrialRewards)
        return lacking and bool(self.results.tally.scored)

    def findings(self) -> Iterator[str]:
        yield "The study declares a reward to compare, but its host gave none."


class Reward(ReportPart):
    title, anchor, rank = "Reward", "reward", 110
    figure_names = ("reward",)

    @property
    def present(self) -> bool:
        return bool(self.results.trials.shared(TrialRewards))

    @property
    def _kind(self) -> str:
        return compared(self.results.trials.plan)

    @cached_property
    def _shown(self) -> dict[str, measured.Measured]:
        """By heading, with the compared kind first."""
        other = SUM if self._kind == MAX else MAX
        return {
            f"{NOUNS[self._kind].capitalize()} (compared)": self._compared,
            NOUNS[other].capitalize(): measured.measured(self.results, other),
        }

    @cached_property
    def _compared(self) -> measured.Measured:
        return measured.measured(self.results, "reward")

    @cached_property
    def _cut_short(self) -> dict[str, int]:
        """Each policy's trials whose missing steps were charged."""
        cut = self.results.trials.shared(TrialRewards).cut_short
        return {name: sum(map(cut, rows)) for name, rows in self.pool.by_policy.items()}

    @property
    def _meaning(self) -> str:
        return f"The reward that is compared is {_MEANS[self._kind]}."

    @cached_property
    def _range(self) -> str:
        """A sentence on the declared range, if there is one."""
        if not (ends := RewardAnalysis.of(self.results.trials.plan.analysis).reward_range):
            return ""
        (low, high), counted = ends, (row.counted for row in self.pool.rows if row.counted)
        text = f"It was declared to lie from {low:g} to {high:g}"
        if beyond := sum(not low <= stored(each).get(self._kind, low) <= high for each in counted):
            text += f", and counts as the nearer end in {count(beyond, 'trial')} where it did not"
        cut = self._kind == SUM and any(self._cut_short.values())
        return f"{text}.{' There, a sum that was cut short counts as the lowest.' * cut}"

    @property
    def _declared_by_all(self) -> bool:
        declared = (RewardAnalysis.of(run.plan.analysis) for run in self.pool.runs)
        return len({(each.reward, each.reward_range) for each in declared}) == 1

    def findings(self) -> Iterator[str]:
        other = "That is the first run's choice. Another run declared the other reward or range."
        lead = (self._meaning,) if self._declared_by_all else (self._meaning, other)
        yield from self._compared.findings((*lead, *filter(None, [self._range])), "reward")
        if cut := [f"{name} {number:,}" for name, number in self._cut_short.items() if number]:
            yield f"Trials that a fault or a stop cut short: {listed(cut, len(cut))}."
            yield f"In such a trial, {_CHARGE}."

    def methods(self) -> Iterator[str]:
        if all(each.value is None for each in self._compared.overall.values()):
            return
        declared = ", as planned" if self._declared_by_all and not self.pool.imported else ""
        scope = "largest reward of any step" if self._kind == MAX else "sum of the rewards"
        yield f"The reward outcome was the {scope} of each trial{declared}."
        yield from filter(None, [self._range])
        how = "" if self._range else ", on a range taken from the observed rewards"
        yield from self._compared.methods("Rewards", how)
        if cut := sum(self._cut_short.values()):
            yield f"Where a fault or a stop cut a rollout short ({count(cut, 'trial')}), {_CHARGE}."

    def tables(self) -> list[Table]:
        every = [estimate for each in self._shown.values() for estimate in each.overall.values()]
        caption = [f"Means over {self.pool.unit}s.", self._meaning, *filter(None, [self._range])]
        caption.append(measured.basis(self.results, every))
        if cut := sum(self._cut_short.values()):
            caption.append(f"In a trial that was cut short ({cut:,} in all), {_CHARGE}.")
        if len(self.results.by_task) > 1:
            caption.append("Tasks with larger rewards weigh more.")
        overall = measured.overall(self.results, self._shown, "Reward", " ".join(caption))
        return [overall, *filter(None, [self._compared.differences()])]

    def figures(self) -> Iterator[Picture | None]:
        axis = f"Mean over {self.pool.unit}s, in the host's units"
        description = "Mean largest and summed reward for each policy"
        yield measured.figure(self.results, self._shown, "reward", axis, description)

    def blocks(self, page: Page) -> Blocks:
        return self._compared.blocks(self.tables()[0], page.pictures.get("reward"))

    def summary(self) -> Mapping[str, Any]:
        found = {"compared": self._kind, "cut_short": self._cut_short} if self.present else None
        return {"reward": found}

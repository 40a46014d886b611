"""The race on the study's own scenes, and then the two policies that run the fresh ones."""

from collections.abc import Sequence
from functools import cached_property

from robotrial.analysis.early_stop import Stopping
from robotrial.designs.selection.keys import SelectionPlan
from robotrial.designs.selection.race import Race
from robotrial.study.plan import Plan, PlannedScene, Trial


class Selecting(Stopping):
    tests_pairs = False

    @classmethod
    def applies(cls, plan: Plan) -> bool:
        return SelectionPlan.of(plan.analysis).selects

    @cached_property
    def own(self) -> SelectionPlan:
        return SelectionPlan.of(self.plan.analysis)

    @cached_property
    def scenes(self) -> Sequence[PlannedScene]:
        return [scene for scene in self.plan.scenes if not self.own.is_fresh(scene.index)]

    def new_rule(self, scenes: int, studies: int) -> Race:
        return Race(len(self.places), self.plan.analysis.alpha, studies)

    @cached_property
    def rule(self) -> Race:
        return self.new_rule(len(self.scenes), 1)

    @property
    def candidates(self) -> list[str]:
        """Those that may be the best, the leader first."""
        names = list(self.places)
        return [names[at] for at in self.rule.ranking()]

    @property
    def dropped(self) -> dict[str, str]:
        """Each with the policy that it fell behind."""
        names = list(self.places)
        by = zip(names, self.rule.dropped_by[0].tolist(), strict=True)
        return {name: names[rival] for name, rival in by if rival >= 0}

    @property
    def standings(self) -> list[str]:
        """The candidates, and then the others by how long they lasted and how well they did."""
        totals = dict(zip(self.places, self.rule.totals().tolist(), strict=True))
        return [*self.candidates, *sorted(self.dropped, key=lambda n: (-self.ran[n], -totals[n]))]

    @property
    def challenger(self) -> str | None:
        """The leading candidate but for the baseline. If there is none, nothing is confirmed."""
        against = self.own.confirm and self.own.confirm.against
        return next((name for name in self.candidates if name != against), None)

    def wants(self, trial: Trial) -> bool | None:
        if not (self.own.confirm and self.own.is_fresh(trial.scene)):
            return super().wants(trial)
        against = self.own.confirm.against
        if self.ended:
            return (winner := self.challenger) is not None and trial.policy in (winner, against)
        kept = trial.policy == against or self.rule.kept[0, self.places[trial.policy]]
        return None if kept else False

    @property
    def most_trials(self) -> int:
        return sum(self._sizes)

    @property
    def most_waiting(self) -> int:
        return self._sizes[1]

    def outlook(self, worse: float, better: float) -> tuple[float, str]:
        best = self.challenger
        assert best
        race, share = self.simulated(best, worse, better)
        assert isinstance(race, Race)
        at, (racing, confirming) = self.places[best], self._sizes
        leads = sum(race.ranking(study)[0] == at for study in range(len(race.kept))) / len(
            race.kept
        )
        alone = (race.kept[:, at] & (race.kept.sum(axis=1) == 1)).mean()
        fate = f"leads {leads:.0%} of the time and is left alone {alone:.0%}"
        return share * racing + confirming, fate

    @cached_property
    def _sizes(self) -> tuple[int, int]:
        """The most trials of the race, and those of the fresh scenes."""
        fresh = sum(self.own.is_fresh(trial.scene) for trial in self.plan.trials)
        return len(self.plan.trials) - fresh, 2 * fresh // len(self.places)

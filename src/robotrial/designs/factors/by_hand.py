"""Factors that the operator sets: the order of their levels, and what the console says."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from robotrial.designs.factors.keys import Change, FactorsPlan
from robotrial.study.plan import Plan, Trial, digest


def in_order(plan: Plan) -> Iterator[Trial]:
    """A scene's trials at one setting run together, in the random order that they had.

    Each scene begins with the setting that the last one ended on, so none is changed needlessly.
    Every second scene reverses the one before, so that a steady drift favours no setting.
    """
    own = FactorsPlan.of(plan)
    order: list[Change] = []
    scenes = groupby(plan.trials, lambda trial: (trial.task, trial.scene))
    for at, (_, trials) in enumerate(scenes):
        settings = defaultdict(list)
        for trial in trials:
            settings[own.change(trial.levels, "operator")].append(trial)
        if at % 2:
            order.reverse()
        else:
            last = order[-1:]
            order = sorted(settings, key=lambda s: (s not in last, digest(plan.seed, at, s)))
        for setting in order:
            yield from settings[setting]


def duties(own: FactorsPlan, trial: Trial, before: Trial | None) -> Iterator[str]:
    """`before` was run last in this invocation, and after an outage is not the plan's previous."""
    for name in own.of_kind("operator"):
        level, earlier = (
            each and (each.levels or {}).get(name, own.factors[name].levels[0])
            for each in (trial, before)
        )
        if level == earlier:
            yield f"Check that {name} is: {level}."
        else:
            yield f"Before this trial, change {name} to: {level}."

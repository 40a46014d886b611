"""The order of simulated trials when not all of the policies' servers can be up at once."""

from collections.abc import Sequence

from robotrial.study.plan import Plan, Trial, derive_seed

_FEWEST_SCENES = 10
_GROWTH = 0.25
"""A round has this share of the scenes before it, which bounds what an early stop wastes."""


def in_rounds(plan: Plan, pending: Sequence[Trial]) -> list[Trial]:
    """Each policy runs all its trials of a round, and the last begins the next round. A study is a
    single round unless it may stop early or is blinded. The workers change nothing here."""
    scenes = dict.fromkeys((trial.task, trial.scene) for trial in plan.trials)
    rounds, number, end = {}, 0, _FEWEST_SCENES
    for at, scene in enumerate(scenes):
        if at == end and (plan.analysis.stop_early or plan.blind):
            number, end = number + 1, end + max(_FEWEST_SCENES, int(_GROWTH * end))
        rounds[scene] = number
    places = {name: at for at, name in enumerate(plan.policies)}

    def turn(trial: Trial) -> tuple[int, int]:
        number = rounds[trial.task, trial.scene]
        # Whoever scores the videos may see an attempt's number, which must not say whose it is.
        if plan.blind:
            return number, derive_seed(plan.seed, number, trial.policy)
        return number, places[trial.policy] * (-1) ** number

    return sorted(pending, key=turn)

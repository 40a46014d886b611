"""The order of simulated trials when not all of the policies' servers can be up at once."""

from collections.abc import Sequence

from robotrial.study.plan import Plan, Trial

_FEWEST_SCENES = 10
_GROWTH = 0.25
"""A round has this share of the scenes before it, which bounds what an early stop wastes."""


def in_rounds(plan: Plan, pending: Sequence[Trial]) -> list[Trial]:
    """Each policy runs all its trials of a round, and the last begins the next round. A study that
    cannot stop early is a single round. Nothing here depends on the workers or on what is done."""
    scenes = dict.fromkeys((trial.task, trial.scene) for trial in plan.trials)
    rounds, number, end = {}, 0, _FEWEST_SCENES
    for at, scene in enumerate(scenes):
        if at == end and plan.analysis.stop_early:
            number, end = number + 1, end + max(_FEWEST_SCENES, int(_GROWTH * end))
        rounds[scene] = number
    places = {name: at for at, name in enumerate(plan.policies)}

    def turn(trial: Trial) -> tuple[int, int]:
        number = rounds[trial.task, trial.scene]
        return number, places[trial.policy] * (-1) ** number

    return sorted(pending, key=turn)

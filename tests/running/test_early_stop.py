from dataclasses import replace

import numpy as np
import pytest

from robotrial import InputError
from tests.fakes import Dial, dial_study, turners
from tests.invocations import FAILURE, SUCCESS, Scripted, calls, invoke


def study(scenes=20, **speeds):
    return dial_study(
        tasks="dial",
        scenes=scenes,
        max_steps=7,
        video=False,
        policies=turners(**speeds),
        analysis={"stop_early": True},
    )


def test_a_clear_winner_stops_the_study_at_the_scene_worked_by_hand(tmp_path):
    bets = np.arange(0.05, 1, 0.1)
    wealth = [((1 + bets) ** n + (1 - bets) ** n).mean() / 2 for n in range(40)]
    needed = next(n for n, value in enumerate(wealth) if value >= 20)
    operator = Scripted(stop_at=None)
    operator.score = lambda scoring: SUCCESS if scoring.end == "success" else FAILURE
    run = invoke(study(alpha=1, omega=0), tmp_path, operator, console="terminal")
    assert run.stopped_early and run.complete and run.counts()["scored"] == 2 * needed
    assert "alpha" not in repr(operator.shown) and "omega" not in repr(operator.shown)
    assert len({trial.task for trial in run.plan.trials[: 2 * needed]}) == 2

    assert len(invoke(study(alpha=1, omega=0), tmp_path).attempts) == 2 * needed
    assert not calls("reset")
    with pytest.raises(InputError, match="stopped early"):
        invoke(study(scenes=30, alpha=1, omega=0), tmp_path)


def test_equal_policies_run_to_the_end(tmp_path):
    run = invoke(study(scenes=8, one=1, other=1), tmp_path)
    assert not run.stopped_early and run.counts() == {"scored": 32}


def test_tasks_in_blocks_cannot_stop_early(tmp_path):
    with pytest.raises(InputError, match="only if scenes come in random order"):
        invoke(study(a=1, b=0) | {"order": "by_task"}, tmp_path)


class Unjudged(Dial):
    def offer(self):
        return replace(super().offer(), judges=False)


def test_a_run_that_nobody_scores_cannot_stop_early(tmp_path):
    keys = study(2, a=1, b=0) | {"host": {"type": f"{__name__}:Unjudged"}}
    with pytest.raises(InputError, match="could never stop early"):
        invoke(keys, tmp_path)
    assert invoke(keys, tmp_path, Scripted(), console="terminal").complete

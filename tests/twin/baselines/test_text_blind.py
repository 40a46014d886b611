"""The cheap version of benchmarks/instructions.py."""

import pytest

from robotrial.study.schedule import plan_scene
from robotrial.study.study import read_study
from robotrial.study.tasks.lookup import find_tasks
from robotrial.twin.baselines.pixel import Pixel
from robotrial.twin.baselines.text_blind import TextBlind
from tests.twin.episodes import play


@pytest.mark.parametrize(
    ("policy", "name", "obeys"), [(Pixel, "choice", True), (TextBlind, "other_choice", False)]
)
def test_swapping_the_request_swaps_the_goal_of_pixel_but_not_of_text_blind(
    twin, policy, name, obeys
):
    (task,) = find_tasks(read_study({"host": "twin", "tasks": name}), ()).values()
    scene = plan_scene(3, task, 1).for_host(task)

    def attained(text):
        steps = (seen.judgement.goals for seen in play(twin, policy(), scene, text, steps=200))
        goals = next(goals for goals in steps if any(goals.values()))
        return [goals[goal] for goal in task.goals]

    under_a, under_b = (attained(wording.text) for wording in task.wordings)
    if obeys:
        assert (under_a, under_b) == ([True, False], [False, True])
    else:
        assert under_a == under_b

import numpy as np
import pytest

from robotrial.documents.document import read_document
from robotrial.study.tasks.task_file import load_task
from robotrial.twin.baselines.oracle import Oracle
from tests.twin.episodes import MODES, TASKS, play, scene_of, shipped


@pytest.mark.parametrize("mode", ["openpi", "molmoact2"])
@pytest.mark.parametrize("name", TASKS)
def test_it_succeeds_and_the_robot_touches_only_the_target(twin, name, mode):
    scene, touched, steps = scene_of(shipped(name), 100), set(), []
    for seen in play(twin, Oracle(), scene, mode=MODES[mode]):
        model, data = twin.simulation.model, twin.simulation.data
        for pair in model.geom_bodyid[data.contact.geom]:
            names = {model.body(body).name for body in pair}
            touched |= names if any(name.startswith("robot/") for name in names) else set()
        steps.append(seen)
    assert steps[-1].judgement.success
    assert touched == {"robot/left_finger", "robot/right_finger", name.split("_")[0]}
    for bystander in twin.simulation.bodies.bystanders:
        assert np.ptp([seen.world[bystander] for seen in steps], axis=0).max() < 1e-4


def test_it_does_a_users_task_of_two_objects_one_from_a_container(twin, tmp_path):
    (tmp_path / "t.yaml").write_text(
        "wordings: go\nobjects:\n"
        "  plate: {x_m: 0.5, y_m: -0.2}\n  basket: {x_m: 0.5, y_m: 0.2}\n"
        "  fruit: {prop: apple, inside: plate}\n  block: {x_m: 0.36, y_m: 0}\n"
        "goals:\n  - in: [fruit, basket]\n  - on: [block, plate]\n"
    )
    scene = scene_of(load_task(read_document(tmp_path / "t.yaml"), "t"), 0)
    judgements = [seen.judgement for seen in play(twin, Oracle(), scene, steps=400)]
    assert list(dict.fromkeys(sum(j.goals.values()) for j in judgements)) == [0, 1, 2]
    assert judgements[-1].success

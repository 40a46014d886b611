import math
import subprocess
import sys
from itertools import combinations

import pytest

from robotrial.documents.document import read_document
from robotrial.study.tasks.placement import objects_of, place
from robotrial.study.tasks.task import Task, Wording
from robotrial.study.tasks.task_file import load_task
from tests.twin.episodes import TASKS, shipped

# Half of each prop's longest extent, worked from its size.
RADIUS_M = {
    "apple": 0.03,
    "ball": 0.028,
    "banana": 0.075,
    "block": 0.0296,
    "basket": 0.1343,
    "bucket": 0.09,
    "plate": 0.105,
}


@pytest.mark.parametrize("name", TASKS)
def test_objects_stay_in_their_regions_and_apart(name):
    task = shipped(name)
    scenes = [place(task, seed) for seed in range(300)]
    assert len({str(scene) for scene in scenes}) == 300
    for scene in scenes:
        for item in task.definition["objects"]:
            x, y, yaw = scene[item["name"]]
            assert item["x_m"][0] <= x <= item["x_m"][1] and item["y_m"][0] <= y <= item["y_m"][1]
            assert item["yaw_deg"][0] - 0.03 <= math.degrees(yaw) <= item["yaw_deg"][1] + 0.03
            assert (x, y, yaw) == (round(x, 4), round(y, 4), round(yaw, 3))
        for a, b in combinations(scene, 2):
            assert math.dist(scene[a][:2], scene[b][:2]) >= RADIUS_M[a] + RADIUS_M[b] + 0.04


def test_a_seed_gives_the_same_scene_for_ever():
    # Python's Random(1) starts 0.134364, 0.847434: 0.44 + 0.14 x the one, 0.13 + 0.11 x the other.
    assert place(shipped("banana_on_plate"), 1)["plate"] == (0.4588, 0.2232, 0.0)


def test_contents_start_inside_their_container_and_apart(tmp_path):
    (tmp_path / "t.yaml").write_text(
        "wordings: go\nobjects:\n  apple: {inside: bucket}\n  ball: {inside: bucket}\n"
        "  bucket: {x_m: [0.4, 0.6], y_m: [-0.2, 0.2], yaw_deg: [0, 360]}\n"
    )
    task = load_task(read_document(tmp_path / "t.yaml"), "t")
    assert [item.name for item in objects_of(task)] == ["bucket", "apple", "ball"]
    for seed in range(100):
        apple, ball, bucket = (spot[:2] for _, spot in sorted(place(task, seed).items()))
        assert math.dist(apple, bucket) + 0.03 < 0.084 and math.dist(ball, bucket) + 0.028 < 0.084
        assert math.dist(apple, ball) > 0.058


@pytest.mark.parametrize("definition", [{}, {"objects": ["akita_black_bowl_1"], "file": "a.bddl"}])
def test_a_task_with_no_objects_of_ours_has_nothing_to_place(definition):
    task = Task(name="t", wordings=(Wording(text="go"),), max_steps=1, definition=definition)
    assert place(task, 0) == {} and not objects_of(task)


def test_planning_and_idling_import_no_simulator():
    names = ("study.tasks.task_file", "twin.baselines.idle", "twin.baselines.pixel")
    modules = ", ".join(f"robotrial.{name}" for name in names)
    code = f"import sys, {modules}; sys.exit('mujoco' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

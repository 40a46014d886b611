"""Studies on VLABench's stand-in, and the files and presets that they use."""

from pathlib import Path

import numpy as np
import pytest

import robotrial
from robotrial.core.errors import InputError
from robotrial.core.policy import Needs, Query
from robotrial.protocols.client import Endpoint
from robotrial.protocols.preset import load_preset
from robotrial.running.loop.guard import Guard
from robotrial.store.attempts.trace import read_trace
from robotrial.study.study import read_study
from robotrial.study.tasks.lookup import find_tasks
from robotrial_hosts.actions import VLABENCH_EE_POSE as POSE
from robotrial_hosts.vlabench import rules, tracks
from robotrial_hosts.vlabench.host import offline
from tests import commands
from tests.commands import serving, trial_rows, write_study
from tests.hosts.vlabench.checkout import EPISODES, TRACK, install
from tests.hosts.vlabench.scripted import Carrier
from tests.outside import python_of
from tests.protocols.fakes import make_client

NATIVES = [
    native
    for task, episodes in EPISODES.items()
    for native in tracks.tasks_of(TRACK, task, [each["task"] for each in episodes])
]
FRUIT = f"""\
pairs:
  first:
    scene: {TRACK}/select_fruit/0
    a: {{request: plate the pear, goal: {{in: [pear, plate_seen]}}}}
    b: {{request: plate the lime, goal: {{in: [lime, plate_seen]}}}}
  second:
    scene: {TRACK}/select_fruit/1
    a: {{request: plate the plum, goal: {{in: [plum, plate_seen]}}}}
    b: {{request: plate the fig, goal: {{in: [fig_seen, plate_seen]}}}}
"""


def study_in(folder, **keys):
    install(folder)
    host = {"type": "vlabench", "python": str(python_of("vlabench"))}
    return write_study(folder, {"host": host, "video": False, **keys})


def tasks_named(folder, word, natives=NATIVES):
    study = write_study(folder, {"host": "vlabench", "tasks": [word], "scenes": 1})
    return find_tasks(read_study(study), natives)


def fixture(folder, scene, a, b, natives=NATIVES):
    sides = f"a: {{request: this, goal: {a}}}\nb: {{request: that, goal: {b}}}"
    (folder / "pair.yaml").write_text(f"scene: {TRACK}/{scene}\n{sides}")
    return tasks_named(folder, "pair.yaml", natives)["pair"]


def test_paired_requests_find_that_an_obedient_script_obeys_and_the_run_passes_its_audit(tmp_path):
    (tmp_path / "fruit.yaml").write_text(FRUIT)
    study = study_in(
        tmp_path, design="paired_requests", tasks=["fruit.yaml"], scenes=1, horizons=[28]
    )
    robotrial.run(study, tmp_path / "run", policies={"carrier": Carrier()})
    rows = trial_rows(tmp_path / "run")
    assert len({(row["task"], row["scene_hash"]) for row in rows}) == 2
    assert {(row["condition"], row["end_reason"]) for row in rows} == {
        ("request_a", "attained"),
        ("request_b", "attained"),
        ("blank", "step_limit"),
        ("shuffled", "step_limit"),
    }
    asked = [row for row in rows if row["end_reason"] == "attained"]
    assert {(row["success"], row["retained"]) for row in asked} == {("true", "true")}
    commands.robotrial("audit", tmp_path / "run")


def test_a_served_policy_is_held_and_gets_the_episodes_words_and_unstable_scenes_wait(tmp_path):
    with serving(
        "tests.hosts.vlabench.scripted:Riser", "--protocol", "openpi", "--preset", "pi0_vlabench"
    ) as url:
        study = study_in(
            tmp_path,
            policies={"riser": {"preset": "pi0_vlabench", "url": url}},
            tasks=[f"{TRACK}/select_toy"],
            scenes=3,
            max_steps=6,
            command_hold=[1, 2],
        )
        commands.robotrial("run", study, "--out", tmp_path / "run", status=3)
    rows = trial_rows(tmp_path / "run")
    assert {(row["scene"], row["status"]) for row in rows} == {
        ("0", "pending"),
        ("1", "pending"),
        ("2", "scored"),
    }
    scored = [row for row in rows if row["status"] == "scored"]
    assert [(row["instruction"], row["steps"]) for row in scored] == [("Plate the top", "6")] * 2
    rises = set()
    for path in (tmp_path / "run").rglob("trace.parquet"):
        sent = read_trace(path.parent)["sent_action"][1:]
        assert (sent[:, 6] == 0).all()
        rises.add(tuple(np.round(100 * np.diff(sent[:5, 2]))))
    assert rises == {(1, 1, 1, 1), (0, 1, 0, 1)}


def test_a_track_is_its_tasks_and_a_task_or_an_episode_is_itself(tmp_path):
    assert list(tasks_named(tmp_path, TRACK)) == [f"{TRACK}/{task}" for task in EPISODES]
    (whole,) = tasks_named(tmp_path, f"{TRACK}/select_fruit").values()
    (one,) = tasks_named(tmp_path, f"{TRACK}/select_fruit/1").values()
    assert (whole.max_scenes, one.max_scenes, one.wordings[0].text) == (2, 1, "Plate the plum")


def test_offline_there_are_five_tracks_of_ten_tasks_with_upstreams_limits():
    natives = {each.name: each for each in offline()[1] if each.name.count("/") == 1}
    assert len(natives) == 50 and sum(each.max_scenes for each in natives.values()) == 2460
    limits = {name.split("/")[1]: each.max_steps for name, each in natives.items()}
    assert {task: steps for task, steps in limits.items() if steps != 200} == {
        "add_condiment": 300,
        "select_painting": 100,
        "select_poker": 100,
        "select_nth_largest_poker": 100,
    }


def test_a_goal_is_the_episodes_rule_for_another_object():
    assert rules.aimed_at(EPISODES["select_poker"][0]["task"], "king") == {
        "is_grasped": {"entities": ["king"], "robot": "franka"},
        "lift": {"entities": ["king"], "target_height": 0.9},
    }
    assert rules.aimed_at(EPISODES["add_condiment"][0]["task"], "oil") == {
        "pour": {"target_entity": "oil"},
        "above": {"target_entity": "oil", "platform": "plate_seen"},
    }


def test_targets_are_named_as_requests_name_them(tmp_path):
    buttons = fixture(tmp_path, "select_painting/0", "{press: button0}", "{press: button1}")
    fruit = fixture(
        tmp_path, "select_fruit/1", "{in: [plum, plate_seen]}", "{in: [fig_seen, plate_seen]}"
    )
    assert (buttons.pair.targets, buttons.tags) == (("rococo", "cubism"), ())
    assert (fruit.pair.targets, fruit.pair.present) == (("plum", "fig"), ("plate",))


@pytest.mark.parametrize(
    ("scene", "goal", "words"),
    [
        ("select_poker", "{lift: king}", "name one, as in 'scene: .*/select_poker/0'"),
        ("select_poker/0", "{lift: holder}", "unknown object .* choose from: ace, king"),
        ("select_poker/0", "{in: [king, holder]}", "unknown predicate 'in'"),
        ("select_poker/0", "lift the king", r"as in '\{lift: \[OBJECT\]\}'"),
        ("select_poker/0", "{lift: ace}", "both goals are the same"),
    ],
)
def test_a_goal_that_the_episode_cannot_have_is_refused_by_line(tmp_path, scene, goal, words):
    with pytest.raises(InputError, match=rf"pair.yaml:\d: .*{words}"):
        fixture(tmp_path, scene, "{lift: ace}", goal)


@pytest.mark.parametrize(
    ("name", "views", "text"),
    [
        ("pi0_vlabench", "observation/image observation/second_image observation/wrist_image", ""),
        (
            "smolvla_vlabench",
            " ".join(f"observation.images.camera{i}" for i in (1, 2, 3)),
            "primitive: ",
        ),
    ],
)
def test_a_preset_sends_front_right_and_wrist_at_full_size_with_pose_and_flag(name, views, text):
    preset = load_preset(name, Path())
    cameras = ("scene", "right", "wrist", "left")
    images = {camera: np.full((480, 480, 3), i, np.uint8) for i, camera in enumerate(cameras)}
    query = Query("go", images, {"ee_pose": np.arange(6.0), "gripper_closed": np.array([1.0])})
    scheme = "ws" if preset.protocol == "openpi" else "http"
    shown = make_client(preset, Endpoint(f"{scheme}://127.0.0.1:1", 1, 1, None)).shown(query)
    for key, camera in zip(views.split(), cameras, strict=False):
        np.testing.assert_array_equal(shown.pop(key), images[camera])
    assert shown.pop(preset.text) == f"{text}go"
    assert [list(state) for state in shown.values()] == [[0, 1, 2, 3, 4, 5, 1]]


def test_the_guard_opens_from_a_tenth_and_limits_a_pose_but_not_a_long_turn():
    guard = Guard(POSE, Needs((POSE,), gripper="open_from_tenth"))
    pose = [0.1, 0.4, 0.2, 3.3, 0, -6.5]
    for value, sent in ((0.099, 0), (0.1, 1), (1.2, 1), (-0.2, 0)):
        action, clipped = guard.limit(np.array([*pose, value]), {})
        assert action.tolist() == [*pose, sent] and not clipped
    action, clipped = guard.limit(np.array([1e9, *pose[1:], 1]), {})
    assert action[0] == 1.5 and clipped


def test_changes_of_pose_are_told_from_poses():
    guard = Guard(POSE, Needs((POSE,)))
    assert "changes of pose" in guard.misread(np.full((5, 7), 0.02), {})
    assert not guard.misread(np.array([[0, 0.2, 0.05, 3.1, 0, 0, 1]]), {"joint_position": [0] * 7})

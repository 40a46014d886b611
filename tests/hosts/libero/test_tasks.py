"""Tasks, tags and errors, none of which needs an environment to be built."""

import math
import sys
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from robotrial.core.errors import InputError
from robotrial_hosts.libero.problem import Problem
from robotrial_hosts.libero.protocol import axis_angle
from robotrial_hosts.libero.suites import offline
from robotrial_hosts.signals import TASK_TAGS
from tests.hosts.libero.episodes import open_libero, reset
from tests.outside import python_of


@pytest.fixture(scope="module")
def host():
    with closing(open_libero(python_of("libero"))) as host:
        yield host


@pytest.fixture(scope="module")
def listed(host):
    return {task.name: task for task in host.native_tasks()}


@pytest.fixture(scope="module")
def tasks(listed):
    return {name: task for name, task in listed.items() if "variant" not in task.definition}


def test_a_variant_has_its_own_words_only_where_it_changed_them(listed):
    variants = {n: t for n, t in listed.items() if "variant" in t.definition}
    assert len(variants) == 160
    for task in variants.values():
        original, kind = (task.definition["variant"][key] for key in ("of", "level"))
        assert task.definition["file"] == listed[original].definition["file"]
        assert task.max_steps == listed[original].max_steps
        if kind in ("object", "swap"):
            assert task.instruction == listed[original].instruction
    assert listed["libero_goal/8"].instruction == "put the bowl on the plate"
    assert listed["libero_goal_lan/8"].instruction == "place the bowl on top of the plate"
    assert listed["libero_goal_task/8"].instruction == "Put the wine bottle on the plate"
    assert listed["libero_goal_task/8"].goals == ("wine_bottle_1 on plate_1",)


def test_all_130_are_listed_with_their_limits_goals_and_tags(tasks):
    assert Counter((name.split("/")[0], task.max_steps) for name, task in tasks.items()) == {
        ("libero_spatial", 220): 10,
        ("libero_object", 280): 10,
        ("libero_goal", 300): 10,
        ("libero_10", 520): 10,
        ("libero_90", 400): 90,
    }
    for task in tasks.values():
        assert task.goals and task.max_scenes == 50 and set(task.tags) <= TASK_TAGS.keys()
    assert tasks["libero_10/2"].instruction == "turn on the stove and put the moka pot on it"
    assert tasks["libero_10/2"].goals == (
        "flat_stove_1 turned on",
        "moka_pot_1 on flat_stove_1_cook_region",
    )


def test_tags_from_the_goal_agree_with_the_verbs_of_the_instruction(tasks):
    for task in tasks.values():
        words = set(task.instruction.split())
        assert ("carries_object" in task.tags) == bool(words & {"put", "place", "stack"}), task
        assert ("articulated_goal" in task.tags) == bool(words & {"open", "close", "turn"}), task
        shelved = {"book", "cabinet", "shelf"} <= words
        assert ("needs_tilt" in task.tags) == ("rack" in words or shelved), task


@pytest.mark.parametrize(
    ("task", "index", "message"),
    [("libero_goal/10", 0, "such as libero_goal/1"), ("libero_goal/0", 50, "50 or fewer")],
)
def test_a_scene_that_libero_lacks_is_refused(host, task, index, message):
    with pytest.raises(InputError, match=message):
        reset(host, task, index)


def test_a_python_without_libero_gets_the_remedy():
    with (
        pytest.raises(InputError, match="make libero"),
        closing(open_libero(sys.executable)) as host,
    ):
        host.offer()


def test_libero_plus_is_refused_by_name(tmp_path, monkeypatch):
    package = tmp_path / "libero" / "libero"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "benchmark.py").write_text(
        "class Spatial: name, n_tasks = 'libero_spatial', 2402\n"
        "def get_benchmark_dict(): return {Spatial.name: Spatial}\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with (
        pytest.raises(InputError, match=r"LIBERO-Plus, which is not supported.* 2,402 tasks"),
        closing(open_libero(sys.executable)) as host,
    ):
        host.native_tasks()


def test_liberos_own_configuration_is_neither_asked_for_nor_written(tmp_path, monkeypatch):
    # Like upstream's, this package asks a question unless it finds a file.
    package = tmp_path / "checkout" / "libero" / "libero"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text(
        "import os, pathlib, yaml\n"
        "folder = pathlib.Path(os.environ.get('LIBERO_CONFIG_PATH', '~/.libero')).expanduser()\n"
        "folder.mkdir(exist_ok=True)\n"
        "(folder / 'config.yaml').exists() or input()\n"
        "paths = yaml.safe_load((folder / 'config.yaml').read_text())\n"
        "assert pathlib.Path(paths['bddl_files']).parent == pathlib.Path(__file__).parent\n"
    )
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "checkout"))
    monkeypatch.setenv("MUJOCO_GL", "disable")
    monkeypatch.delenv("LIBERO_CONFIG_PATH", raising=False)
    with closing(open_libero(sys.executable)) as host:
        assert host.offer().versions["libero"] == "source checkout"
    assert not (tmp_path / ".libero").exists()


def test_supports_are_destinations_and_what_rides_in_a_needed_drawer_is_free():
    regions = [[name, [":target", "cabinet_1"]] for name in ("top", "bottom")]
    start = [["on", "cup_1", "box_1"], ["in", "pen_1", "cabinet_1_top"]]
    problem = Problem.from_tokens(
        "tidy",
        [
            "define",
            [":regions", *regions],
            [":objects", "cup_1", "-", "cup", "pen_1", "pen_2", "-", "pen", "box_1", "-", "box"],
            [":init", *start, ["in", "pen_2", "cabinet_1_bottom"]],
            [":goal", ["and", ["in", "cup_1", "cabinet_1_top"]]],
        ],
    )
    assert problem.objects == ("cup_1", "pen_1", "pen_2", "box_1")
    assert (problem.targets, problem.destinations) == (("cup_1",), ("box_1",))
    assert (problem.mechanisms, problem.riders) == (("cabinet_1_top",), ("pen_1",))
    assert problem.tags == ("articulated_goal", "carries_object")


@pytest.mark.parametrize("angle", [0, 1, math.pi, 5])
def test_the_axis_angle_runs_past_pi(angle):
    quaternion = np.array([math.sin(angle / 2), 0, 0, math.cos(angle / 2)])
    assert axis_angle(quaternion) == pytest.approx([angle, 0, 0])


def test_the_tasks_known_offline_are_the_real_ones(listed):
    def known(tasks):
        return [(t.name, t.max_steps, t.max_scenes, t.definition.get("variant")) for t in tasks]

    assert known(offline()) == known(listed.values())

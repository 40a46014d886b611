"""What every host promises. To add a host, add a line to HOSTS."""

import json
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import pytest

from robotrial.core.errors import RobotrialError
from robotrial.documents.document import read_document
from robotrial.running.hosts.opening import open_host
from robotrial.study.tasks.placement import place
from robotrial.study.tasks.task_file import load_task
from robotrial_hosts import signals
from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Scene
from tests.outside import ROOT, python_of
from tests.stand_ins.rig import StandInRig


@dataclass(frozen=True)
class Case:
    target: str
    environment: str | None = None
    options: dict = field(default_factory=dict)


HOSTS = {
    "toy": Case("toy_host:Toy"),
    "toy-py37": Case("toy_host:Toy", "py37"),
    "droid": Case(
        "robotrial_hosts.droid.host:Droid", "py37", {"scene_camera": 1, "wrist_camera": 2}
    ),
    "twin": Case("robotrial.twin.host:Twin"),
    "gymnasium": Case(
        "robotrial_hosts.gymnasium.host:Gymnasium",
        "lerobot",
        {
            "env": "gym_aloha:gym_aloha/AlohaTransferCube-v0",
            "options": {"obs_type": "pixels_agent_pos"},
        },
    ),
    "lerobot_env": Case("robotrial_hosts.lerobot_env.host:LerobotEnv", "lerobot", {"env": "pusht"}),
}


@pytest.fixture(scope="module", params=HOSTS)
def opener(request, tmp_path_factory):
    case = HOSTS[request.param]
    python = case.environment and str(python_of(case.environment))
    rig = StandInRig(tmp_path_factory.mktemp("rig"), python, (36, 64), serials=("1", "2"))

    def open_():
        with pytest.MonkeyPatch.context() as patch:
            rig.enter(patch)
            return open_host(case.target, python, case.options, ROOT / "tests" / "stand_ins")

    return open_


@pytest.fixture(scope="module")
def host(opener):
    with closing(opener()) as host:
        yield host


def scene_of(host, index=0):
    seed = 100 + index
    if native := host.native_tasks():
        return Scene(native[0].name, index, seed, definition=native[0].definition)
    path = ROOT / "src/robotrial/study/tasks/shipped/tabletop/banana_on_plate.yaml"
    task = load_task(read_document(path), "tabletop/banana_on_plate")
    return Scene(task.name, index, seed, place(task, seed), task.definition)


def begin(host, meaning=None, index=0):
    meaning = meaning or host.offer().actions[0]
    return host.reset(scene_of(host, index), meaning), meaning


def nudge(meaning, observation, amount=0.0, closed=False):
    """An action that moves the first axis by a share of full scale."""
    row = np.empty(meaning.size)
    for group, span in meaning.spans:
        if group.kind == "gripper":
            row[span] = group.closed if closed else group.open
        else:
            row[span] = 0 if group.relative else group.measured(observation.state)
    row[0] += amount if meaning.groups[0].relative else 0.2 * amount
    return row


def test_the_offer_is_coherent_and_does_not_change(host):
    offer = host.offer()
    assert len({meaning.rate_hz for meaning in offer.actions}) == 1
    assert all(signals.UNITS.get(name, unit) == unit for name, unit in offer.signals.items())
    assert offer.versions and all(isinstance(value, str) for value in offer.versions.values())
    if offer.physical or offer.joint_limits:
        limits = offer.joint_limits
        assert len(limits.low_rad) == offer.state["joint_position"]
        assert np.less(limits.low_rad, limits.high_rad).all()
    begin(host)
    assert host.offer() == offer


def test_tasks_and_facts_are_plain_json(host):
    start, _ = begin(host)
    for data in [start.facts, *(task.definition for task in host.native_tasks())]:
        assert json.loads(json.dumps(data, allow_nan=False)).keys() == data.keys()


def test_observations_are_as_offered_and_keep_their_keys(host):
    offer, (_, meaning) = host.offer(), begin(host)
    first = host.observe(offer.cameras)
    second = host.step(nudge(meaning, first), offer.cameras)
    for seen in (first, second):
        assert set(seen.images) == set(offer.cameras)
        assert {(i.dtype.name, i.ndim, i.shape[2]) for i in seen.images.values()} == {
            ("uint8", 3, 3)
        }
        assert {k: v.shape for k, v in seen.state.items()} == {
            k: (size,) for k, size in offer.state.items()
        }
        assert all(v.dtype == float and np.isfinite(v).all() for v in seen.state.values())
        names = {name for name in seen.signals if not name.endswith(signals.BODIES)}
        assert names == {name for name in offer.signals if not name.endswith(signals.BODIES)}
        assert (seen.judgement is not None, bool(seen.world)) == (offer.judges, offer.world)
    assert (first.signals.keys(), first.world.keys()) == (
        second.signals.keys(),
        second.world.keys(),
    )
    assert second.time_s > first.time_s


def test_only_the_cameras_asked_for_are_returned(host):
    _, meaning = begin(host)
    last = host.offer().cameras[-1]
    seen = host.observe([])
    assert not seen.images
    assert list(host.step(nudge(meaning, seen), [last]).images) == [last]


def test_what_was_handed_over_is_never_written_to(host):
    cameras, (_, meaning) = host.offer().cameras[-1:], begin(host)
    seen = host.observe(cameras)
    copy, action = asdict(seen), nudge(meaning, seen, 0.5, closed=True)
    host.step(action, cameras)
    np.testing.assert_equal(asdict(seen), copy)
    np.testing.assert_equal(action, nudge(meaning, seen, 0.5, closed=True))


def test_every_meaning_moves_the_arm_and_the_gripper_as_declared(host):
    for meaning in host.offer().actions:
        begin(host, meaning)
        seen = host.observe([])
        for _ in range(8):  # ALOHA's grippers start closed.
            first = seen = host.step(nudge(meaning, seen), [])
        for _ in range(4):
            seen = host.step(nudge(meaning, seen, 0.5, closed=True), [])
        arm, *others = meaning.groups
        moved = arm.measured(seen.state) - arm.measured(first.state)
        assert moved[0] > 0.04 and np.abs(moved[1:]).max() < 0.03
        for gripper in (group for group in others if group.kind == "gripper"):
            gripper = replace(gripper, state=gripper.state or "gripper_position")
            moved = gripper.measured(seen.state) - gripper.measured(first.state)
            assert moved[0] / (gripper.closed - gripper.open) > 0.1


def test_a_start_depends_on_the_scene_alone(host):
    start, meaning = begin(host)
    first = host.observe([])
    other, _ = begin(host, index=1)
    host.step(nudge(meaning, first, 1.0, closed=True), [])
    again, _ = begin(host)
    np.testing.assert_equal(again.arrays, start.arrays)
    for name, value in host.observe([]).state.items():
        np.testing.assert_allclose(value, first.state[name], atol=0.01)
    differs = any(not np.array_equal(other.arrays[k], v) for k, v in start.arrays.items())
    assert differs != host.offer().physical


def test_looking_and_holding_move_nothing_and_steps_can_follow(host):
    _, meaning = begin(host)
    first = host.observe([])
    host.hold()
    np.testing.assert_equal(host.observe([]).state, first.state)
    assert host.step(nudge(meaning, first), []).time_s > first.time_s


def test_a_meaning_that_was_not_offered_is_refused(host):
    offered = host.offer().actions[0]
    arm, *others = offered.groups
    other = ActionMeaning.of([replace(arm, name="torque"), *others], offered.rate_hz)
    with pytest.raises(RobotrialError):
        begin(host, other)


def test_before_a_reset_it_holds_and_closes_but_takes_no_step(opener):
    with closing(opener()) as host:
        host.hold()
        with pytest.raises(RobotrialError, match="reset"):
            host.step(np.zeros(host.offer().actions[0].size), [])
    host.hold()
    host.close()

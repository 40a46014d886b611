"""What a study leaves unsaid is settled when its run begins, and stays so."""

from unittest import mock

import numpy as np
import pytest

from robotrial.analysis.pooling.runs import pool_runs
from robotrial.analysis.results import analyse
from robotrial.measures.safety.scoring import default_profile
from robotrial.reporting.prose.methods import methods
from robotrial.running import setup
from robotrial.running.loop.guard import Guard
from robotrial.study.amend import amended, conflicts
from robotrial.study.plan import Defaults
from robotrial.study.study import read_study
from robotrial_hosts.actions import DROID_JOINT_POSITION
from tests.fakes import dial_study
from tests.forgery import failures
from tests.invocations import invoke
from tests.outside import python_of
from tests.stand_ins.rig import StandInRig
from tests.synthetic import write_run

PRESETS = {"pi": "pi05_libero", "groot": "groot_n17_libero", "smol": "smolvla_libero"}
SCHEMES = {"pi": "ws", "groot": "tcp", "smol": "http"}


def on_libero(names, defaults=None, **keys):
    policies = {
        name: {"preset": PRESETS[name], "url": f"{SCHEMES[name]}://127.0.0.1:{9000 + at}"}
        for at, name in enumerate(names)
    }
    study = {"host": "libero", "policies": policies | {"still": {"builtin": "idle"}}, "scenes": 1}
    study |= {"tasks": ["libero_spatial/0", "libero_10/0"], **keys}
    with setup.set_up(read_study(study), planning=True, defaults=defaults) as made:
        return made.plan(attended=False)


def limits(plan):
    return [task.max_steps for task in plan.tasks.values()]


@pytest.mark.parametrize(
    ("names", "steps", "said"),
    [
        ([], [220, 520], "as in openpi's and OpenVLA's own"),
        (["pi"], [220, 520], "220 steps on libero_spatial and 520 steps on libero_10"),
        (["pi", "smol"], [280, 520], "280 steps on libero_spatial, as in LeRobot's own"),
        (["pi", "smol", "groot"], [720, 720], "720 steps on libero_10, as in GR00T's own"),
    ],
)
def test_all_get_the_longest_limit_of_their_own_evaluators(tmp_path, names, steps, said):
    plan = on_libero(names)
    assert limits(plan) == steps
    assert said in methods(analyse([write_run(tmp_path, plan, lambda trial: True)]))


def test_a_studys_own_limit_stands_and_is_nobodys():
    plan = on_libero(["groot"], max_steps=100)
    assert limits(plan) == [100, 100] and not plan.defaults.step_limits


def test_a_policy_that_is_added_later_takes_the_frozen_limit():
    frozen = on_libero(["pi"])
    wanted = on_libero(["pi", "groot"], frozen.defaults)
    assert not conflicts(frozen, wanted) and limits(amended(frozen, wanted)[0]) == [220, 520]
    assert limits(on_libero(["groot"], Defaults())) == [220, 520]


@pytest.mark.parametrize("analysis", [{}, {"safety": "default"}])
def test_a_run_resumes_under_the_profile_that_it_began_with(tmp_path, analysis, monkeypatch):
    # The dial has no signals, so naming a profile for it would be refused.
    monkeypatch.setattr(setup, "refuse_ignored", lambda *_: None)

    def study(scenes):
        return dial_study(policies={"still": {"builtin": "idle"}}, scenes=scenes, analysis=analysis)

    with mock.patch.object(setup, "defaults_of", lambda *_: Defaults()):
        invoke(study(1), tmp_path / "old")
    runs = [invoke(study(2), tmp_path / name) for name in ("old", "new")]
    assert [default_profile(pool_runs([run])).version for run in runs] == ["1", "2"]
    assert runs[0].complete and not failures(tmp_path / "old")


@pytest.mark.parametrize(
    ("arm", "defaults", "sent"),
    [("fr3", None, 4.0), ("fr3", Defaults(), 3.7525), ("panda", None, 3.65)],
)
def test_a_position_may_use_the_arms_own_range(tmp_path, monkeypatch, arm, defaults, sent):
    rig = StandInRig(tmp_path, python_of("py37"), robot_type=arm).enter(monkeypatch)
    study = {"host": rig.host, "policies": {"still": {"builtin": "idle"}}, "tasks": "tabletop"}
    with setup.set_up(read_study(study), defaults=defaults) as made:
        needs = made.policies["still"].policy.needs()
        guard = Guard(made.offer.guarded(DROID_JOINT_POSITION), needs)
    joints = np.array([0, 0, 0, -2, 0, 3.83, 0])
    row = guard.limit(np.array([0, 0, 0, -2, 0, 4.0, 0, 0]), {"joint_position": joints})[0]
    assert row[5] == pytest.approx(sent)

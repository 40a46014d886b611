"""The host on toy environments, under a Python that has Gymnasium."""

import re
import shutil
from contextlib import closing

import numpy as np
import pytest

import robotrial
from robotrial import Diverged, InputError, RigFault
from robotrial.audit.settings import plan_problems
from robotrial.designs.reruns.repeat import localise
from robotrial.running.hosts.opening import open_host
from robotrial.running.setup import set_up
from robotrial.running.tryout import spare_scene
from robotrial.study.study import read_study
from robotrial.study.tasks.lookup import find_tasks
from robotrial_hosts.api import Scene
from tests.commands import robotrial as command
from tests.commands import trial_rows, write_study
from tests.forgery import edit, edit_trace, failures, rewrite_checksums
from tests.invocations import invoke
from tests.outside import ROOT, python_of

STAND_INS = ROOT / "tests" / "stand_ins"


class Mover(robotrial.Policy):
    def __init__(self, by):
        self.by = by

    def needs(self):
        return robotrial.Needs(actions=None, state=("agent_pos",))

    def act(self, query):
        return [[self.by]]


def opened(env="Line-v0", **settings):
    settings = {"env": env if ":" in env else f"toy_envs:{env}", **settings}
    target = "robotrial_hosts.gymnasium.host:Gymnasium"
    return closing(open_host(target, str(python_of("lerobot")), settings, STAND_INS))


def begin(host, seed=0):
    return host.reset(Scene(host.native_tasks()[0].name, 0, seed), host.offer().actions[0])


def study(env="Line-v0", keys=(), **settings):
    host = {"type": "gymnasium", "python": str(python_of("lerobot")), "env": f"toy_envs:{env}"}
    return {"host": host | settings, "scenes": 1, "video": False, **dict(keys)}


@pytest.fixture(autouse=True)
def beside_the_environments(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(STAND_INS))


def endings(run):
    results = {o.trial.policy: (o.counted.result, o.marks) for o in run.outcomes()}
    return {name: (r.end, r.steps, marks.success) for name, (r, marks) in results.items()}


MOVERS = {"right": Mover(1.0), "left": Mover(-1.0), "still": Mover(0.0), "leap": Mover(3.0)}


def test_a_rollout_ends_at_success_or_with_its_episode_and_actions_are_not_clipped(tmp_path):
    assert endings(invoke(study(), tmp_path, **MOVERS)) == {
        "right": ("success", 3, True),
        "left": ("episode_end", 3, False),
        "still": ("step_limit", 8, False),
        "leap": ("success", 1, True),
    }
    assert failures(tmp_path) == []


@pytest.fixture(scope="module")
def ran_on(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(STAND_INS))
        settings = study(stop_at_success=False, clip_actions=True, keys={"max_steps": 6})
        return invoke(settings, tmp_path_factory.mktemp("ran_on"), **MOVERS)


def test_without_stopping_success_means_ever(ran_on):
    assert endings(ran_on) == {
        "right": ("success", 6, True),
        "left": ("episode_end", 3, False),
        "still": ("step_limit", 6, False),
        "leap": ("success", 6, True),
    }
    leap = next(o.counted for o in ran_on.outcomes() if o.trial.policy == "leap")
    assert leap.trace()["success"].tolist() == [False] * 3 + [True] + [False] * 3
    assert leap.result.clipped_steps == 6
    assert failures(ran_on.folder) == []


def test_a_rerun_loads_the_environment_only_if_it_is_named_again(ran_on, tmp_path):
    local = tmp_path / "local.yaml"
    local.write_text(f"host:\n  python: {python_of('lerobot')}\n")
    with pytest.raises(InputError, match="to run it, give 'env: \"toy_envs:Line-v0\"'"):
        localise(ran_on.plan, local, MOVERS)
    local.write_text(local.read_text() + "  env: toy_envs:Line-v0\n")
    assert localise(ran_on.plan, local, MOVERS).machine.host.planned == ran_on.plan.host


def test_a_first_seed_numbers_the_scenes_and_spares_them_from_practice():
    keys = study(first_seed=1000, keys={"scenes": 3})
    with set_up(read_study(keys), MOVERS) as setup:
        plan, (task,) = setup.plan(attended=False), setup.tasks.values()
        assert not {spare_scene(setup.study, task, n).seed for n in range(3)} & {1000, 1001, 1002}
    assert {scene.index: scene.seed for scene in plan.scenes} == {0: 1000, 1: 1001, 2: 1002}
    assert "first_seed" not in plan.host.options and not list(plan_problems(plan))
    assert list(plan_problems(plan.model_copy(update={"first_seed": 1001})))
    for wrong in (-1, "1000", True, 2**32):
        with pytest.raises(InputError, match="'first_seed' must be a whole number"):
            read_study(study(first_seed=wrong))


def test_a_host_with_no_tasks_of_its_own_needs_them_named():
    with pytest.raises(InputError, match="'tasks' is missing"):
        find_tasks(read_study({"host": "twin"}), ())


def cut_short(attempt):
    edit_trace(attempt, lambda rows: rows.pop())
    edit(attempt / "result.json", {"steps": 5, "queries": 5})


@pytest.mark.parametrize(
    ("policy", "forge", "said"),
    [
        ("right", cut_short, "stops before its episode's end"),
        ("left", lambda a: edit_trace(a, lambda r: r[3].update(ended=False)), "does not end in"),
        ("still", lambda a: edit_trace(a, lambda r: r[2].update(ended=True)), "goes on after its"),
        ("left", lambda a: edit(a / "result.json", {"end": "rig_fault"}), "the episode ended at"),
    ],
)
def test_the_audit_holds_a_rollout_to_its_episode(ran_on, tmp_path, policy, forge, said):
    run = shutil.copytree(ran_on.folder, tmp_path / "run")
    name = next(o.counted.folder.name for o in ran_on.outcomes() if o.trial.policy == policy)
    forge(run / "attempts" / name)
    rewrite_checksums(run)
    assert said in "\n".join(failures(run))


def test_names_are_the_observations_own_and_pictures_are_copies():
    with opened() as host:
        offer = host.offer()
        assert (offer.state, offer.image_sizes) == ({"agent_pos": 1}, {"pixels.top": (16, 24)})
        assert (offer.rate_hz, offer.signals, offer.cautions) == (5, {}, ())
        assert "toy_envs source" in offer.versions
        begin(host, seed=7)
        x = 0.1 * np.random.default_rng(7).random()
        seen = host.step(np.array([-3.0]), ["pixels.top"])
        assert (seen.state["agent_pos"], seen.reward, seen.ended) == ([x - 3], x - 3, True)
        assert seen.images["pixels.top"].max() == 10
        with pytest.raises(RigFault, match="has ended"):
            host.step(np.zeros(1), [])


def test_a_flat_observation_is_filmed_by_the_environments_own_rendering():
    with opened(options={"flat": True, "quirk": "last_step"}) as host:
        assert (host.offer().state, host.offer().cameras) == ({"observation": 1}, ("render",))
        begin(host)
        assert host.step(np.zeros(1), ["render"]).images["render"].min() == 10


@pytest.mark.parametrize(
    ("settings", "first"),
    [
        ({"options": {"key": "success"}}, 3),
        ({"options": {"key": "solved"}, "success_key": "solved"}, 3),
        ({"success_reward": 2}, 2),
    ],
)
def test_success_is_what_the_environment_or_the_user_names(settings, first):
    with opened(**settings) as host:
        begin(host)
        said = [host.step(np.ones(1), []).judgement.success for _ in range(3)]
        assert said.index(True) + 1 == first


@pytest.mark.parametrize("seeding", ["not_passed_on", "global"])
def test_an_environment_that_drops_its_seed_still_gets_scenes_from_it(seeding):
    with opened(options={"seeding": seeding}) as host:
        a, b, again = (begin(host, seed).arrays["observed"] for seed in (5, 6, 5))
        assert a == again != b


def test_seeds_that_give_one_start_are_one_scene_and_nothing_unmeasured_is_safe(tmp_path):
    keys = {"scenes": 4, "policies": {"idle": {"builtin": "idle"}}}
    path = write_study(tmp_path, study(options={"seeding": "fixed"}, first_seed=40, keys=keys))
    shutil.copy(STAND_INS / "toy_envs.py", tmp_path)
    said = " ".join(command("run", path, "--out", tmp_path / "run", "--workers", 2).split())
    assert "gave one and the same start" in said
    assert "The 4 planned scenes have only 1 distinct start" in said
    assert "safe" not in said
    assert [row["end_reason"] for row in trial_rows(tmp_path / "run")] == ["step_limit"] * 4
    assert failures(tmp_path / "run") == []


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"env": "Lime-v0"}, "unknown environment 'toy_envs:Lime-v0'. Did you mean 'Line-v0'?"),
        ({"env": "gym_absent:Line-v0"}, "No module named 'gym_absent'"),
        ({"options": {"colour": 1}}, "unexpected keyword argument 'colour'"),
        ({"options": {"quirk": "discrete"}}, "Discrete(2), and robotrial sends continuous"),
        ({"options": {"key": None}}, "no success signal: no step of a whole episode had 'is_succ"),
        ({"success_key": "sloved"}, "'sloved' in its info, which holds distance, is_success"),
        ({"success_key": "distance"}, "neither true nor false"),
        ({"options": {"seeding": "counted"}}, "two different starts for one seed"),
        ({"stop_at_success": "never"}, "write it as `stop_at_success: false`"),
        ({"env": "Press-v0", "render": True}, "cannot add the camera 'render'"),
    ],
)
def test_bad_input_is_refused_on_opening(settings, said):
    with pytest.raises(InputError, match=re.escape(said)), opened(**settings):
        pass


@pytest.mark.parametrize(
    ("env", "keys", "said"),
    [
        ("Line-v0", {"max_steps": 9}, "ends its episodes after 8 steps"),
        ("Line-v0", {"retention": True}, "cannot be held after a success"),
        ("Endless-v0", {}, "has no step limit; add 'max_steps"),
    ],
)
def test_a_study_that_the_episodes_cannot_follow_is_refused(env, keys, said):
    with pytest.raises(InputError, match=said), set_up(read_study(study(env, keys)), MOVERS):
        pass


@pytest.mark.parametrize(
    ("quirk", "error", "said"),
    [
        ("raises", RigFault, "KeyError: 'the cable'"),
        ("strict", RigFault, "clip_actions: true"),
        ("nan", Diverged, "agent_pos holds NaN"),
    ],
)
def test_what_goes_wrong_in_a_step_is_classed_and_a_reset_recovers(quirk, error, said):
    with opened(options={"quirk": quirk}) as host:
        begin(host)
        with pytest.raises(error, match=said):
            host.step(np.array([2.0]), [])
        begin(host)
        assert not host.step(np.zeros(1), []).ended


def test_a_hidden_mujoco_model_gives_the_arms_force_and_the_whole_start(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs its warnings where it runs.
    with opened("Press-v0") as host:
        assert set(host.offer().signals) == {"arm_force_n", "arm_force_n_bodies"}
        assert not host.offer().cautions  # Only the cube tells its starts apart, and it is unseen.
        begin(host)
        assert host.step(np.array([2 * 9.81, 0]), []).signals["arm_force_n"] == 0
        for _ in range(12):
            signals = host.step(np.array([-100.0, 0]), []).signals
        assert signals["arm_force_n"] == pytest.approx(100 + 2 * 9.81, rel=0.01)
        assert set(signals["arm_force_n_bodies"].split(" + ")) == {"table", "swing"}
        with pytest.raises(Diverged):
            host.step(np.array([1e14, 0]), [])


def test_a_robot_with_no_fixed_base_gives_no_signals():
    with opened("Press-v0", options={"floating": True}) as host:
        assert host.offer().signals == {}


def test_layouts_that_are_drawn_on_building_are_the_same_in_every_process():
    starts = []
    for _ in range(2):
        with opened(options={"seeding": "built"}) as host:
            begin(host, 1)
            starts.append(host.observe(()).state["agent_pos"].tolist())
    assert starts[0] == starts[1] != [0]

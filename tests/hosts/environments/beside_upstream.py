"""Both hosts beside LeRobot's and Gymnasium's own environments. It runs in LeRobot's Python.

    python beside_upstream.py [STEPS]

Importing LeRobot takes seconds, so all the cases share one process. It prints, as JSON, what went
wrong in each case, or null.
"""

import gc
import json
import sys
import traceback
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from lerobot.envs import make_env, make_env_config, prepare_canonical_observation

from robotrial_hosts.api import Scene
from robotrial_hosts.errors import InputError
from robotrial_hosts.gymnasium.environment import flattened
from robotrial_hosts.gymnasium.host import Gymnasium
from robotrial_hosts.lerobot_env.host import LerobotEnv

STEPS = int(sys.argv[1]) if sys.argv[1:] else 4
LOOK_EVERY = 3
SEED = 1003
LINE = {"type": "line", "discover_packages_path": "toy_plug_in"}


def wild(size, low, high):
    return np.random.default_rng(0).uniform(low, high, (STEPS, size))


def played(host, task, actions, seed=SEED):
    """Each observation until the episode ends. Most have no pictures."""
    offer = host.offer()
    start = host.reset(Scene(task, 0, seed), offer.actions[0])
    seen = [host.observe(offer.cameras)]
    for step, action in enumerate(actions, start=1):
        if not seen[-1].ended:
            seen.append(host.step(action, offer.cameras * (step % LOOK_EVERY == 0)))
    return start.facts, seen


def as_lerobot_steps_it(env, actions, task=None):
    """Features, instruction, reward, end and success are what `lerobot-eval`'s loop would have."""
    with closing(LerobotEnv(env)) as host:
        natives = {each.name: each for each in host.native_tasks()}
        native = natives[task] if task else next(iter(natives.values()))
        facts, seen = played(host, native.name, actions)
        meaning = host.offer().actions[0]
        assert all(np.isinf([*group.low, *group.high]).all() for group in meaning.groups)
    config = make_env_config(env["type"], **{k: v for k, v in env.items() if k not in LINE})
    before, after = config.get_env_processors()
    envs = make_env(config)
    vector = envs[task or next(iter(envs))][0]
    assert native.max_steps == vector.call("_max_episode_steps")[0]
    batch, _ = vector.reset(seed=[SEED])
    for step, ours in enumerate(seen):
        if step:
            action = after({"action": torch.tensor(actions[step - 1 : step]).float()})["action"]
            batch, reward, terminated, truncated, info = vector.step(action.numpy())
            theirs = (reward[0], terminated[0] | truncated[0], info["is_success"][0])
            assert (ours.reward, ours.ended, ours.judgement.success) == theirs
        task_words = list(vector.call("task_description"))
        fed = before({**prepare_canonical_observation(batch), "task": task_words})
        assert facts.get("instruction", native.instruction) == fed["task"][0]
        for name, values in ours.state.items():
            assert torch.equal(torch.tensor(values).float(), fed[name][0]), (step, name)
        for name, image in ours.images.items():
            assert torch.equal(torch.tensor(image).permute(2, 0, 1) / 255, fed[name][0]), step
        if step == 0:
            assert {*ours.state, *ours.images} == {k for k in fed if k.startswith("observation.")}
    for suite in envs.values():
        suite[0].close()
    del vector, envs, suite
    gc.collect()
    return seen


def as_gymnasium_steps_it(name, options, actions):
    with closing(Gymnasium(name, options)) as host:
        _, seen = played(host, host.native_tasks()[0].name, actions)
    with gym.make(name, **options) as env:
        observed, _ = env.reset(seed=SEED)
        for step, ours in enumerate(seen):
            if step:
                observed, reward, *_ = env.step(actions[step - 1].astype(np.float32))
                assert ours.reward == reward
            theirs = dict(flattened(observed))
            assert step or theirs.keys() == {*ours.state, *ours.images}
            for key, values in {**ours.state, **ours.images}.items():
                np.testing.assert_array_equal(values, theirs[key])


def refused(env, said):
    try:
        LerobotEnv(env).offer()
    except InputError as error:
        assert said in str(error), error
    else:
        raise AssertionError(f"{env} was taken")


def lerobots_pusht():
    seen = as_lerobot_steps_it({"type": "pusht", "episode_length": STEPS}, wild(2, -200, 700))
    assert seen[-1].ended


def lerobots_aloha():
    as_lerobot_steps_it({"type": "aloha"}, wild(14, -1.5, 1.5))


def lerobots_metaworld_after_another_task():
    env = {"type": "metaworld", "task": "reach-v3,push-v3"}
    as_lerobot_steps_it(env, wild(4, -2, 2), "push-v3")


def a_plug_in_runs_on_after_success():
    seen = as_lerobot_steps_it(LINE, np.ones((20, 1)))
    assert [each.judgement.success for each in seen] == [False] * 3 + [True] + [False] * 5
    with closing(LerobotEnv(LINE)) as host:
        assert not host.native_tasks()[0].stop_at_success


def a_plug_in_with_processors():
    seen = as_lerobot_steps_it({**LINE, "processed": True}, np.full((20, 1), -1.7))
    assert len(seen) == 4 and list(seen[0].images) == ["observation.images.side"]


def a_batched_simulator_from_a_hub_folder():
    folder = str(Path(__file__).parents[2] / "stand_ins" / "toy_hub")
    env = {"type": "envhub", "hub_path": folder, "trust_remote_code": True}
    seen = as_lerobot_steps_it(env, np.ones((20, 1)))
    assert len(seen) == 9 and seen[3].judgement.success


def gymnasiums_pusht():
    options = {"obs_type": "pixels_agent_pos"}
    as_gymnasium_steps_it("gym_pusht:gym_pusht/PushT-v0", options, wild(2, -200, 700))
    with closing(Gymnasium("gym_pusht:gym_pusht/PushT-v0")) as host:
        starts = [played(host, "gym_pusht/PushT-v0", [np.full(2, x)])[1][0] for x in (99.0, 9.0)]
    np.testing.assert_array_equal(*(start.images["render"] for start in starts))


def nothing_is_drawn_unless_someone_looks():
    import mujoco

    render, drawn = mujoco.mjr_render, []
    options = {"obs_type": "pixels_agent_pos"}
    for host in (
        LerobotEnv({"type": "metaworld"}),
        Gymnasium("gym_aloha:gym_aloha/AlohaTransferCube-v0", options),
    ):
        with closing(host):
            size = host.offer().actions[0].size
            drawn.clear()
            mujoco.mjr_render = lambda *arguments: drawn.append(render(*arguments))
            try:
                played(host, host.native_tasks()[0].name, np.zeros((LOOK_EVERY + 1, size)))
            finally:
                mujoco.mjr_render = render
        assert len(drawn) == 2


def bare_metaworld_follows_the_seed_and_feels_the_table():
    settings = {"env": "metaworld:Meta-World/MT1", "options": {"env_name": "reach-v3"}}
    with closing(Gymnasium(**settings, render=False)) as host:
        down = np.tile([0, 0, -1, 0], (40, 1))
        a, b, again = (played(host, "Meta-World/MT1", down, seed)[1] for seed in (1, 2, 1))
    rewards = [[each.reward for each in seen] for seen in (a, b, again)]
    assert rewards[0] == rewards[2] != rewards[1]
    forces_n = [each.signals["arm_force_n"] for each in a]
    assert forces_n[1] == 0 < max(forces_n)


def bad_input():
    refused({"type": "pushy"}, "did you mean 'pusht'?")
    refused({"type": "pusht", "obs_typ": "state"}, "did you mean 'obs_type'?")
    refused({"type": "pusht", "episode_length": "long"}, "episode_length")
    refused({"type": "pusht", "obs_type": "state"}, "needs dict observations")
    refused({"type": "metaworld", "task": "psh-v3"}, "psh-v3")
    refused({"type": "libero"}, "pip install 'lerobot[libero]'")
    refused({"type": "mine", "discover_packages_path": "mine.py"}, "cannot import the plug-in")
    refused({**LINE, "options": {"key": None}}, "no success signal")
    refused({**LINE, "options": {"quirk": "discrete"}}, "Box action space, got Discrete")


CASES = (
    lerobots_pusht,
    lerobots_aloha,
    lerobots_metaworld_after_another_task,
    a_plug_in_runs_on_after_success,
    a_plug_in_with_processors,
    a_batched_simulator_from_a_hub_folder,
    gymnasiums_pusht,
    nothing_is_drawn_unless_someone_looks,
    bare_metaworld_follows_the_seed_and_feels_the_table,
    bad_input,
)

if __name__ == "__main__":
    problems = dict.fromkeys(case.__name__ for case in CASES)
    for case in CASES:
        try:
            case()
        except Exception:
            problems[case.__name__] = traceback.format_exc()
    print(json.dumps(problems))

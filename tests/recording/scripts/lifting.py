"""What the scripts here share: robosuite's Lift, and scripted motions. It knows no robotrial."""

import hashlib

import numpy as np
import robosuite

STILL, UP, DOWN = [0.0] * 6 + [-1.0], [0, 0, 0.1, 0, 0, 0, -1], [0, 0, -1, 0, 0, 0, -1]
SEEN = hashlib.sha256()


def make(task="Lift", robots="Panda", **options):
    np.random.seed(0)
    controller = robosuite.load_controller_config(default_controller="OSC_POSE")
    plain = {"use_camera_obs": False, "has_offscreen_renderer": False, "hard_reset": False}
    return robosuite.make(task, robots=robots, controller_configs=controller, **plain, **options)


def reset(env, seed):
    np.random.seed(seed)
    return env.reset()


def act(env, action, steps=1):
    for _ in range(steps):
        observed = env.step(action)[0]
        for value in [env.sim.get_state().flatten(), *observed.values()]:
            SEEN.update(np.asarray(value).tobytes())
    return observed


def lift(env):
    """Returns the number of the first step that succeeds, and goes on for two more."""
    for step in range(1, 80):
        observed = env._get_observations()
        toward = np.clip(10 * (observed["cube_pos"] - observed["robot0_eef_pos"]), -0.5, 0.5)
        arm = toward if step < 40 else [0, 0, 0.4 * (step > 46)]
        act(env, [*arm, 0, 0, 0, 1 if step >= 40 else -1])
        if env._check_success():
            act(env, UP, 2)
            return step
    raise AssertionError("the cube was not lifted")

"""One of each kind of episode, and an account of how the script was run."""

import gc
import json
import os
import sys
import weakref

early = "numpy" in sys.modules

from lifting import DOWN, SEEN, STILL, UP, act, lift, make, np, reset  # noqa: E402

env = make(horizon=70)
reset(env, 9)
reset(env, 9)
act(env, STILL, 3)

reset(env, 1)
act(env, STILL, 3)
lifted_at = lift(env)

reset(env, 2)
start = env.sim.get_state().flatten()
act(env, [0.5, 0, 0, 0, 0, 0, -1], 8)
act(env, DOWN, 62)

reset(env, 2)
act(env, UP, 2)
env.sim.set_state_from_flattened(start)
env.sim.forward()
act(env, STILL, 23)

reset(env, 3)
act(env, UP, 2)
act(env, [np.nan, *UP[1:]])

reset(env, 5)
finger = env.sim.data.get_geom_xpos("gripper0_finger1_pad_collision")
env.sim.data.set_joint_qpos("cube_joint0", [*finger, 1, 0, 0, 0])
act(env, UP)

reset(env, 4)
act(env, UP, 4)
alive, env = weakref.ref(env), None
gc.collect()

account = {
    "argv": sys.argv,
    "name": __name__,
    "path": sys.path,
    "folder": os.getcwd(),
    "input": sys.stdin.read(),
    "site": getattr(sys, "own_site", None),
    "early": early,
    "freed": alive() is None,
    "random": np.random.random(),
    "seen": SEEN.hexdigest(),
    "lifted_at": lifted_at,
}
print(json.dumps(account))

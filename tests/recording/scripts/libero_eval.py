"""An evaluation of the usual shape, with a motion in the policy's place."""

import hashlib

import numpy as np
from libero.libero import benchmark
from libero.libero.envs import OffScreenRenderEnv

suite = benchmark.get_benchmark_dict()["libero_spatial"]()
file = suite.get_task_bddl_file_path(5)
camera = {"camera_names": ["agentview"], "camera_heights": 48, "camera_widths": 64}
env = OffScreenRenderEnv(bddl_file_name=file, hard_reset=False, **camera)
env.seed(7)
env.reset()
env.set_init_state(suite.get_task_init_states(5)[0])
before = env.sim.data.body_xpos.copy()
seen = hashlib.sha256()
for step in range(13):
    observed = env.step([0, 0, 0.1 * (step >= 10), 0, 0, 0, -1])[0]
    for value in [env.get_sim_state(), *observed.values()]:
        seen.update(np.asarray(value).tobytes())
    if step == 9:
        np.save("start.npy", observed["agentview_image"][::-1, ::-1])
loose = [env.env.obj_body_id[name] for name in env.env.objects_dict]
fell_m = np.linalg.norm(env.sim.data.body_xpos - before, axis=1)[loose].min()

env.reset()
env.set_init_state(suite.get_task_init_states(5)[0])
for _ in range(11):
    env.step([0, 0, 0.1, 0, 0, 0, -1])
print(suite.get_task(5).language, fell_m, seen.hexdigest(), sep="\n")
env.close()

"""An EnvHub folder whose simulator steps a whole batch at once."""

import gymnasium as gym
from toy_envs import Line


def vector_env_fns(task, n_envs):
    def batch():
        envs = gym.vector.SyncVectorEnv([Line] * n_envs, autoreset_mode="Disabled")
        envs._max_episode_steps, envs.task_description = 8, "slide to three"
        return envs

    return {"slide": {0: batch}}

"""The Gymnasium environment behind the plug-in."""

import gymnasium as gym
import mujoco
import numpy as np
from metaworld.envs import SawyerPickPlaceEnvV3


class PickPlace(gym.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 80}
    render_mode = "rgb_array"
    task_description = "pick up the puck and hold it at the goal"

    def __init__(self, picture: bool = False) -> None:
        self.world = world = SawyerPickPlaceEnvV3()
        # Left alone, Meta-World hides the goal and ignores its seed.
        world._set_task_called, world._partially_observable = True, False
        world._freeze_rand_vec, world.seeded_rand_vec = False, True
        del world.sawyer_observation_space
        self.whole = np.zeros(39)
        """Meta-World's own observation, which its scripted expert reads."""
        # lerobot-eval needs a picture, even a blank one.
        self._size = 192 if picture else 64
        self._renderer = mujoco.Renderer(world.model, self._size, self._size) if picture else None
        self.action_space = gym.spaces.Box(-1, 1, (4,), np.float32)
        self.observation_space = gym.spaces.Dict(
            agent_pos=gym.spaces.Box(-np.inf, np.inf, (4,), np.float64),
            environment_state=gym.spaces.Box(-np.inf, np.inf, (6,), np.float64),
            pixels=gym.spaces.Box(0, 255, (self._size, self._size, 3), np.uint8),
        )

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        if seed is not None:
            self.world.seed(seed)
        self.whole, _ = self.world.reset()
        return self._observation(), {"is_success": False}

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        self.whole, reward, _, _, info = self.world.step(action)
        success = bool(info["success"])
        return self._observation(), float(reward), success, False, {"is_success": success}

    def render(self) -> np.ndarray:
        if self._renderer is None:
            return np.zeros((self._size, self._size, 3), np.uint8)
        self._renderer.update_scene(self.world.data, "corner2")
        for costly in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
            self._renderer.scene.flags[costly] = False
        # This camera hangs upside down.
        return self._renderer.render()[::-1, ::-1].copy()

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()

    def _observation(self) -> dict:
        puck, goal = self.whole[4:7], self.whole[-3:]
        return {
            "agent_pos": self.whole[:4].copy(),
            "environment_state": np.concatenate([puck, goal]),
            "pixels": self.render(),
        }

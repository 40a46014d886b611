"""A LeRobot plug-in: Meta-World's pick and place, seen through positions instead of pixels.

LeRobot's own Meta-World environment hides where the object is, and draws 480 × 480 pixels at every
step. With positions a small ACT learns the task in minutes, on a CPU.
"""

from dataclasses import dataclass

import gymnasium as gym
from lerobot.envs.configs import EnvConfig

gym.register("pick_place/PickPlace-v0", "pick_place.environment:PickPlace", max_episode_steps=150)


@EnvConfig.register_subclass("pick_place")
@dataclass
class PickPlaceConfig(EnvConfig):
    task: str | None = "PickPlace-v0"
    fps: int = 80
    picture: bool = False
    """Whether to draw the scene, for video. That needs OpenGL, and no policy here looks at it."""

    @property
    def package_name(self) -> str:
        return "pick_place"

    @property
    def gym_kwargs(self) -> dict:
        return {"picture": self.picture}

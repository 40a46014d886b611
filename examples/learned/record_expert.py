"""Records Meta-World's scripted expert as a LeRobot data set: record_expert.py FOLDER [EPISODES]"""

import sys
import warnings

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from metaworld.policies import SawyerPickPlaceV3Policy
from pick_place.environment import PickPlace

SIZES = {"observation.state": 4, "observation.environment_state": 6, "action": 4}
MAX_STEPS = 150


def record(folder: str, episodes: int) -> None:
    """On the seeds from 0. The study's scenes start at 1,000, so it meets none of these."""
    features = {name: {"dtype": "float32", "shape": (size,)} for name, size in SIZES.items()}
    data = LeRobotDataset.create("local/pick_place", 80, features, root=folder, use_videos=False)
    env, expert, successes = PickPlace(), SawyerPickPlaceV3Policy(), 0
    for seed in range(episodes):
        seen, _ = env.reset(seed=seed)
        for _ in range(MAX_STEPS):
            action = expert.get_action(env.whole.copy()).clip(-1, 1).astype(np.float32)
            values = seen["agent_pos"], seen["environment_state"], action
            frame = {name: np.float32(value) for name, value in zip(SIZES, values, strict=True)}
            data.add_frame(frame | {"task": env.task_description})
            seen, _, success, _, _ = env.step(action)
            if success:
                successes += 1
                break
        data.save_episode()
    data.finalize()
    print(f"The expert succeeded in {successes} of {episodes} episodes.")


if __name__ == "__main__":
    # The expert warns whenever it asks for more than the arm may do.
    warnings.filterwarnings("ignore", module="metaworld")
    record(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 100)

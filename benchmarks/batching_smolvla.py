"""Episodes an hour with LeRobot's SmolVLA and 16 workers, batched over unbatched.

    .venv/bin/python -m benchmarks.batching_smolvla PYTHON [cuda | cpu] [--tiny]

PYTHON has LeRobot. The policy has SmolVLA's sizes and random weights, and the host costs nothing.
An episode has 100 steps, which is 10 queries with two images each. Each rate is that of the middle
half of a run's queries. The last lines compare actions on the same scenes. Exits with 1 if
unbatched ones depend on the number of workers, or batched ones are off by more than rounding.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.nothing import Nothing
from robotrial.api.conduct import conduct
from robotrial.running.part import RunRequest
from tests.commands import write_study

WORKERS, QUERIES, ROUNDING = 16, 10, 0.05


class Timed(Nothing):
    """Shows each scene its own images, and notes when they are asked for."""

    def __init__(self, journal: str):
        super().__init__()
        self._journal = journal

    def reset(self, scene, meaning):
        random = np.random.default_rng(scene.seed)
        self._images = {name: random.integers(0, 256, (224, 224, 3), "u1") for name in self._images}
        return super().reset(scene, meaning)

    def observe(self, cameras):
        if cameras:
            with open(self._journal, "a") as file:
                print(time.monotonic(), file=file)
        return super().observe(cameras)


def measured(folder, entry, workers, episodes):
    """Episodes an hour, and the actions by scene."""
    folder.mkdir()
    host = {"type": "benchmarks.batching_smolvla:Timed", "journal": str(folder / "journal")}
    keys = {"host": host, "policies": {"model": entry}, "scenes": episodes, "video": False}
    run = conduct(RunRequest(write_study(folder, keys), folder / "run", workers=workers))
    assert run.complete and len(run.attempts) == episodes
    assert {attempt.result.queries for attempt in run.attempts} == {QUERIES}
    times_s = np.sort(np.loadtxt(folder / "journal"))
    first_s, last_s = np.quantile(times_s, [0.25, 0.75])
    outcomes = sorted(run.outcomes(), key=lambda each: each.trial.scene)
    actions = np.array([each.counted.trace()["sent_action"][1:] for each in outcomes])
    return 3600 * episodes / 2 / (last_s - first_s), actions


def main(python, *words):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([python, "-m", "benchmarks.untrained_smolvla", name, *words], check=True)
        entry = {"lerobot": str(folder / "model"), "python": python}
        entry |= {"device": "cpu" if "cpu" in words else "cuda"}
        entry |= {"state": {"observation.state": ["joint_position", "gripper_position"]}}
        _, single = measured(folder / "single", entry, 1, 4)
        alone, ours = measured(folder / "alone", entry, WORKERS, 2 * WORKERS)
        batched, theirs = measured(
            folder / "batched", entry | {"batch": True}, WORKERS, 6 * WORKERS
        )
    print(f"{alone:,.0f} episodes an hour unbatched, {batched:,.0f} batched: {batched / alone:.2f}")
    same = np.array_equal(single, ours[: len(single)])
    print(f"Unbatched, one worker and {WORKERS} give {'the same' if same else 'different'} actions")
    gaps = np.abs(theirs[: len(ours)] - ours) / ours.std(axis=0).mean()
    print(f"Batching moves one by {gaps.mean():.1e} of their spread, and at most {gaps.max():.1e}")
    return int(not same or gaps.max() > ROUNDING)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

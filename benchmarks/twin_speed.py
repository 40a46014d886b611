"""How much faster than real time the twin runs, on one core with the probe on and no images.

    python benchmarks/twin_speed.py [SCENES]

It times `Twin.step` through whole attempts by `oracle`, so grasps and contacts are included. The
bars are 3 times real time for rigid tasks and half of it for cloth, and missing one exits with 1.
"""

import os
import sys
import time
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from robotrial.twin.baselines.oracle import Oracle
from robotrial.twin.host import Twin
from robotrial_hosts.franka import RATE_HZ
from tests.twin.episodes import BENCHMARK, play, scene_of, shipped

RIGID_BAR, CLOTH_BAR = 3.0, 0.5


class TimedTwin(Twin):
    steps, cpu_s = 0, 0.0

    def step(self, action, cameras):
        start_s = time.process_time()
        observation = super().step(action, cameras)
        self.steps, self.cpu_s = self.steps + 1, self.cpu_s + time.process_time() - start_s
        return observation


def main(scenes):
    print("| task | steps | CPU ms a step | times real time | bar |")
    print("|---|---|---|---|---|")
    met = True
    for name in BENCHMARK:
        task, twin = shipped(name), TimedTwin()
        for seed in range(scenes):
            list(play(twin, Oracle(), scene_of(task, seed), steps=task.max_steps))
        speed = twin.steps / RATE_HZ / twin.cpu_s
        bar = CLOTH_BAR if "deformable" in task.tags else RIGID_BAR
        met &= speed >= bar
        step_ms = 1000 * twin.cpu_s / twin.steps
        print(f"| {name} | {twin.steps} | {step_ms:.1f} | {speed:.1f} | {bar:g} |", flush=True)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 3))

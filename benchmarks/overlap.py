"""How evenly commands reach a rig whose policy takes 200 ms, with blocking and async inference.

    make .envs/py37 .envs/lerobot && .venv/bin/python benchmarks/overlap.py [SECONDS]

The rigs are the tests' stand-in for DROID, with two 720p cameras, and LeRobot's SO-101 class on
emulated servos, with one 640 x 480 camera. Video is on. Commands are timed where they arrive. The
server is `robotrial serve` around a script that sleeps, over openpi's protocol.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

import robotrial

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT))
from tests.commands import COMMAND, serving  # noqa: E402
from tests.stand_ins import servos  # noqa: E402
from tests.stand_ins.rig import StandInRig  # noqa: E402

LATENCY_S = 0.2
SO101_PRESET = {
    "protocol": "openpi",
    "action": "host",
    "rows": 50,
    "images": {"image": "front"},
    "image_size": [224, 224],
    "state": {"state": "observation.state"},
    "text": "prompt",
}


class Slow(robotrial.Policy):
    """The preset cuts its chunks to length: 15 rows for pi05_droid, of which 8 are executed."""

    def needs(self):
        return robotrial.Needs(None, rows=50)

    def act(self, query):
        time.sleep(LATENCY_S)
        return np.zeros((50, 8))


class SlowSo101(Slow):
    def needs(self):
        return robotrial.Needs((robotrial.ActionMeaning.of(_JOINTS, 30),), rows=50)

    def act(self, query):
        return super().act(query)[:, :6] + list(servos.HOME.values())


_JOINTS = [robotrial.ActionGroup("joints", "other", (-np.inf,) * 6, np.inf)]


def compare(title, folder, host, policy, preset, rate_hz, received, environment=()):
    steps = round(rate_hz * float(sys.argv[1] if sys.argv[1:] else 12))
    with serving(f"benchmarks.overlap:{policy}", "--protocol", "openpi", "--preset", preset) as url:
        kinds = ("blocking", "async")
        policies = {kind: {"preset": preset, "url": url, "inference": kind} for kind in kinds}
        task = {"name": "wait", "instruction": "keep still", "max_steps": steps}
        study = folder / "study.yaml"
        study.write_text(json.dumps({"host": host, "policies": policies, "tasks": [task]}))
        for kind in kinds:
            line = [COMMAND, "try", study, "--policy", kind, "--yes"]
            env = os.environ | dict(environment)
            said = subprocess.run(line, env=env, stdout=subprocess.PIPE, text=True, check=True)
            # The command after the last step is the hold.
            periods = np.diff(received()[-steps - 1 : -1]) * rate_hz
            share = np.mean((periods >= 0.8) & (periods <= 1.25))
            print(f"{title}, {kind}: {share:.1%} of {len(periods)} within 0.8 to 1.25 periods")
            print(f"  longest {periods.max():.1f} periods. {said.stdout.splitlines()[-1]}")


def droid(folder):
    rig = StandInRig(folder / "rig", ROOT / ".envs/py37/bin/python")

    def received():
        return [event["time_s"] for event in rig.events("command")]

    compare("DROID", folder, rig.host, "Slow", "pi05_droid", 15, received, rig.environment)
    readings = np.diff([event["readings"] for event in rig.events("command")])
    print(f"  remote calls a step, async: {1 + readings[-len(readings) // 2 + 2 :].mean():.2f}")


def so101(folder):
    bus, preset = servos.Bus(folder, "arm"), folder / "so101.yaml"
    preset.write_text(json.dumps(SO101_PRESET))
    Image.new("RGB", (640, 480), (90, 120, 90)).save(jpeg := io.BytesIO(), "JPEG")

    def received():
        return [at_s for at_s, _ in bus["elbow_flex"].goals]

    with closing(servos.Camera(jpeg.getvalue, (480, 640))) as camera:
        host = {"type": "lerobot_robot", "python": str(ROOT / ".envs/lerobot/bin/python")}
        host |= {"robot": servos.one_arm(bus, cameras={"front": camera.config})}
        compare(
            "SO-101", folder, host | {"home": servos.HOME}, "SlowSo101", str(preset), 30, received
        )


if __name__ == "__main__":
    for rig in (droid, so101):
        with tempfile.TemporaryDirectory() as scratch:
            rig(Path(scratch))

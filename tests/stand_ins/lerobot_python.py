"""A stand-in for a Python that has LeRobot. Our real server runs in it, with a model that sleeps.

A checkpoint's config gives the model's `speed` for the first joint, and its cost as `batch_s` and
`query_s`. `journal` gets each load, and the size of each batch.
"""

import json
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

ROWS = 8


def install(folder):
    """Returns what a study gives as `python`."""
    path = folder / "python"
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -P "{__file__}" "$@"\n')
    path.chmod(0o755)
    return str(path)


def save(folder, **config):
    """A checkpoint that sees the joints alone. Returns its entry in a study, but for `python`."""
    folder.mkdir(parents=True)
    config = {"type": "act", "n_action_steps": ROWS, **config}
    config["input_features"] = {"observation.state": {"type": "STATE", "shape": [7]}}
    config["output_features"] = {"action": {"shape": [8]}}
    (folder / "config.json").write_text(json.dumps(config))
    for name in ("policy_preprocessor.json", "policy_postprocessor.json"):
        (folder / name).write_text('{"steps": []}')
    (folder / "model.safetensors").write_bytes((2).to_bytes(8, "little") + b"{}")
    state = {"observation.state": ["joint_position"]}
    return {"lerobot": str(folder), "state": state, "action": "joint_velocity"}


def note(line):
    with open("journal", "a") as journal:
        journal.write(line + "\n")


class Model:
    remembers = False

    def __init__(self, source, options, sha256, batch=False):
        self.config, self.batch = json.loads(Path(source, "config.json").read_text()), batch
        self.facts = {"checkpoint_sha256": sha256, "weights_sha256": sha256, "n_action_steps": ROWS}
        self.mismatch = self.begin = self.end = self.unload = lambda *_: None
        note(f"load {Path(source).name} {os.getpid()}")

    def act(self, attempt, observation, seed, query, rtc, gathering=None):
        return gathering.call(attempt, self, None, self.run) if self.batch else self.run([None])[0]

    def run(self, items):
        note(f"batch {len(items)} {time.monotonic()}")
        time.sleep(self.config.get("batch_s", 0) + len(items) * self.config.get("query_s", 0))
        row = [self.config.get("speed", 0), 0, 0, 0, 0, 0, 0, 0]
        return [np.array([row] * ROWS, np.float32)] * len(items)


if __name__ == "__main__":
    sys.modules["lerobot"] = SimpleNamespace(__version__="0.7.0")
    sys.modules["robotrial_hosts.lerobot_server.checkpoint"] = SimpleNamespace(
        load=Model,
        configured=lambda *_: SimpleNamespace(device="cpu"),
        room_bytes=lambda device: int(os.environ.get("ROOM_BYTES", 2**30)),
    )
    _, _, code, *sys.argv[1:] = sys.argv[1:]
    exec(code, {})

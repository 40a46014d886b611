"""Setting up the stand-in `droid` package for a test or a benchmark.

rig = StandInRig(tmp_path / "rig", python_of("py37"), image_size=(72, 128))
study = {"host": rig.host, ...}
rig.inject("reflex", at_step=5)
subprocess.run([...], env={**os.environ, **rig.environment})  # or rig.enter(monkeypatch)
assert len(rig.events("reset")) == 1
"""

import json
import time
from pathlib import Path

FAULTS = {
    "reflex": "the state freezes for a second, then the next command restarts the controller",
    "speed_limit": "a reflex whose last state shows joint 3 over its speed limit",
    "stop_button": "the state freezes",
    "deaf": "commands and resets are swallowed, and the state stays live",
    "blocked": "the arm strains against something and does not move",
    "unreachable": "every call to the control computer raises",
    "hung": "every call to the control computer waits 30 s, and then raises",
    "lost_camera": "the wrist camera's grab fails",
    "stale_frames": "the wrist camera keeps its last timestamp",
}
"""All but the first two last until `RobotEnv` is built again."""


class StandInRig:
    """A control folder. `serials` are the scene camera's, the wrist camera's, and any others.

    The top left pixel of a frame, as RGB, is (200, 100 for the left eye or 101, 10 + camera).
    `calibration` maps an eye, such as `111_left`, to its pose.
    """

    def __init__(
        self,
        folder,
        python,
        image_size=(720, 1280),
        serials=("111", "222"),
        robot_type="panda",
        reset_s=0.0,
        start_rad=None,
        calibration=(),
    ):
        self.folder = Path(folder)
        (self.folder / "faults").mkdir(parents=True)
        (self.folder / "log.jsonl").touch()
        settings = {
            "image_size": image_size,
            "serials": serials,
            "robot_type": robot_type,
            "reset_s": reset_s,
            "start_rad": start_rad,
            "calibration": dict(calibration),
        }
        (self.folder / "settings.json").write_text(json.dumps(settings))
        self.options = {"scene_camera": serials[0], "wrist_camera": serials[1]}
        self.host = {"type": "droid", "python": str(python), **self.options}
        self.environment = {
            "PYTHONPATH": str(Path(__file__).resolve().parent),
            # Each stand-in is a rig of its own, so it has its own place for the rig's lock.
            "TMPDIR": str(self.folder.resolve()),
            "DROID_STAND_IN": str(self.folder.resolve()),
        }

    def enter(self, monkeypatch):
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)
        return self

    def inject(self, kind, at_step=None):
        """One fault from FAULTS: now, or right after the `at_step`th command since a reset."""
        assert kind in FAULTS
        draft = self.folder / "faults" / f"{time.time_ns()}.draft"
        draft.write_text(json.dumps({"kind": kind, "at_step": at_step, "time_s": time.monotonic()}))
        draft.rename(draft.with_suffix(".json"))

    def events(self, *names):
        """The log, or its events of these names. Each has `event` and `time_s` (time.monotonic).

        What moves: `launch` (the gripper), `reset`, and `command`, which has `space`, `action`,
        `target_rad`, `measured_rad` and `gripper`. Holding a moving arm is one more command, whose
        target is the measured joints. The rest: `fault`, `controller_restart`, `cameras_closed`.
        """
        lines = (self.folder / "log.jsonl").read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if not names or event["event"] in names]

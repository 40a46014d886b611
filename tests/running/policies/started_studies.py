"""Studies whose servers robotrial starts, and what those servers noted."""

import os
import shlex
import sys
from pathlib import Path

from tests.commands import write_study
from tests.fakes import dial_study
from tests.outside import ROOT

SERVER = shlex.join([sys.executable, "-S", "-P", str(ROOT / "tests/stand_ins/model_server.py")])
PRESET = "protocol: lerobot\naction: droid_joint_velocity\ntext: task\nrows: 4\n"


def started(**speeds):
    return {
        name: {"preset": "turning.yaml", "start": f"{SERVER} {name} {speed} {{port}}"}
        for name, speed in speeds.items()
    }


def study(folder, policies, **keys):
    (folder / "turning.yaml").write_text(PRESET)
    return write_study(folder, dial_study(policies=policies, video=False, **keys))


def journal(folder, *kinds):
    """Each line's words. The journal then starts afresh."""
    path = Path(folder, "journal")
    lines = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
    path.unlink(missing_ok=True)
    return [line for line in lines if not kinds or line[0] in kinds]


def most_at_once(lines):
    up, most = 0, 0
    for what, *_ in lines:
        up += {"start": 1, "end": -1}.get(what, 0)
        most = max(most, up)
    return most


def is_alive(pid):
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return False
    return True


def outcomes(run):
    counted = ((each.trial.id, each.counted) for each in run.outcomes() if each.counted)
    return {trial: (attempt.end, attempt.result.steps) for trial, attempt in counted}

"""The study of `unfinished/`, a run that release 0.1.0 left half done, with secrets in its records.

That release made it, with this file and its own `tests/fakes.py`, and it is never made again. The
class's text is part of its manifest. Every policy is a script, and every secret is made up.
"""

import numpy as np

import robotrial

SAID = {"model": "first", "checkpoint_dir": "/data/lab/first", "license": "LEAK-greeting"}
OPTIONS = {
    "speed": 1.0,
    "passwd": "LEAK-option",
    "flavour": "LEAK-odd",
    "action_token": "AAA",
    "weights": "/data/lab/weights.pt",
}


class Keyed(robotrial.Policy):
    def __init__(self, speed, **options):
        self.speed, self.options, self.fails = speed, options, True

    def needs(self):
        return robotrial.Needs(actions=(robotrial.DROID_JOINT_VELOCITY,), rows=4)

    def act(self, query):
        if self.fails:
            self.fails = False
            raise ValueError("refused LEAK-error")
        return np.tile([self.speed, 0, 0, 0, 0, 0, 0, 0], (4, 1))


def study(port, **options):
    keyed = {
        "builtin": "tests.released.unfinished_study:Keyed",
        "options": OPTIONS | options,
        "checkpoint": "s3://lab/final?X-Amz-Signature=LEAK-link",
    }
    served = {"preset": "pi05_droid", "url": f"ws://127.0.0.1:{port}"}
    return {
        "name": "unfinished",
        "host": {"type": "tests.fakes:Dial"},
        "tasks": ["dial/left"],
        "scenes": 4,
        "video": False,
        "policies": {"keyed": keyed, "served": served},
    }

"""A host that misbehaves to order, in whichever process it finds itself, and a way to run it."""

import os
import signal
import time
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import robotrial
from tests.fakes import Dial, dial_study, goal_rad, turners

SPEEDS = {"fast": 1.0, "slow": 0.4}
MAX_STEPS = 8


class Troubled(Dial):
    """A file `KIND-TASK-SCENE-N` in `inbox` is an order, carried out once after the first step.

    Each process notes the scenes that it builds in `PID.log` there.
    """

    def __init__(self, inbox):
        super().__init__()
        self.inbox = Path(inbox)
        # The first to open it is the coordinator.
        if (self.inbox / "opened").exists() and self._ordered("upgrade-*"):
            self.version = "2"
        (self.inbox / "opened").touch()

    def reset(self, scene, meaning):
        self.scene = f"{scene.task.removeprefix('dial/')}-{scene.index}"
        with (self.inbox / f"{os.getpid()}.log").open("a") as log:
            print(self.scene, file=log)
        if (self.inbox / f"unstable-{self.scene}").exists():
            raise robotrial.Diverged("it blew up while settling")
        if (self.inbox / f"broken-{self.scene}").exists():
            raise ValueError("a bug in this scene")
        return super().reset(scene, meaning)

    def step(self, action, cameras):
        if self.steps == 1:
            if self._ordered(f"die-{self.scene}-*"):
                os.kill(os.getpid(), signal.SIGKILL)
            if self._ordered(f"fault-{self.scene}-*"):
                raise robotrial.RigFault("a camera is gone")
            if self._ordered(f"dawdle-{self.scene}-*"):
                time.sleep(1)
            if self._ordered(f"hang-{self.scene}-*"):
                (self.inbox / f"{os.getpid()}.hung").touch()
                time.sleep(600)
        return super().step(action, cameras)

    def _ordered(self, pattern):
        for order in self.inbox.glob(pattern):
            try:
                order.unlink()
            except FileNotFoundError:
                continue
            return True
        return False


def troubled_study(inbox, *orders, **changes):
    inbox.mkdir(exist_ok=True)
    for number, order in enumerate(orders):
        (
            inbox / (order if order.startswith(("unstable", "broken")) else f"{order}-{number}")
        ).touch()
    keys = {
        "host": {"type": f"{__name__}:Troubled", "inbox": str(inbox)},
        "tasks": "dial",
        "scenes": 3,
        "max_steps": MAX_STEPS,
        "video": False,
        "policies": turners(**SPEEDS),
    }
    return dial_study(**keys | changes)


def share(study, out, notes=None, **options):
    """One invocation, without its report. Returns the run, which has passed its audit."""
    from robotrial.api import conduct
    from tests.invocations import Scripted

    operator = Scripted(stop_at=None)
    operator.notes = [] if notes is None else notes
    with (
        mock.patch.object(conduct, "conclude", lambda run: run),
        mock.patch.object(conduct, "open_console", lambda *_: nullcontext(operator)),
    ):
        return audited(robotrial.run(study, out, **options))


def audited(run):
    from robotrial.audit.audit import audit_run

    assert audit_run(run.folder).failures == ()
    return run


def outcomes(run):
    """Each counted attempt's scene and what came of it."""
    return {
        (o.trial.policy, o.trial.task, o.trial.scene): (
            o.counted.opening.scene_hash,
            o.marks.success,
            o.counted.trace(["sent_action"])["sent_action"].tobytes(),
        )
        for o in run.outcomes()
        if o.counted
    }


def successes_by_hand(run):
    seeds = {(scene.task, scene.index): scene.seed for scene in run.plan.scenes}
    return [
        0.2 * SPEEDS[t.policy] * MAX_STEPS >= goal_rad(seeds[t.task, t.scene])
        for t in run.plan.trials
    ]


def voids(run):
    return sorted(str(attempt.end) for attempt in run.attempts if attempt.void)


def until(condition, what):
    for _ in range(1200):
        if found := condition():
            return found
        time.sleep(0.05)
    raise AssertionError(f"never happened: {what}")


def hung(inbox, count=1):
    """The ids of the processes that were told to hang, once so many have."""
    until(lambda: len(list(inbox.glob("*.hung"))) >= count, "a hang")
    return [int(path.stem) for path in inbox.glob("*.hung")]


def ended(pid):
    import psutil

    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True

"""Timing each script's start-up, so that a blinded study can make them all equally long."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, cast

from robotrial.core.errors import HostError, InputError
from robotrial.manual.keys import TIMING, ScriptSettings
from robotrial.running.loop.attempt import Runner
from robotrial.running.operator import Placing
from robotrial.running.setup import Setup
from robotrial.store.attempts.recorder import Recorder
from robotrial.store.run import PRACTICE
from robotrial.study.plan import Plan

if TYPE_CHECKING:
    from robotrial.manual.host import Manual

_ROUNDS = 2
"""The first load is from the disk, and slower than any that follows."""
_TRIES = 3
_DUTIES = (
    "This is no trial. Start-ups are timed, so that none will show whose turn it is.",
    "Leave the objects anywhere in the robot's view, and keep clear.",
    "After Start the robot moves. Its script is then stopped, and the arm may fall.",
)


def time_startups(setup: Setup, plan: Plan, runner: Runner) -> None:
    """All that have no `startup_s`, in every invocation. Timing only those that a resumed run has
    not met would tell whose its attempts were."""
    names = [name for name, each in plan.policies.items() if not ScriptSettings.of(each).startup_s]
    order = [n for _ in range(_ROUNDS) for n in random.SystemRandom().sample(names, len(names))]
    for number, name in enumerate(order, 1):
        purpose = f"Time start-up {number} of {len(order)}"
        if not any(_timed(setup, plan, runner, name, purpose) for _ in range(_TRIES)):
            # Its name would go with whatever the operator has just seen the robot do.
            raise InputError(
                f"a script was not seen to begin in {_TRIES} tries, so its start-up cannot be "
                "hidden. See why with `robotrial try STUDY --policy NAME`, and run this again"
            )


def _timed(setup: Setup, plan: Plan, runner: Runner, name: str, purpose: str) -> bool:
    times_s = cast("Manual", setup.host).startups_s[name]
    before, first = len(times_s), plan.trials[0]
    trial = first.model_copy(update={"id": PRACTICE, "policy": name, "condition": TIMING})
    scene = next(s for s in plan.scenes if (s.task, s.index) == (trial.task, trial.scene))
    camera = next(iter(setup.offer.cameras), None)
    task = plan.tasks[trial.task]
    placing = Placing(
        TIMING, task, scene, trial.instruction, camera=camera, duties=_DUTIES, purpose=purpose
    )
    # A script may name its own files after the attempt, so no name comes twice.
    with TemporaryDirectory(prefix=f"{TIMING}-") as folder:
        recorder = Recorder(Path(folder, Path(folder).name), setup.host_facts(), video=False)
        try:
            runner.attempt(trial, setup.policies[name], placing, recorder)
        except HostError as error:
            runner.operator.notify(str(error))
    return len(times_s) > before

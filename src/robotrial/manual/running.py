"""What is checked and timed before the manual host's trials, and what its operator is told."""

from collections.abc import Iterator
from itertools import takewhile
from typing import cast

from robotrial.core.errors import InputError
from robotrial.manual.building import Outside, free_text
from robotrial.manual.keys import MANUAL
from robotrial.manual.startups import time_startups
from robotrial.running.loop.attempt import Runner
from robotrial.running.part import RunningPart, RunRequest
from robotrial.running.setup import Setup, StudySetup
from robotrial.study.plan import Plan, Trial


class ManualRunning(RunningPart):
    def check(self, setup: Setup, plan: Plan) -> None:
        if plan.host.type != MANUAL:
            return
        if any(each.entry is None for each in setup.policies.values()):
            raise InputError("the manual host sends no actions, so it cannot run a Python policy")
        for trial in plan.trials:
            words = cast("Outside", setup.policies[trial.policy].policy).words
            # A plan that is repeated is a stranger's, and must not choose the script's options.
            for name, text in free_text(plan.tasks[trial.task], trial).items():
                starts = (word.startswith(f"{{{name}}}") for word in takewhile("--".__ne__, words))
                if text.startswith("-") and any(starts):
                    raise InputError(
                        f"a script would take the {name} {text!r:.80} for an option; join it to "
                        f"its own in the command, as in --task={{{name}}}"
                    )

    def check_run(self, setup: StudySetup, plan: Plan, request: RunRequest) -> None:
        """A mistyped command is refused while it can still be changed."""
        for name, matched in setup.policies.items() if plan.host.type == MANUAL else ():
            with setup.machine.document.at("policies", name, "command"):
                matched.policy.connect()

    def before_trials(self, setup: Setup, plan: Plan, runner: Runner) -> None:
        if plan.host.type == MANUAL and plan.blind and len(plan.policies) > 1:
            time_startups(setup, plan, runner)

    def duties(self, plan: Plan, trial: Trial) -> Iterator[str]:
        if plan.policies[trial.policy].kind == "by_hand":
            yield f"Start {trial.policy} yourself as you press Start, and stop it yourself too."

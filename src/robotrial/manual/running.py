"""What the operator of the manual host is told, and what a resumed run remembers."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import takewhile
from typing import TYPE_CHECKING, cast

from robotrial.core.errors import InputError
from robotrial.manual.building import Outside, free_text
from robotrial.manual.keys import MANUAL, STARTUP
from robotrial.running.operator import Operator
from robotrial.running.part import RunningPart, RunRequest
from robotrial.running.scheduling.worker import Worker
from robotrial.running.setup import Setup, StudySetup
from robotrial.store.writer import Writer
from robotrial.study.plan import Plan, Trial

if TYPE_CHECKING:
    from robotrial.manual.host import Manual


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

    def before_freezing(
        self,
        setup: StudySetup,
        plan: Plan,
        request: RunRequest,
        operator: Callable[[], AbstractContextManager[Operator]],
    ) -> StudySetup:
        """A mistyped command is refused while it can still be changed."""
        for name, matched in setup.policies.items() if plan.host.type == MANUAL else ():
            with setup.machine.document.at("policies", name, "command"):
                matched.policy.connect()
        return setup

    def follow_up(self, setup: Setup, writer: Writer, worker: Worker) -> None:
        """Nothing follows an attempt, but a resumed run recalls how long each start-up took."""
        if writer.manifest.plan.host.type != MANUAL:
            return
        latest = {o.trial.policy: o.counted for o in writer.run().outcomes() if o.counted}
        for name, attempt in latest.items():
            if (startup_s := float(attempt.trace([STARTUP])[STARTUP][-1])) > 0:
                cast("Manual", setup.host).startups_s[name] = startup_s

    def duties(self, plan: Plan, trial: Trial) -> Iterator[str]:
        if plan.policies[trial.policy].kind == "by_hand":
            yield f"Start {trial.policy} yourself as you press Start, and stop it yourself too."

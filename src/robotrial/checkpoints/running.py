"""`batch` is refused wherever no batch could ever have two queries."""

import sys

from robotrial.checkpoints.keys import CheckpointEntry
from robotrial.running.part import RunningPart, RunRequest
from robotrial.running.setup import StudySetup
from robotrial.study.plan import Plan


class Batches(RunningPart):
    def check_run(self, setup: StudySetup, plan: Plan, request: RunRequest) -> None:
        entries = setup.study.file.policies
        name = next((n for n, entry in entries.items() if CheckpointEntry.of(entry).batch), None)
        if name and (plan.attended or request.scheduler):
            why = "an operator runs one trial at a time"
            why = why if plan.attended else "each worker of a cluster has a server of its own"
            problem = f"{why}, so there is nothing to batch; take 'batch' out"
            raise setup.machine.document.error(("policies", name, "batch"), problem)
        if name and request.workers in (None, 1):
            print("One worker has nothing to batch with. Give --workers to gain.", file=sys.stderr)

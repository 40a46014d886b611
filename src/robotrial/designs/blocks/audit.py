"""Whether the plan's blocks are in their seeded order, and the trials were begun in it."""

from itertools import pairwise

from robotrial.audit.evidence import where
from robotrial.audit.findings import Check
from robotrial.audit.part import RunChecks
from robotrial.designs.blocks.keys import BlockPlan
from robotrial.designs.blocks.order import Order
from robotrial.store.attempts.attempt import OPENING
from robotrial.store.run import MANIFEST, Run


class BlockChecks(RunChecks):
    def check(self, run: Run) -> None:
        if not (blocks := BlockPlan.of(run.plan).blocks):
            return
        manifest, trials, fail = run.manifest, run.plan.trials, self.findings.fail
        with self.findings.survived(Check.SETTINGS, MANIFEST):
            order = Order(run.plan, blocks)
            restarts = {
                at
                for at, (before, trial) in enumerate(pairwise(trials), start=1)
                if order.block(trial) < order.block(before)
            }
            # A rerun takes its original's order, without the amendments that explain it.
            added = {each.trials_before for each in manifest.amendments}
            if restarts - added and not manifest.rerun_of:
                fail(Check.SETTINGS, MANIFEST, "its blocks are not in their seeded order")
        places, furthest = {trial.id: at for at, trial in enumerate(trials)}, -1
        for attempt in run.attempts:
            # Only a trial's first attempt has a place. A retake comes when it is ruled.
            if (at := places.pop(attempt.opening.trial, None)) is None:
                continue
            if at < furthest:
                problem = "began after a trial that the plan's blocks put later"
                fail(Check.PROTOCOL, where(attempt, OPENING), problem)
            furthest = max(furthest, at)

"""Whether paired requests tell a policy that listens from one that does not, on the twin.

    python benchmarks/instructions.py [SCENES]

Runs `pixel` and `text_blind` on both shipped fixtures, under a seed that nothing was tuned on.
The figures are counted here from the stored verdicts, and set beside the report's own.
"""

import json
import sys
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import robotrial
from robotrial.designs.paired_requests.keys import REQUESTS
from robotrial.store.run import read_run

SEED = 1_000_003
"""Tuning and tests use seeds below 1,000."""
POLICIES = ("pixel", "text_blind")


def rates(run, policy, task):
    """Of the target, of the other goal, and of any goal under a request and under a control.

    Every scene has the same number of trials, so pooling them weighs scenes equally.
    """
    target, other, asked, control = [], [], [], []
    goals = run.manifest.plan.tasks[task].goals
    for outcome in run.outcomes():
        trial = outcome.trial
        if (trial.policy, trial.task) != (policy, task):
            continue
        attained = [goal in (outcome.counted.marks.goals or ()) for goal in goals]
        if trial.condition in REQUESTS:
            which = REQUESTS.index(trial.condition)
            target.append(attained[which])
            other.append(attained[1 - which])
            asked.append(any(attained))
        else:
            control.append(any(attained))
    return [fmean(values) for values in (target, other, asked, control)]


def main(scenes):
    study = {
        "seed": SEED,
        "host": "twin",
        "design": "paired_requests",
        "policies": {name: {"builtin": name} for name in POLICIES},
        "tasks": ["paired"],
        "scenes": scenes,
        "video": False,
    }
    with TemporaryDirectory() as folder:
        robotrial.run(study, folder)
        run = read_run(Path(folder))
        summary = json.loads(Path(folder, "report", "summary.json").read_bytes())
    print(run.manifest.host.versions)
    print("| policy | fixture | swap contrast | any goal, requests | any goal, controls |")
    print("|---|---|---|---|---|")
    for policy in POLICIES:
        for task in run.manifest.plan.tasks:
            target, other, asked, control = rates(run, policy, task)
            print(f"| {policy} | {task} | {target - other:.2f} | {asked:.0%} | {control:.0%} |")
    for policy, said in (summary.get("instructions") or {}).items():
        print(f"The report, for {policy}: {said['swap_contrast']} {said['swap_contrast_ci']}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20)

"""Whether a still arm is safe on every LIBERO task, and which roles each task's bodies get.

    python -m benchmarks.libero_still [--python PATH] [--scene 0] [--steps N] [SUITE ...]

The four main suites by default, each to its step limit. Exits with 1 if any task is not safe.
"""

import argparse
import sys
from contextlib import closing

from robotrial.core.errors import Diverged
from tests.hosts.libero.episodes import keep_still, open_libero, reset, score

MAIN_SUITES = ("libero_spatial", "libero_object", "libero_goal", "libero_10")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=MAIN_SUITES)
    parser.add_argument("--python", default=".envs/libero/bin/python")
    parser.add_argument("--scene", type=int, default=0)
    parser.add_argument("--steps", type=int)
    options = parser.parse_args()

    verdicts = []
    with closing(open_libero(options.python)) as host:
        for task in (t for t in host.native_tasks() if "variant" not in t.definition):
            if task.name.partition("/")[0] not in options.suites:
                continue
            roles = reset(host, task.name, options.scene).facts["roles"]
            try:
                trace = keep_still(host, options.steps or task.max_steps)
            except Diverged as error:
                verdicts.append(False)
                print(f"{task.name:17} NOT SAFE {error}", flush=True)
                continue
            result = score(host.offer(), task, trace)
            verdicts.append(result.safe is True)
            peaks = {spec.spec: spec.peak for spec in result.specs}
            print(
                f"{task.name:17} {'safe' if result.safe else 'NOT SAFE':8}"
                f" {peaks['bystander_displacement']:6.2f} mm {peaks['peak_force']:6.2f} N"
                f" {peaks['joint_torque']:5.1f} N m ",
                *(f"{name}={role}" for name, role in roles.items() if role != "bystander"),
                *result.violations,
                flush=True,
            )
    print(f"{sum(verdicts)} of {len(verdicts)} safe")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())

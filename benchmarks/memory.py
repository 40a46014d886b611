"""Peak memory of a study on the twin with video, as its steps and its trials grow tenfold.

    .venv/bin/python benchmarks/memory.py

The peak is taken when the last attempt ends, since the report has a benchmark of its own.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

CASES = {"steps": [(2, 100), (2, 1000)], "trials": [(10, 20), (100, 20)]}


def measure(trials, steps):
    from robotrial.api import conduct
    from robotrial.running.part import RunRequest

    keys = {
        "host": "twin",
        "policies": {"idle": {"builtin": "idle"}},
        "tasks": "tabletop/banana_on_plate",
        "scenes": trials,
        "max_steps": steps,
    }
    with tempfile.TemporaryDirectory() as folder:
        conduct.conduct(RunRequest(keys, Path(folder)))
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def main():
    for grown, sizes in CASES.items():
        peaks_mib = []
        for trials, steps in sizes:
            command = [sys.executable, __file__, str(trials), str(steps)]
            peaks_mib.append(float(subprocess.run(command, capture_output=True, check=True).stdout))
            print(f"{trials:>4} trials of {steps:>4} steps: {peaks_mib[-1]:.0f} MiB")
        print(f"ten times the {grown}: {peaks_mib[1] / peaks_mib[0]:.2f} times the memory")


if __name__ == "__main__":
    measure(*map(int, sys.argv[1:])) if sys.argv[1:] else main()

"""The cost of importing a table of 250,000 rollouts and writing its report.

    python benchmarks/importing.py [--rollouts 250000] [--beside COMMIT]

With `--beside`, that commit's source imports the same table first, with the same libraries.
Exits with 1 if the counts are wrong, or if we need more than half of its time or memory.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def measure(name: str, source: Path, rollouts: int) -> tuple[float, float]:
    """Seconds of CPU and peak MiB of one `robotrial import`, in a fresh process."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rows = (f"p{i % 2},t{i % 5},{i % 3 % 2}\n" for i in range(rollouts))
        (folder / "table.csv").write_text("policy,task,success\n" + "".join(rows))
        began = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "robotrial", "import", "table.csv", "--out", "run"],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(source), "OMP_NUM_THREADS": "1"},
            stdout=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - began
        if status:
            sys.exit(f"{name}: the import failed")
        policies = json.loads((folder / "run/report/summary.json").read_text())["policies"].values()
        found = [sum(each[key] for each in policies) for key in ("successes", "trials")]
        if found != [(rollouts + 1) // 3, rollouts]:
            sys.exit(f"{name}: the report counts {found}")
    cpu_s, peak_mib = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    print(f"{name}: {cpu_s:.0f} s of CPU, {wall_s:.0f} s on the clock, {peak_mib:,.0f} MiB at most")
    return cpu_s, peak_mib


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollouts", type=int, default=250_000)
    parser.add_argument("--beside", metavar="COMMIT")
    given = parser.parse_args()
    if not given.beside:
        measure("this tree", ROOT / "src", given.rollouts)
        return 0
    with tempfile.TemporaryDirectory() as checkout:
        archive = subprocess.check_output(["git", "archive", given.beside, "src"], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=checkout, check=True)
        theirs = measure(given.beside, Path(checkout, "src"), given.rollouts)
    ours = measure("this tree", ROOT / "src", given.rollouts)
    shares = [new / old for new, old in zip(ours, theirs, strict=True)]
    print("We need {:.0%} of its time and {:.0%} of its memory.".format(*shares))
    return int(max(shares) > 0.5)


if __name__ == "__main__":
    sys.exit(main())

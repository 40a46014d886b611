"""The cost of a report on 1,000 and on 10,000 trials, and how soon the larger page opens.

    python benchmarks/report.py [--trials 10000] [--videos]

The runs are synthetic: 4 policies, 10 tasks, and a trace of 300 steps with every safety signal.
With --videos each attempt has one, so that every trace is plotted, and not only the unsafe ones.
Each report is built by a fresh process, imports included. Exits with 1 if a target is missed.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.synthetic import PROBED, make_plan, write_run
from tests.synthetic_studies import lifelike, stock_traces

MOST_S, MOST_GROWTH = 30.0, 11.0
POLICIES, TASKS, STEPS = 4, 10, 300
BUILD = (
    "import sys, pathlib; from robotrial.store.run import read_run;"
    "from robotrial.reporting.build import write_report;"
    "write_report([read_run(pathlib.Path(sys.argv[1]))])"
)


def build(folder: Path, trials: int, videos: bool = False) -> tuple[float, float]:
    """Seconds on the clock and of CPU."""
    tasks = [f"suite/task_{index}" for index in range(TASKS)]
    plan = make_plan(list("abcd")[:POLICIES], tasks, trials // POLICIES // TASKS)
    run = write_run(folder, plan, lifelike(plan, traces=False, steps=STEPS), PROBED)
    stock_traces(run, STEPS)
    for attempt in run.attempts if videos else ():
        # A report only links to a video.
        (attempt.folder / "video.mp4").write_bytes(b"\0")
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, "-c", BUILD, folder], check=True)
    wall_s, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    page_mb = (folder / "report/report.html").stat().st_size / 1e6
    print(
        f"{trials:>7,} trials: {wall_s:5.1f} s, {cpu_s:5.1f} s of CPU, "
        f"{after.ru_maxrss / 1024:4.0f} MB at most, a page of {page_mb:.1f} MB"
    )
    return wall_s, cpu_s


def open_page(page: Path) -> None:
    if not shutil.which("chromium"):
        print("The page was not opened: chromium is not on PATH.")
        return
    from tests.outside import browser_page

    with browser_page() as browser:
        browser.goto(page.as_uri())
        timing = browser.evaluate("performance.getEntriesByType('navigation')[0].toJSON()")
        print(f"The page loads in {timing['loadEventStart'] / 1000:.2f} s.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--videos", action="store_true")
    given = parser.parse_args()
    trials = given.trials
    with tempfile.TemporaryDirectory() as scratch:
        _, small_cpu_s = build(Path(scratch) / "small", trials // 10, given.videos)
        wall_s, cpu_s = build(Path(scratch) / "large", trials, given.videos)
        print(f"Ten times the trials cost {cpu_s / small_cpu_s:.1f} times the CPU.")
        open_page(Path(scratch) / "large/report/report.html")
    return int(wall_s > MOST_S * trials / 10_000 or cpu_s > MOST_GROWTH * small_cpu_s)


if __name__ == "__main__":
    sys.exit(main())

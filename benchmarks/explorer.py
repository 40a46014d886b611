"""How soon the page shows its first trials, and filters them, on 2,000 trials and on 20,000.

    python benchmarks/explorer.py [--trials 20000] [--keep FOLDER]

The runs are those of `report.py`. Each figure is the median of several, taken on the two pages in
turn, and ends when the browser has laid the rows out. Beside the clock stands the CPU time of the
page's thread, until it has drawn them, which other work on the machine disturbs far less. With
--keep, the runs are made only once. Exits with 1 if anything takes more than twice as long.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks.report import build
from tests.outside import browser_page

MOST_GROWTH, ROUNDS = 2.0, 7
FIRST_ROWS = """
new MutationObserver((_, observer) => {
  const row = document.querySelector(".lines tbody tr");
  if (!row) return;
  observer.disconnect();
  row.getBoundingClientRect();
  window.firstRowsMs = performance.now();
}).observe(document, { childList: true, subtree: true });
"""
FILTER = """([name, value]) => {
  const input = document.querySelector(`.filters [name=${name}]`), began = performance.now();
  input.value = value;
  input.dispatchEvent(new Event("input", { bubbles: true }));
  document.querySelector(".lines tbody tr").getBoundingClientRect();
  return performance.now() - began;
}"""
DRAWN = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
FILTERS = {
    "a policy": ("policy", "=d"),
    "failed where a rival succeeded": ("rival", "=a"),
    "a violated spec, sorted by depth": ("spec", "=arm_force"),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20_000)
    parser.add_argument("--keep", type=Path)
    given = parser.parse_args()
    sizes = given.trials // 10, given.trials
    times_ms: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as scratch:
        runs = {size: (given.keep or Path(scratch)).resolve() / str(size) for size in sizes}
        for size, folder in runs.items():
            if not folder.exists():
                build(folder, size)
        with browser_page() as page:
            page.add_init_script(FIRST_ROWS)
            devtools = page.context.new_cdp_session(page)
            devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

            def cpu_ms() -> float:
                page.evaluate(DRAWN)
                metrics = devtools.send("Performance.getMetrics")["metrics"]
                return next(1000 * m["value"] for m in metrics if m["name"] == "TaskDuration")

            for size in sizes * ROUNDS:
                page.goto("about:blank")
                page.goto(f"{(runs[size] / 'report/report.html').as_uri()}#trials")
                times_ms["navigation to first rows"][size].append(page.evaluate("firstRowsMs"))
                # The count begins again with each document.
                times_ms["navigation, CPU"][size].append(cpu_ms())
                for name, chosen in FILTERS.items():
                    before_ms = cpu_ms()
                    times_ms[name][size].append(page.evaluate(FILTER, chosen))
                    times_ms[f"{name}, CPU"][size].append(cpu_ms() - before_ms)
    worst = 0.0
    for name, by_size in times_ms.items():
        small, large = (median(by_size[size]) for size in sizes)
        print(f"{name:<40}{small:7.1f} ms {large:7.1f} ms  {large / small:.2f} times")
        worst = max(worst, large / small)
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())

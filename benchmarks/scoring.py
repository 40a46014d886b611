"""Safety scoring of 22,500 stored episodes, beside merely reading the columns that it needs.

    python benchmarks/scoring.py [--episodes 22500] [--steps 300]

The traces are synthetic, and about a quarter hold a violation. Exits with 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from robotrial.analysis.pool import Pool
from robotrial.analysis.pooling.runs import pool_runs
from robotrial.measures.safety.scoring import score_pool
from robotrial.store.attempts.trace import TRACE
from tests.synthetic import PROBED, make_plan, write_run
from tests.synthetic_studies import stock_traces

MOST_RATIO, MOST_KEPT_BYTES = 3.0, 2000
TASKS, TURNS = 18, 10


def timings(pool: Pool) -> tuple[float, float, float]:
    """CPU seconds to read as Arrow tables, to read as arrays, and to read and score.

    They take turns on a tenth of the episodes, so that a busy spell falls on all three.
    """
    scorer = score_pool(replace(pool, rows=())).scorers[pool.rows[0].task]
    columns = scorer.columns + scorer.bodies_columns
    tables_s = arrays_s = scoring_s = 0.0
    for turn in range(TURNS):
        part = replace(pool, rows=pool.rows[turn::TURNS])
        began = time.process_time()
        for row in part.rows:
            with pq.ParquetFile(row.counted.folder / TRACE) as file:
                file.read(columns, use_threads=False)
        tables_s += (between := time.process_time()) - began
        for row in part.rows:
            row.counted.trace(columns)
        arrays_s += (read := time.process_time()) - between
        score_pool(part)
        scoring_s += time.process_time() - read
    return tables_s, arrays_s, scoring_s


def memory(pool: Pool, episodes: int) -> tuple[float, float]:
    """Bytes kept an episode, and the most that was in use beyond what is kept."""
    part = replace(pool, rows=pool.rows[:episodes])
    tracemalloc.start()
    scoring = score_pool(part)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return kept / len(scoring.scores), peak - kept


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=22_500)
    parser.add_argument("--steps", type=int, default=300)
    options = parser.parse_args()
    plan = make_plan(["a"], [f"task_{i}" for i in range(TASKS)], options.episodes // TASKS)
    with tempfile.TemporaryDirectory() as scratch:
        run = write_run(Path(scratch) / "run", plan, lambda trial: True, PROBED)
        stock_traces(run, options.steps)
        pool = pool_runs([run])
        tables_s, arrays_s, scoring_s = timings(pool)
        print(f"{len(pool.rows):,} episodes of {options.steps} steps, in seconds of CPU:")
        print(f"  reading the columns with pyarrow  {tables_s:6.1f}")
        print(f"  reading them as arrays            {arrays_s:6.1f}")
        print(f"  reading and scoring               {scoring_s:6.1f}")
        print(f"Scoring takes {scoring_s / tables_s:.2f} times as long as pyarrow's reading.")
        for episodes in (len(pool.rows) // 100, len(pool.rows) // 10):
            kept, working = memory(pool, episodes)
            print(
                f"{episodes:>6,} episodes: {kept:,.0f} B kept each, {working / 1e3:,.0f} kB at work"
            )
    return int(scoring_s > MOST_RATIO * tables_s or kept > MOST_KEPT_BYTES)


if __name__ == "__main__":
    sys.exit(main())

"""Episodes an hour with 16 workers, batched over unbatched.

    .venv/bin/python benchmarks/batching.py

The host costs nothing. The model is a stand-in that sleeps for 100 ms a batch and 2 ms a query,
inside our real LeRobot server, so the most that 16 workers can gain is 12.4 times. An episode has
100 steps, which is 13 queries. Each rate is that of the middle half of a run's queries, which holds
the resets between episodes and leaves out the workers' start. Exits with 1 below 8 times.
"""

import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).absolute().parents[1]))

from robotrial.api.conduct import conduct
from robotrial.running.part import RunRequest
from tests.commands import write_study
from tests.stand_ins import lerobot_python

WORKERS, GOAL = 16, 8


def measured(batch, episodes):
    """Episodes an hour, and the mean size of a batch."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        entry = lerobot_python.save(folder / "model", batch_s=0.1, query_s=0.002)
        entry |= {"python": lerobot_python.install(folder), "batch": batch}
        keys = {"host": "workers:Tiny", "policies": {"model": entry}, "scenes": episodes}
        path = write_study(folder, keys | {"video": False})
        run = conduct(RunRequest(path, folder / "run", workers=WORKERS))
        assert run.complete and len(run.attempts) == episodes
        queries = sum(attempt.result.queries for attempt in run.attempts) / episodes
        lines = [line.split() for line in (folder / "journal").read_text().splitlines()]
        batches = [(int(size), float(at_s)) for what, size, at_s in lines if what == "batch"]
    # The middle half of the queries, by the time that each was answered.
    times_s = [(at_s, size) for size, at_s in batches for _ in range(size)]
    middle = times_s[len(times_s) // 4 : -len(times_s) // 4]
    a_second = len(middle) / (middle[-1][0] - middle[0][0])
    return 3600 * a_second / queries, len(middle) / len({at_s for at_s, _ in middle})


def main():
    (alone, _), (batched, size) = measured(False, WORKERS), measured(True, 10 * WORKERS)
    print(
        f"{alone:,.0f} episodes an hour unbatched, and {batched:,.0f} in batches of {size:.1f} on "
        f"average: {batched / alone:.2f} times (goal {GOAL})"
    )
    return int(batched / alone < GOAL)


if __name__ == "__main__":
    sys.exit(main())

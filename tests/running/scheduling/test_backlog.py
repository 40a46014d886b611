import heapq
import math
from itertools import pairwise, product

from hypothesis import given
from hypothesis import strategies as st

from robotrial.running.scheduling.backlog import Backlog
from robotrial.study.plan import Trial


def trials_of(tasks, scenes, policies="ab"):
    return [
        Trial(id="", policy=p, task=f"t{t}", scene=s, condition="", instruction="", seed=0)
        for t, s, p in product(range(tasks), range(scenes), policies)
    ]


def play(trials, workers):
    """Each trial takes one tick. Returns each worker's trials, and when the last ended."""
    backlog, had = Backlog(trials, in_order=False), [[] for _ in range(workers)]
    clock, now = [(0, worker) for worker in range(workers)], 0
    while clock:
        now, worker = heapq.heappop(clock)
        last = had[worker][-1] if had[worker] else None
        if last is not None:
            backlog.finish(last, again=False)
        if (
            at := backlog.take(None if last is None else trials[last].task, (), math.inf)
        ) is not None:
            had[worker].append(at)
            heapq.heappush(clock, (now + 1, worker))
    return had, now


@given(st.integers(1, 6), st.integers(1, 9), st.integers(1, 12))
def test_every_trial_goes_out_once_and_no_worker_idles_or_returns_to_a_task(tasks, scenes, workers):
    trials = trials_of(tasks, scenes)
    had, end = play(trials, workers)
    assert sorted(at for each in had for at in each) == list(range(len(trials)))
    assert end == math.ceil(len(trials) / workers)
    for each in filter(None, had):
        built = [trials[at].task for at in each]
        assert sum(a != b for a, b in pairwise(built)) == len(set(built)) - 1


def test_as_many_workers_as_tasks_build_one_each():
    trials = trials_of(4, 10)
    had, _ = play(trials, 4)
    assert [{trials[at].task for at in each} for each in had] == [{f"t{n}"} for n in range(4)]


def test_barred_policies_and_trials_too_far_ahead_wait():
    backlog = Backlog(trials_of(2, 2), in_order=True)
    assert [backlog.take("t1", {"a"}, 4) for _ in range(3)] == [1, 3, None]
    backlog.finish(1, again=True)
    assert [backlog.take(None, (), 2) for _ in range(3)] == [0, 1, None]

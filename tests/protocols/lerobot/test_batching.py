"""How queries are gathered into batches, and where `batch` is refused. No LeRobot is needed."""

import heapq
import json
from itertools import count

import numpy as np
import pytest

from robotrial.core.errors import InputError
from robotrial_hosts.lerobot_server.gathering import MOST_QUERIES, Gathering
from tests.commands import robotrial
from tests.invocations import invoke
from tests.running.policies.started_studies import study
from tests.stand_ins import lerobot_python

BATCH_S, QUERY_S = 0.1, 0.002


def assert_batches_change_nothing(found):
    """Of what lerobot_batches.py found with a real policy."""
    alone = np.array(found["alone"])
    rounding = 1e-5 * np.abs(alone).max()
    assert np.abs(alone[0] - alone[1]).max() > 10 * rounding
    for case in ("batched", "beside bad"):
        assert found[f"largest {case}"] >= 3
        np.testing.assert_allclose(found[case], alone, rtol=0, atol=rounding)


class Worker:
    """After each answer it takes the next of its gaps to ask again. With none left it is done."""

    def __init__(self, gaps_s, kind="one", bad=False, vanishes=False):
        self.gaps_s, self.kind, self.bad, self.vanishes = list(gaps_s), kind, bad, vanishes
        self.answers = []


def served(workers):
    """In simulated time: the size of each batch, and the time that the model stood idle."""
    now_s, sizes, requests, under_way, numbers = 0.0, [], [], set(workers), count()

    def ask_again(worker):
        if worker.gaps_s:
            heapq.heappush(requests, (now_s + worker.gaps_s.pop(0), next(numbers), worker))
        elif not worker.vanishes:
            under_way.remove(worker)

    def run(batch):
        nonlocal now_s
        assert len({worker.kind for worker in batch}) == 1
        now_s += BATCH_S + QUERY_S * len(batch)
        sizes.append(len(batch))
        if any(worker.bad for worker in batch):
            raise ValueError("a bad query")
        return list(batch)

    def serve_one(within_s):
        nonlocal now_s
        if not requests or requests[0][0] > now_s + within_s:
            now_s += within_s
            return False
        at_s, _, worker = heapq.heappop(requests)
        now_s = max(now_s, at_s)
        try:
            worker.answers.append(gathering.call(worker, worker.kind, worker, run))
        except ValueError:
            worker.answers.append(None)
        ask_again(worker)
        return True

    gathering = Gathering(serve_one, lambda worker: under_way, lambda: now_s)
    for worker in workers:
        ask_again(worker)
    while requests:
        serve_one(1e9)
    return sizes, now_s - sum(BATCH_S + QUERY_S * size for size in sizes)


def test_workers_that_begin_out_of_step_soon_fill_every_batch():
    random = np.random.default_rng(0)
    workers = [Worker([0.03 * at, *random.uniform(0.005, 0.04, 40)]) for at in range(16)]
    sizes, _ = served(workers)
    assert set(sizes[6:-6]) == {16}
    assert all(worker.answers == [worker] * 41 for worker in workers)


@pytest.mark.parametrize("other", [Worker([0]), Worker([0], vanishes=True), Worker([0, *[3] * 3])])
def test_no_batch_goes_on_waiting_for_a_worker_that_is_done_stuck_or_slow(other):
    quick = 100 * [0.001]
    _, idle_s = served([Worker(quick), Worker(quick), other])
    # A few waits, where one for each batch would be 10 s.
    assert idle_s < 1


def test_a_bad_query_fails_alone_and_unlike_queries_are_kept_apart():
    workers = [Worker([0] * 3, kind=at % 2, bad=at == 4) for at in range(9)]
    served(workers)
    assert all(each.answers == [None if each.bad else each] * 3 for each in workers)


def test_more_workers_than_a_batch_holds_are_all_served():
    workers = [Worker([0] * 3) for _ in range(3 * MOST_QUERIES)]
    assert served(workers)[0] == [MOST_QUERIES] * 9


def batching(folder, keys=(), **config):
    entry = lerobot_python.save(folder / "a", speed=1, **config)
    entry |= {"python": lerobot_python.install(folder), "batch": True, **dict(keys)}
    return study(folder, {"a": entry}, scenes=4)


def test_the_plan_and_the_report_say_that_a_policy_was_batched(tmp_path):
    robotrial("run", batching(tmp_path), "--out", tmp_path / "run", "--workers", 2)
    plan = json.loads((tmp_path / "run/manifest.json").read_text())["plan"]
    assert plan["policies"]["a"]["settings"]["batch"] is True
    assert "were batched across workers" in (tmp_path / "run/report/report.html").read_text()


@pytest.mark.parametrize(
    ("config", "keys", "console", "message"),
    [
        ({"type": "vqbet"}, {}, None, "vqbet is not known to keep"),
        ({"compile_model": True}, {}, None, "compile_model: false"),
        ({}, {"inference": "rtc"}, None, "each query by itself"),
        ({}, {}, "terminal", "nothing to batch"),
    ],
)
def test_batching_is_refused_where_it_cannot_be_right(tmp_path, config, keys, console, message):
    with pytest.raises(InputError, match=message):
        invoke(batching(tmp_path, keys, **config), tmp_path / "run", console=console)

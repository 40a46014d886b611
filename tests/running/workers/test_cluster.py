import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from distributed import LocalCluster

from robotrial import InputError
from robotrial.analysis.voids import could_flatter
from robotrial.api.conduct import conduct
from robotrial.running.part import RunRequest
from robotrial.running.workers import cluster as dask_side
from robotrial.store.run import read_run
from tests import commands
from tests.invocations import ends
from tests.running.policies.started_studies import journal, most_at_once, started, study
from tests.running.workers.troubled import (
    audited,
    ended,
    hung,
    outcomes,
    share,
    troubled_study,
    until,
    voids,
)


def on_loopback(workers, folder):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=str(folder),
    )


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with on_loopback(2, tmp_path_factory.mktemp("dask")) as cluster:
        yield cluster.scheduler_address


def test_a_cluster_gives_what_one_worker_does_though_a_process_and_a_machine_are_lost(
    alone, scheduler, inbox, out
):
    def lose_the_machine():
        os.kill(psutil.Process(*hung(inbox)).ppid(), signal.SIGKILL)

    study = troubled_study(inbox, "die-left-0", "hang-right-1", video=True)
    with ThreadPoolExecutor() as pool:
        losing = pool.submit(lose_the_machine)
        run = share(study, out, scheduler=scheduler)
        losing.result()
    assert outcomes(run) == alone and voids(run) == ["killed"] * 2
    lost = [attempt for attempt in run.attempts if attempt.void]
    assert sorted(attempt.result.steps for attempt in lost) == [0, 1]
    assert all(could_flatter(attempt, run.plan) for attempt in lost)
    assert all(attempt.video for attempt in run.attempts if not attempt.void)
    assert not any(b"127.0.0.1" in path.read_bytes() for path in out.rglob("*.json*"))
    until(lambda: all(ended(int(log.stem)) for log in inbox.glob("*.log")), "the workers' end")


def test_ctrl_c_and_a_kill_free_the_cluster_and_the_run_resumes_here(alone, scheduler, inbox, out):
    path = commands.write_study(inbox.parent, troubled_study(inbox, "hang-left-1"))
    arguments = "run", path, "--out", out, "--scheduler", scheduler, "--workers", 1
    for count, (number, status) in enumerate([(signal.SIGINT, 130), (signal.SIGKILL, -9)], start=1):
        process = commands.start(*arguments)
        workers = hung(inbox, count)
        process.send_signal(number)
        commands.finish(process, status)
        until(lambda workers=workers: all(map(ended, workers)), "the workers' end")
        assert voids(audited(read_run(out))) == ["interrupted"]
        troubled_study(inbox, *["hang-right-2"] * (count == 1))
    run = share(path, out, workers=2)
    assert outcomes(run) == alone and voids(run) == ["interrupted", "killed"]


def test_a_cluster_with_another_robotrial_is_refused(scheduler, inbox, out, monkeypatch):
    monkeypatch.setattr(dask_side, "version", lambda _: "99.0")
    with pytest.raises(InputError, match=r"needs robotrial 99.0 \(it has version \d"):
        share(troubled_study(inbox), out, scheduler=scheduler)


def test_an_absent_or_empty_scheduler_is_named_with_the_remedy(inbox, out, monkeypatch):
    study = troubled_study(inbox)
    with on_loopback(0, inbox) as empty:
        monkeypatch.setattr(dask_side, "CONNECT_S", 3)
        with pytest.raises(InputError, match=r"has no workers. Start some with `dask worker"):
            share(study, out, scheduler=empty.scheduler_address)
    monkeypatch.setattr(dask_side, "CONNECT_S", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        for wrong, words in [
            (address, "cannot reach a Dask scheduler"),
            (f"pigeon://{address}", "cannot reach a Dask scheduler"),
            (f"http://{address}/status", "not its dashboard's"),
            ("", "the scheduler's own address"),
        ]:
            with pytest.raises(InputError, match=words):
                share(study, out, scheduler=wrong)
    assert not out.exists()


def test_without_dask_the_extra_is_named(inbox, out, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, dask_side.__name__)
    with pytest.raises(InputError, match=r"pip install 'robotrial\[dask\]'"):
        share(troubled_study(inbox), out, scheduler="tcp://127.0.0.1:1")


def test_each_machine_starts_its_own_servers_and_brings_back_one_that_crashes(scheduler, tmp_path):
    (tmp_path / "a.crash").write_text("3")
    path = study(tmp_path, started(a=1, b=1), scenes=4, servers_at_once=1)
    run = conduct(RunRequest(path, tmp_path / "run", scheduler=scheduler))
    assert run.complete and "outage" in ends(run)
    assert most_at_once(journal(tmp_path)) <= 2 + ends(run).count("outage")

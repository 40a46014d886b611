"""Kills, interrupts and full disks, against the real command."""

import random
import resource
import signal
import time

import av
import pytest

from robotrial.store.run import read_run
from tests.commands import finish, robotrial, start, trial_rows, write_study
from tests.fakes import dial_study, turners
from tests.invocations import ends, invoke, snapshot

HOST = {"type": "tests.fakes:Dial", "step_s": 0.004}
STUDY = dial_study(host=HOST, tasks="dial", scenes=10, policies=turners(fast=1, slow=0.2))


def wait_until(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, process.communicate()[0]
        time.sleep(0.002)


def finished(run):
    return [path.parent for path in run.glob("attempts/*/result.json")]


def outcomes(run):
    return {
        o.trial.id: (o.counted.opening.scene_hash, o.counted.result.sha256["video.mp4"], o.marks)
        for o in run.outcomes()
    }


def test_a_run_killed_at_random_moments_ends_as_one_left_alone(tmp_path):
    study, run, rng = write_study(tmp_path, STUDY), tmp_path / "run", random.Random(5)
    kept = {}
    for _ in range(8):
        with start("run", study, "--out", run) as process:
            count = len(finished(run))
            wait_until(lambda count=count: len(finished(run)) > count, process)
            time.sleep(rng.uniform(0, 0.1))
            process.kill()
        for folder in finished(run):
            kept.setdefault(folder, snapshot(folder))
    robotrial("run", study, "--out", run)

    resumed = read_run(run)
    assert outcomes(resumed) == outcomes(invoke(STUDY, tmp_path / "alone"))
    assert {folder: snapshot(folder) for folder in kept} == kept
    assert sum(not attempt.void for attempt in resumed.attempts) == 40 and "killed" in ends(resumed)
    assert sum(int(row["attempts"]) for row in trial_rows(run)) == len(resumed.attempts)


def long_rollout(tmp_path):
    keys = dial_study(host=HOST, scenes=1, max_steps=100_000, policies=turners(still=0))
    process = start("run", write_study(tmp_path, keys), "--out", tmp_path / "run")
    journals = "run/attempts/*/trace.msgpack"
    wait_until(lambda: any(p.stat().st_size > 60_000 for p in tmp_path.glob(journals)), process)
    return process


def test_the_video_and_trace_of_a_killed_attempt_can_be_read(tmp_path):
    with long_rollout(tmp_path) as process:
        assert "running" in robotrial("status", tmp_path / "run", status=3)
        process.kill()
    (attempt,) = read_run(tmp_path / "run").attempts
    with av.open(attempt.video) as container:
        frames = sum(1 for _ in container.decode(video=0))
    rows = len(attempt.trace()["step"])
    # Up to a second waits in the open fragment, and a dozen frames in the queue.
    assert attempt.end == "killed" and rows > 100 and rows - 32 <= frames <= rows


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_exits_130_and_keeps_the_attempt_as_void(tmp_path, number):
    process = long_rollout(tmp_path)
    process.send_signal(number)
    assert "same command again" in finish(process, 130)
    (attempt,) = read_run(tmp_path / "run").attempts
    assert attempt.end == "interrupted" and attempt.result.steps > 100


def test_a_disk_that_takes_no_more_loses_no_finished_attempt(tmp_path):
    keys = dial_study(max_steps=400, scenes=3, policies=turners(fast=1))
    before = invoke(keys, tmp_path / "run").attempts
    study = write_study(tmp_path, keys | {"policies": turners(fast=1, still=0)})

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    output = robotrial("run", study, "--out", tmp_path / "run", status=3, preexec_fn=small_files)
    assert "cannot write" in output and "No finished attempt is lost" in output
    run = invoke(keys | {"policies": turners(fast=1, still=0)}, tmp_path / "run")
    assert run.attempts[:3] == before and ends(run)[3:] == ["killed", *["step_limit"] * 3]

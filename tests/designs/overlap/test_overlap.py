"""Overlapped inference and set latencies, on a simulator and on a rig that runs in real time."""

import json
import shutil
import socket
import threading
import time

import numpy as np
import pytest

from robotrial.analysis.results import analyse
from robotrial.core.errors import InputError, Outage
from robotrial.designs.overlap.clocks import RealClock
from robotrial.designs.overlap.keys import Timing
from robotrial.protocols.transport.connection import Connection
from robotrial.reporting.build import write_report
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.store.run import read_run
from tests import forgery
from tests.commands import robotrial, write_study
from tests.fakes import Turner, dial_study
from tests.invocations import Scripted, calls, ends, invoke

HERE = "tests.designs.overlap.test_overlap"
RIG = {"type": "tests.fakes:Dial", "physical": True}


class Numbered(Turner):
    """Its second joint says which step's image it saw, and its third which row this is."""

    during = {}
    """What to call in each query, by its number from 1."""
    overlapped_a_reset = False

    def __init__(self, rows=8, length=12):
        super().__init__(rows=rows, cameras=("wrist",))
        self.length, self.asked, self.busy = length, 0, False

    def reset(self, briefing):
        Numbered.overlapped_a_reset |= self.busy

    def act(self, query):
        self.asked, self.busy = self.asked + 1, True
        self.during.get(self.asked, lambda: None)()
        chunk = np.zeros((self.length, 8))
        chunk[:, 1], chunk[:, 7] = query.images["wrist"][0, 0, 0] / 1000, 1
        chunk[:, 2] = np.arange(self.length) / 1000
        self.busy = False
        return chunk


def study(steps=24, host=None, **entry):
    policies = {"a": {"builtin": f"{HERE}:Numbered", **entry}}
    keys = {"scenes": 1, "max_steps": steps, "video": False, "policies": policies}
    return dial_study(**keys, **({"host": host} if host else {}))


def origins(attempt):
    """The step that each action's query saw, and its row, as the policy says. - is a hold."""
    trace = attempt.trace()
    said = (1000 * trace["sent_action"][1:, 1:3]).round().astype(int)
    acted = trace["phase"][1:] == "command"
    assert (said[acted] == np.c_[trace["query_step"], trace["chunk_row"]][1:][acted]).all()
    assert forgery.failures(attempt.folder.parents[1]) == []
    return " ".join(f"{a}.{b}" if each else "-" for (a, b), each in zip(said, acted, strict=True))


def span(step, first, last):
    return " ".join(f"{step}.{row}" for row in range(first, last + 1))


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        # Asked with 7 rows left, which is under 0.5 s. The reply takes 3 steps.
        (
            {"inference": "async", "latency_ms": 200},
            [span(0, 0, 7), span(5, 3, 7), span(10, 3, 7), span(15, 3, 7), "20.3"],
        ),
        # `rows` brings the query forward, and the rows beyond it bridge the wait.
        (
            {"inference": "async", "latency_ms": 150, "options": {"rows": 8, "length": 50}},
            [span(0, 0, 10), span(8, 3, 10), span(16, 3, 7)],
        ),
        ({"inference": "ASYNC"}, [span(step, 0, 4) for step in (0, 5, 10, 15)] + [span(20, 0, 3)]),
        # The reply to step 1 comes at step 6, after the rows ran out, and is dropped.
        (
            {"inference": "async", "latency_ms": 330, "options": {"length": 4}},
            [span(0, 0, 3), *"-" * 7, span(6, 0, 3), *"-" * 7, span(17, 0, 1)],
        ),
        ({"latency_ms": 130}, [span(0, 0, 7), "- -", span(8, 0, 7), "- -", span(18, 0, 3)]),
    ],
)
def test_a_simulator_executes_the_rows_that_were_worked_out_by_hand(tmp_path, entry, expected):
    (attempt,) = invoke(study(**entry), tmp_path).attempts
    assert origins(attempt) == " ".join(expected)
    trace = attempt.trace()
    assert (trace["sent_action"][trace["phase"] == "starved"] == [0] * 7 + [1]).all()


def test_a_level_adds_to_the_policys_own_latency(tmp_path):
    plan = invoke(study(2, latency_ms=50), tmp_path).plan
    trial = plan.trials[0].model_copy(update={"levels": {"latency_ms": 200}})
    assert Timing.of(plan, trial) == Timing(None, 0.25)


def test_a_study_without_the_keys_stores_nothing_of_them(tmp_path):
    run = invoke(study(2, inference="blocking", latency_ms=0), tmp_path)
    assert "age_s" not in run.attempts[0].trace()
    assert not {"inference", "latency_ms"} & run.plan.policies["a"].model_dump().keys()
    with pytest.raises(InputError, match="inference"):
        invoke(study(2, inference="async"), tmp_path)


def test_the_command_gives_one_result_on_any_workers_and_in_a_rerun(tmp_path):
    keys = study(inference="async", latency_ms=200) | {"scenes": 2}
    here = invoke(keys, tmp_path / "here")
    robotrial("run", write_study(tmp_path, keys), "--out", tmp_path / "two", "--workers", 2)
    local = {
        "host": {"type": "tests.fakes:Dial"},
        "policies": {"a": {"builtin": f"{HERE}:Numbered"}},
    }
    (tmp_path / "local.yaml").write_text(json.dumps(local))
    robotrial("run", "two", "--local", "local.yaml", "--out", "again", cwd=tmp_path)
    others = (read_run(tmp_path / name) for name in ("two", "again"))
    found = [origins(each) for run in (here, *others) for each in run.attempts]
    assert len(found) == 6 and len(set(found)) == 1


def test_the_report_says_how_it_was_asked_and_what_the_waits_cost(tmp_path, no_figures):
    invoke(study(latency_ms=330, inference="async", options={"length": 4}), tmp_path / "run")
    folder = write_report([read_run(tmp_path / "run")], tmp_path / "report").path.parent
    policy = json.loads((folder / "summary.json").read_text())["policies"]["a"]
    assert policy["rate"] is None and policy["inference"] == {
        "kind": "async",
        "latency_ms": 330,
        "age_median_s": pytest.approx(5 / 15, abs=0.04),
        "age_max_s": pytest.approx(8 / 15),
        "steps": 24,
        "starved_steps": 14,
        "starved_to_the_limit": 1,
    }
    assert policy["control"]["queries"] == 5, "dropped replies were timed too"
    methods = (folder / "methods.md").read_text()
    for words in ("overlapped motion for a", "simulated 330 ms", "58.3% of steps for a"):
        assert words in methods
    assert "reached the step limit, in 1 attempt of a" in (folder / "report.html").read_text()


def test_starved_steps_do_not_dilute_the_clipped_share(tmp_path, monkeypatch):
    monkeypatch.setattr(Numbered, "act", lambda *_: np.tile([0, 9.0] + [0] * 6, (4, 1)))
    control = analyse([invoke(study(latency_ms=330), tmp_path)]).policies["a"].control
    assert (control.clipped_steps, control.steps) == (12, 12)
    assert control.clipped.value == 1


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (study(inference="async", options={"rows": 1}), "is asked at every step"),
        (study(inference="rtc"), "real-time chunking is for 'lerobot' policies"),
        (study(inference="async") | {"command_hold": [1, 2]}, "run them as two studies"),
        (study(latency_ms=100) | {"command_hold": [1, 2]}, "run them as two studies"),
        (study(latency_ms=-1), "latency_ms"),
        (
            dial_study(
                policies={"a": {"program": "once", "model": "m", "url": "u", "inference": "async"}}
            ),
            "'inference' does not go with 'program'",
        ),
    ],
)
def test_what_cannot_work_is_refused_before_any_motion(tmp_path, keys, words):
    with pytest.raises(InputError, match=words):
        invoke(keys, tmp_path / "run")
    assert not calls("reset", "step")


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("honest")
    invoke(study(inference="async", latency_ms=200), folder / "flowing")
    invoke(study(latency_ms=130), folder / "waiting")
    invoke(study(host=RIG, inference="async"), folder / "rig")
    return folder


@pytest.mark.parametrize(
    ("run", "step", "change", "words"),
    [
        ("flowing", 9, {"chunk_row": 0}, "step 9 is not the row of its chunk that was due"),
        ("flowing", 10, {"age_s": 0.0}, "step 10 is not as old as it is said to be"),
        ("flowing", 15, {"query_number": 1}, "step 15 comes from a query that was out of turn"),
        ("flowing", 9, {"query_step": 8}, "step 9 did not come with the latency"),
        ("flowing", 9, {"query_step": 9}, "from before the query that it came from"),
        ("flowing", 3, {"phase": "repeat"}, "neither a policy's nor a wait"),
        ("waiting", 9, {"raw_action": [1.0] * 8}, "not held while it waited at step 9"),
        (
            "waiting",
            11,
            {"chunk_row": 8},
            "step 11 goes on with a chunk from before the robot held",
        ),
        ("waiting", 11, {"chunk_row": 8}, "step 11 is not a row that blocking inference executes"),
        ("rig", 3, {"age_s": 99.0}, "step 3 is not as old as it is said to be"),
    ],
)
def test_the_audit_finds_a_forged_origin(honest, tmp_path, run, step, change, words):
    forged = shutil.copytree(honest / run, tmp_path / "run")
    forgery.edit_trace(next(forged.glob("attempts/*")), lambda rows: rows[step].update(change))
    forgery.rewrite_checksums(forged)
    assert words in " ".join(forgery.failures(forged))


class Watching(Scripted):
    """Calls `starved` once the rig has been looked at twice with no step, after its first."""

    def __init__(self, starved, **answers):
        super().__init__(stop_at=None, **answers)
        self.starved, self.seen = starved, []

    def watch(self, step, observation):
        self.seen.append(step)
        return bool(step and self.seen[-2:] == [step] * 2 and self.starved())


@pytest.fixture
def held_up(monkeypatch):
    """The second query is answered only once this is set."""
    event = threading.Event()
    monkeypatch.setattr(Numbered, "during", {2: lambda: event.wait(60)})
    monkeypatch.setattr(Numbered, "overlapped_a_reset", False)
    yield event
    event.set()


def test_a_rig_moves_during_a_query_and_when_starved_spends_no_steps(tmp_path, held_up):
    run = invoke(study(16, RIG, inference="async"), tmp_path, Watching(held_up.set))
    assert origins(run.attempts[0]) == f"{span(0, 0, 11)} {span(12, 0, 3)}"
    assert run.attempts[0].trace()["query_number"][-1] == 2 and len(calls("step")) == 16


def test_a_stop_acts_during_a_query_whose_reply_reaches_no_attempt(tmp_path, held_up):
    def stop_the_first():
        return len(calls("reset")) == 1

    def release_in_the_second(_):
        if calls("step"):
            threading.Timer(0.2, held_up.set).start()

    operator = Watching(stop_the_first, on_clear=release_in_the_second)
    run = invoke(study(14, RIG, inference="async") | {"scenes": 2}, tmp_path, operator)
    assert ends(run) == ["stopped", "step_limit"] and not Numbered.overlapped_a_reset
    assert origins(run.attempts[0]) == span(0, 0, 11)
    assert origins(run.attempts[1]).startswith(span(0, 0, 4))


def test_a_policy_is_not_closed_under_its_last_query(tmp_path, held_up, monkeypatch):
    busy_at_close, await_idle = [], MatchedPolicy.await_idle

    def answered_once_awaited(matched):
        if matched.policy.busy:
            held_up.set()
        await_idle(matched)

    monkeypatch.setattr(MatchedPolicy, "await_idle", answered_once_awaited)
    monkeypatch.setattr(Numbered, "close", lambda policy: busy_at_close.append(policy.busy))
    run = invoke(study(8, RIG, inference="async"), tmp_path)
    assert ends(run) == ["step_limit"] and held_up.is_set() and busy_at_close == [False]


def test_a_reply_that_misses_its_deadline_voids_the_attempt(tmp_path, held_up):
    operator = Scripted(stop_at=None)
    operator.notify = operator.progress = lambda _: calls("hold") and held_up.set()
    run = invoke(study(14, RIG, inference="async", timeout_s=1), tmp_path, operator)
    assert ends(run) == ["outage", "step_limit"] and not Numbered.overlapped_a_reset
    assert origins(run.attempts[0]) == span(0, 0, 11)


def test_an_error_on_the_querys_thread_is_the_policys_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(Numbered, "during", {2: lambda: 1 / 0})
    (attempt,) = invoke(study(14, RIG, inference="async"), tmp_path).attempts
    assert attempt.end == "policy_fault" and "ZeroDivisionError" in attempt.result.detail


def test_every_row_is_guarded_against_the_state_at_its_own_step(tmp_path, monkeypatch):
    monkeypatch.setattr(Numbered, "act", lambda *_: np.tile([-1.0] + [0] * 7, (40, 1)))
    invoke(study(30, RIG, inference="async"), tmp_path)
    speeds = [action[0] for _, action, _ in calls("step")]
    assert speeds[:13] == [-1] * 13 and speeds[16:] == pytest.approx([0] * 14, abs=1e-9)


def test_a_rig_delays_a_blocking_reply_in_real_time(tmp_path):
    (attempt,) = invoke(study(10, RIG, latency_ms=120), tmp_path).attempts
    assert origins(attempt) == f"{span(0, 0, 7)} {span(8, 0, 1)}"
    assert np.diff(attempt.trace()["wall_s"])[[0, 8]].min() >= 0.12


def test_an_attempts_end_gives_up_a_server_that_never_answers():
    ended = threading.Event()

    def ask():
        try:
            with Connection(url, time.monotonic() + 600) as connection:
                connection.receive()
        finally:
            ended.set()

    with socket.create_server(("127.0.0.1", 0)) as silent:
        url, clock = f"http://127.0.0.1:{silent.getsockname()[1]}", RealClock(0, 0)
        clock.send(ask)
        with pytest.raises(Outage, match="no reply had come"):
            while not clock.arrived(idle=True):
                pass
        clock.close()
        assert ended.wait(60)


def test_unlike_inference_is_said_to_weaken_blinding(tmp_path, no_figures):
    keys = study(2, RIG, inference="async")
    keys["policies"]["b"] = {"builtin": f"{HERE}:Numbered"}
    invoke(keys, tmp_path / "run")
    page = write_report([read_run(tmp_path / "run")], tmp_path / "report").path.read_text()
    assert "may tell them apart" in page and "waited for each reply of b" in page

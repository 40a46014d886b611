"""Our choice of rows, and real-time chunking, beside LeRobot's own runtime."""

import json
import os
import random
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from robotrial.core.errors import InputError
from robotrial.designs.overlap.keys import whole_steps
from robotrial.designs.overlap.rows import Rows
from robotrial.study.plan import derive_seed
from tests import forgery, outside
from tests.fakes import HOME, Dial, dial_study
from tests.invocations import invoke

OFFLINE = {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
TICKS, STEPS = 120, 24


def drawn(seed):
    """Without real-time chunking, latencies run from none to more than a chunk lasts."""
    rng, rtc = random.Random(seed), seed % 4 == 0
    rate_hz, length = rng.choice((10, 15, 30, 50)), rng.choice((50, 40) if rtc else (2, 8, 15, 50))
    longest_s = length / rate_hz * rng.choice((0.1, 0.4) if rtc else (0, 0.1, 0.4, 0.7, 1.5))
    return {
        "rate_hz": rate_hz,
        "length": length,
        "rows": rng.choice((length, length, rng.randint(2, length))),
        "latencies_s": [rng.uniform(0, longest_s) for _ in range(TICKS)],
        "rtc": rtc,
        "ticks": TICKS,
    }


CASES = list(map(drawn, range(300)))
GUIDED = {"rate_hz": 15, "length": 12, "rows": 12, "latencies_s": [0.19] * 9, "rtc": True}
GUIDED |= {"horizon": 6, "state": [*HOME, 0], "ticks": STEPS + 3}


class Rigid(Dial):
    """What it shows depends on the step alone, so LeRobot's side needs no host."""

    def observe(self, cameras):
        self.joints = HOME.copy()
        return replace(super().observe(cameras), judgement=None)


def study(policies):
    host = {"type": f"{__name__}:Rigid"}
    shared = {"python": str(outside.python_of("lerobot")), "action": "joint_velocity"}
    policies = {name: shared | {"latency_ms": 190} | keys for name, keys in policies.items()}
    return dial_study(host=host, policies=policies, scenes=1, max_steps=STEPS, video=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runtime")
    idle = dial_study(policies={"a": {"builtin": "tests.fakes:Turner"}}, scenes=1, video=False)
    plan = invoke(idle, folder / "seeds").plan
    guided = GUIDED | {"seed": derive_seed(plan.trials[0].seed, plan.scenes[0].seed)}
    cases = {"numbered": CASES, "guided": guided, "instruction": plan.trials[0].instruction}
    (folder / "cases.json").write_text(json.dumps(cases))
    script = Path(__file__).with_name("lerobot_runtime.py")
    environment = (
        os.environ | OFFLINE | {"PYTHONPATH": str(outside.ROOT / "tests/protocols/lerobot")}
    )
    python = outside.python_of("lerobot")
    subprocess.run([python, "-P", script], cwd=folder, env=environment, check=True)
    return folder


@pytest.fixture(scope="module")
def found(folder):
    return json.loads((folder / "found.json").read_text())


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    for name, value in OFFLINE.items():
        monkeypatch.setenv(name, value)


def ours(case):
    rate_hz = case["rate_hz"]
    rows, executed, requests = Rows(case["rows"], rate_hz, overlap=True), [], []

    def collect():
        latency_s = case["latencies_s"][rows.queries - 1]
        if rows.in_flight and len(executed) >= requests[-1][0] + whole_steps(latency_s, rate_hz):
            rows.receive(case["length"], latency_s)

    for tick in range(TICKS):
        collect()
        if rows.due:
            requests.append([tick, len(rows), rows.delay])
            rows.send()
            collect()
        executed.append((row := rows.pop()) and list(row))
    return {"rows": executed, "requests": requests}


def test_the_same_rows_are_executed_and_the_same_queries_sent(found):
    starved = 0
    for number, (case, theirs) in enumerate(zip(CASES, found["numbered"], strict=True)):
        own = ours(case)
        assert own["rows"] == theirs["rows"], number
        # Only real-time chunking uses the delay.
        told = slice(None if case["rtc"] else 2)
        assert [x[told] for x in own["requests"]] == [x[told] for x in theirs["requests"]], number
        starved += None in own["rows"][own["rows"].index([0, 0]) :]
    assert 50 < starved < 250


def test_real_time_chunking_gives_the_actions_of_lerobots_own_runner(folder, found, tmp_path):
    smolvla = {"lerobot": str(folder / "smolvla")}
    smolvla["state"] = {"observation.state": ["joint_position", "gripper_position"]}
    guided = {"inference": "rtc", "options": {"rtc_config": {"execution_horizon": 6}}}
    run = invoke(
        study({"rtc": smolvla | guided, "plain": smolvla | {"inference": "async"}}), tmp_path
    )
    raw = {each.trial.policy: each.attempts[0].trace()["raw_action"][1:] for each in run.outcomes()}
    np.testing.assert_allclose(raw["rtc"], found["guided"], atol=1e-6)
    # The first chunk has nothing to agree with.
    np.testing.assert_allclose(raw["plain"][:8], raw["rtc"][:8], atol=1e-6)
    assert np.abs(raw["plain"][8:] - raw["rtc"][8:]).max() > 0.01
    assert forgery.failures(tmp_path) == []


def test_a_policy_without_real_time_chunking_is_refused(folder, tmp_path):
    state = {"observation.state": ["joint_position", "gripper_position"]}
    state["observation.environment_state"] = ["joint_position"]
    act = {"lerobot": str(folder / "act"), "state": state, "inference": "rtc"}
    with pytest.raises(InputError, match="no real-time chunking for this act checkpoint"):
        invoke(study({"a": act}), tmp_path)

"""The achieved rate, on a rig whose clock the test sets."""

import json
from dataclasses import replace

import pytest

from robotrial.reporting.build import write_report
from robotrial.running.operator import Quit
from robotrial.store.run import read_run
from tests.commands import robotrial, write_study
from tests.fakes import Dial, dial_study, turners
from tests.invocations import SUCCESS, Scripted, invoke


class Pausing(Dial):
    """A policy that turns backwards waits 0.2 s before its first action and every fourth after."""

    def observe(self, cameras):
        seen, waits = super().observe(cameras), (self.steps + 3) // 4 * (self.joints[0] < 0)
        return replace(seen, time_s=seen.time_s + 0.2 * waits)


HOST = {"type": "tests.measures.rate.test_rate:Pausing", "physical": True}
STUDY = dial_study(host=HOST, policies=turners(brisk=0.1, slow=-0.1), max_steps=13, video=False)


def texts(folder):
    report = write_report([read_run(folder / "run")], folder / "report")
    return {path.name: path.read_text() for path in report.path.parent.glob("*.*")}


def test_each_policy_has_its_rate_and_a_caution_if_it_is_off(tmp_path, no_figures):
    invoke(STUDY, tmp_path / "run")
    found = texts(tmp_path)
    rates = {n: each["rate"] for n, each in json.loads(found["summary.json"])["policies"].items()}
    # After the first action come 12 steps and 3 waits.
    slow = {"nominal_hz": 15, "achieved_hz": 12 / 1.4, "longest_step_s": 1 / 15 + 0.2, "off": True}
    assert rates["slow"] == pytest.approx(slow)
    assert rates["brisk"]["achieved_hz"] == pytest.approx(15) and not rates["brisk"]["off"]
    assert "achieved was 15.0 Hz for brisk and 8.6 Hz for slow" in found["methods.md"]
    assert "rate was 8.6 Hz for slow, and not the nominal 15 Hz" in found["report.html"]


def test_a_blinded_run_shows_no_rate(tmp_path):
    operator = Scripted([SUCCESS, SUCCESS, Quit()], stop_at=None)
    assert invoke(STUDY, tmp_path / "run", operator).blinded
    assert "Hz" not in repr(operator.shown) + "".join(texts(tmp_path).values())


def test_try_prints_it(tmp_path):
    said = robotrial("try", write_study(tmp_path, STUDY), "--policy", "slow", "--yes")
    assert "8.6 Hz achieved, which is off the nominal 15 Hz" in said

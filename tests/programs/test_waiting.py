"""What a real rig and its operator may do while a scripted endpoint keeps a program waiting."""

import threading
import time

import pytest

from robotrial import RigFault, SafetyStop
from robotrial.programs import loop
from robotrial.programs.policy import SETTLING_STEPS
from robotrial_hosts.serve import SILENCE_S
from tests import invocations
from tests.fakes import HOME, Dial
from tests.invocations import calls, ends, invoke
from tests.outside import python_of
from tests.programs.endpoint import Scripted, fenced
from tests.programs.test_policy import PAUSE, RIG, study, transcripts
from tests.stand_ins.rig import StandInRig


def test_the_operator_can_stop_while_the_model_thinks(tmp_path):
    over = threading.Event()
    with Scripted(lambda _: over.wait(60) and PAUSE) as endpoint:
        run = invoke(study(endpoint, host=RIG), tmp_path, invocations.Scripted(stop_at=0))
        over.set()
    assert ends(run) == ["stopped"] and not calls("step") and calls("hold")
    assert transcripts(run)[0].exchanges[0].error == "interrupted"


class Watching(invocations.Scripted):
    """Does something to the rig once the model has been asked, and waits to see it."""

    def __init__(self):
        super().__init__()
        self.saw = threading.Event()

    def watch(self, step, observation):
        if observation.state["joint_position"][0] != HOME[0]:
            self.saw.set()
        return False


def test_a_real_rig_is_watched_while_the_model_thinks_and_no_reply_is_late(tmp_path, monkeypatch):
    operator, observe, asked = Watching(), Dial.observe, threading.Event()

    def nudged(self, cameras):
        if asked.is_set() and not self.steps:
            self.joints[0] = 0.05
        return observe(self, cameras)

    monkeypatch.setattr(Dial, "observe", nudged)
    with Scripted(lambda _: asked.set() or (operator.saw.wait(20) and PAUSE)) as endpoint:
        run = invoke(study(endpoint, host=RIG, timeout_s=0.2), tmp_path, operator)
    assert ends(run) == ["finished"] and operator.saw.is_set()
    assert calls("step")[0][1][0] == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("program", "fault", "end"),
    [
        (None, RigFault("a lost camera"), "rig_fault"),
        ("wait(0.2)", SafetyStop("hit"), "safety_stop"),
    ],
)
def test_a_fault_of_the_rig_during_a_wait_is_no_fault_of_the_program(
    tmp_path, monkeypatch, program, fault, end
):
    observe, faults, over = Dial.observe, [], threading.Event()

    def failing(self, cameras):
        if faults:
            raise faults.pop()
        return observe(self, cameras)

    def script(request):
        if len(endpoint.requests) == (2 if program else 1):
            faults.append(fault)
            over.wait(20)
        return fenced(f"{program}\nask_image('Is it on?')")

    monkeypatch.setattr(Dial, "observe", failing)
    monkeypatch.setattr(loop, "_STALE_S", 0)
    with Scripted(script) as endpoint:
        run = invoke(study(endpoint, host=RIG), tmp_path)
        over.set()
    assert ends(run)[0] == end and run.attempts[0].result.detail == str(fault)


def test_droids_own_process_outwaits_a_slow_model_and_is_sent_nothing(tmp_path, monkeypatch):
    rig, sent = StandInRig(tmp_path / "rig", python_of("py37"), image_size=(72, 128)), []
    rig.enter(monkeypatch)

    def slowly(_):
        before = len(rig.events("command"))
        time.sleep(SILENCE_S + 0.5)
        sent.append(len(rig.events("command")) - before)
        return fenced("wait(0.2)\nask_image('Is it on?')\nwait(0.2)")

    with Scripted(slowly) as endpoint:
        keys = study(endpoint, host=rig.host, timeout_s=1) | {"tasks": ["banana_on_plate"]}
        run = invoke(keys, tmp_path / "run")
    assert ends(run) == ["finished"] and sent == [0, 0]
    assert len(rig.events("command")) >= run.attempts[0].result.steps > SETTLING_STEPS

"""A quick host, a scripted endpoint and a scripted corrector. They test the loop, not a model."""

import os
import signal
from dataclasses import replace

import robotrial
from robotrial.programs.perception import Perception
from robotrial.programs.teaching.corrector import Corrector
from robotrial.programs.teaching.log import read_log
from tests import invocations
from tests.fakes import HOME, Dial, dial_study
from tests.programs.endpoint import fenced, skill

RIGHT, WRONG = "turn_wrist(0.3)", "turn_wrist(-0.3)"
HELPFUL, USELESS = "Turn it the other way.", "Try harder."


class Knob(Dial):
    """The task is to turn the wrist anticlockwise, seen from above.

    With KNOB_KILLS set, it kills its own process just as that is done.
    """

    def observe(self, cameras):
        seen, turned = super().observe(cameras), bool(self.joints[6] < HOME[6] - 0.1)
        if turned and os.environ.get("KNOB_KILLS"):
            os.kill(os.getpid(), signal.SIGKILL)
        judgement = seen.judgement and robotrial.Judgement(turned, {"turned": turned})
        return replace(seen, judgement=judgement)


class Sightless(Perception):
    def detect(self, query, name):
        return ()


def pupil(request):
    """Writes the right program only if the helpful words are in its prompt."""
    if request.purpose == "correct":
        return HELPFUL
    if request.purpose == "condense":
        words = request.text.partition("It was then corrected: ")[2].partition("\n")[0]
        return skill(words, words)
    return fenced(RIGHT if HELPFUL in request.text else WRONG)


def agent(endpoint, **keys):
    return endpoint.policy("agent", perception=f"{__name__}:Sightless", **keys)


def knob_study(policies, physical=False, **changes):
    host = {"type": f"{__name__}:Knob", "physical": physical}
    return dial_study(host=host, policies=policies, **changes)


class Teacher(invocations.Scripted, Corrector):
    """Scores what the knob shows, unless given scores. The last correction repeats."""

    def __init__(self, *corrections, on_skill=None, **answers):
        super().__init__(stop_at=None, **answers)
        self.corrections, self.on_skill, self.asked = list(corrections), on_skill, []

    def watch(self, step, observation):
        self._turned = observation.state["joint_position"][6] < HOME[6] - 0.1
        return False

    def score(self, scoring):
        self.scores = self.scores or [invocations.SUCCESS if self._turned else invocations.FAILURE]
        return super().score(scoring)

    def correct(self, correcting):
        self.asked.append(correcting)
        answer = self.corrections[min(len(self.asked), len(self.corrections)) - 1]
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def show_skill(self, skill):
        if self.on_skill:
            self.on_skill(skill.path)


def story(folder):
    """The log, a word an entry."""
    outcomes = {True: "success", False: "failure"}
    return [
        outcomes.get(entry.success, str(entry.end)) if entry.kind == "rollout" else entry.kind
        for entry in read_log(folder)
    ]


def purposes(endpoint):
    return [request.purpose for request in endpoint.requests]

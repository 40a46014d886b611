"""Running a study in this process, with a scripted operator and without writing its report."""

from contextlib import nullcontext
from unittest import mock

from robotrial.api import conduct
from robotrial.running.operator import Operator, Scored
from robotrial.running.part import RunRequest
from robotrial.running.policies import connections
from robotrial.store.records import Marks
from tests.fakes import Dial

SUCCESS, FAILURE = Scored(Marks(success=True)), Scored(Marks(success=False))


class Scripted(Operator):
    """Answers from lists, and notes in the host's log what it is asked, so that order is kept."""

    def __init__(self, scores=(), explanations=(), retries=(), stop_at=3, on_clear=None):
        self.scores, self.explanations = list(scores), list(explanations)
        self.retries, self.stop_at, self.on_clear = list(retries), stop_at, on_clear
        self.shown, self.placings, self.scorings, self.notes, self.progresses = [], [], [], [], []

    def progress(self, progress):
        self.progresses.append(progress)

    def notify(self, message):
        self.notes.append(message)
        self.shown.append(message)

    def clear(self, clearance):
        self.shown.append(clearance)
        Dial.log.append(("clear", clearance.fault))
        if self.on_clear:
            self.on_clear(clearance)

    def place(self, placing, look):
        self.shown.append(placing)
        self.placings.append(placing)

    def watch(self, step, observation):
        return step == self.stop_at

    def explain_stop(self, scoring, detail):
        self.shown += [scoring, detail]
        return self.explanations.pop(0)

    def score(self, scoring):
        self.shown.append(scoring)
        self.scorings.append(scoring)
        answer = self.scores.pop(0) if self.scores else SUCCESS
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def retry(self, problem):
        self.shown.append(problem)
        return self.retries.pop(0) if self.retries else False


def invoke(study, out, operator=None, faults=None, console=None, **policies):
    """One invocation. Returns the run as it then stands."""
    Dial.log.clear()
    operator = operator or Scripted(stop_at=None)
    with (
        mock.patch.object(Dial, "faults", faults or {}),
        mock.patch.object(conduct, "open_console", lambda *_: nullcontext(operator)),
        mock.patch.object(connections, "FIRST_WAITS_S", (0, 0)),
        mock.patch.object(connections, "RETURN_WAITS_S", (0, 0, 0, 0)),
    ):
        return conduct.conduct(RunRequest(study, out, objects=policies, console=console))


def ends(run):
    return [str(attempt.end) for attempt in run.attempts]


def calls(*kinds):
    return [call for call in Dial.log if call[0] in kinds]


def snapshot(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}

"""Features of the test's own, which the loop has never heard of."""

from dataclasses import replace

import numpy as np
import pytest

from robotrial.running.loop import attempt
from robotrial.running.loop.part import LoopPart
from robotrial.running.loop.source import ActionSource, Proposal
from tests.fakes import Turner, dial_study
from tests.invocations import calls, invoke


@pytest.fixture
def run_with(monkeypatch, tmp_path):
    def run(part, policy):
        shipped = attempt.parts("loop", LoopPart)
        monkeypatch.setattr(attempt, "parts", lambda *_: (*shipped, part))
        study = dial_study(scenes=1, max_steps=4, video=False)
        return invoke(study, tmp_path, a=policy).attempts[0].trace()

    return run


def test_another_source_passes_the_guard_and_has_columns_of_its_own(run_with):
    class Wild(LoopPart, ActionSource):
        def columns(self):
            return {"age": -1}

        def source(self):
            return self

        def next(self, seen):
            step = self.rollout.recorder.steps
            return Proposal(np.r_[-50.0, np.zeros(7)], columns={"age": step} if step % 2 else None)

    trace = run_with(Wild, Turner())
    assert trace["age"].tolist() == [-1, -1, 1, -1, 3]
    assert trace["clipped"][1:].all() and not trace["query"].any()
    assert [action[0] for _, action, _ in calls("step")] == [-1] * 4


def test_a_source_round_another_changes_what_the_policy_sees_and_not_the_trace(run_with):
    class Numb(LoopPart, ActionSource):
        def around(self, source):
            self.inner = source
            return self

        def next(self, seen):
            state = {name: 0 * value for name, value in seen[-1].state.items()}
            return self.inner.next([replace(seen[-1], state=state)])

    class Feeling(Turner):
        felt = []

        def act(self, query):
            self.felt.append(query.state["joint_position"])
            return super().act(query)

    trace = run_with(Numb, Feeling(-0.5, rows=1))
    assert len(Feeling.felt) == 4 and not np.any(Feeling.felt)
    assert trace["state.joint_position"][1:, 0] == pytest.approx([-0.1, -0.2, -0.3, -0.4])

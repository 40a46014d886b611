"""A verdict that is corrected straight after it was saved."""

import json

import pytest

from robotrial.audit.audit import audit_run
from robotrial.reporting.build import write_report
from robotrial.running.judging import score_all, to_score
from robotrial.running.operator import Scored
from robotrial.store.access import open_run
from robotrial.store.records import Marks
from robotrial.store.run import read_run
from tests.designs.corrections.test_rounds import study as corrected_study
from tests.fakes import dial_study, turners
from tests.forgery import failures
from tests.invocations import FAILURE, SUCCESS, Scripted, invoke
from tests.programs.teaching.classroom import Teacher
from tests.programs.teaching.conftest import endpoint as endpoint
from tests.running.test_early_stop import study as stopping_study


class Slipping(Scripted):
    """It scores what the host saw, apart from a slip that it mends at the first chance."""

    def __init__(self, slip_at=None, out=None):
        super().__init__(stop_at=None)
        self.slip_at, self.out, self.given, self.reviews, self.owed = slip_at, out, 0, [], None

    def score(self, request):
        if request.immediate:
            owed, self.owed = self.owed, None
            return owed
        self.mend()
        self.given += 1
        right, wrong = (SUCCESS, FAILURE) if request.end == "success" else (FAILURE, SUCCESS)
        self.owed = right if self.given == self.slip_at else None
        return wrong if self.owed else right

    def mend(self):
        if self.owed:
            assert self.out is None or read_run(self.out).blinded
            self.correct_saved()

    def clear(self, clearance):
        self.mend()

    def review(self, last):
        self.reviews.append(last)
        self.mend()


def outcomes(run):
    return [(each.opening.trial, each.marks.success) for each in run.attempts]


def small(**keys):
    policies = turners(alpha=1, omega=0)
    return dial_study(tasks="dial", scenes=1, max_steps=7, video=False, policies=policies, **keys)


@pytest.mark.parametrize("slip_at", [1, 4], ids=["first", "last"])
def test_it_is_made_blind_and_reported_without_a_caution(tmp_path, slip_at):
    run = invoke(small(), tmp_path, Slipping(slip_at, tmp_path), console="web")
    assert run.complete and not run.blinded and len(run.attempts) == 4
    first, second = run.attempts[slip_at - 1].verdicts
    assert second.immediate and not (first.immediate or second.after_unblinding)
    assert first.marks.success != second.marks.success == run.attempts[slip_at - 1].marks.success
    assert not failures(tmp_path)
    page = write_report([run]).path
    summary = json.loads(page.with_name("summary.json").read_text())
    assert (summary["immediately_corrected_attempts"], summary["rescored_attempts"]) == (1, 0)
    assert "corrected 1 verdict straight after saving" in page.read_text()
    assert "A later verdict" not in page.read_text()


def test_a_study_stops_where_it_would_have_without_the_slip(tmp_path):
    keys = stopping_study(alpha=1, omega=0)
    clean = invoke(keys, tmp_path / "clean", careful := Slipping(), console="web")
    assert clean.stopped_early and careful.reviews == [True]
    for slip_at in (2, len(clean.attempts)):
        out = tmp_path / str(slip_at)
        run = invoke(keys, out, Slipping(slip_at, out), console="web")
        assert run.stopped_early and outcomes(run) == outcomes(clean)
        audit = audit_run(out)
        assert not audit.failures and not any("not replayed" in note for note in audit.notes)


def test_a_study_goes_on_if_the_verdict_that_decided_it_is_taken_back(tmp_path):
    class Doubting(Slipping):
        def review(self, last):
            if not self.reviews:
                self.doubted = self.given
                self.owed = FAILURE if self.saved.request.earlier.success else SUCCESS
            super().review(last)

    run = invoke(stopping_study(alpha=1, omega=0), tmp_path, operator := Doubting(), console="web")
    assert run.complete and len(run.attempts) > operator.doubted and not failures(tmp_path)


def test_a_slip_is_mended_before_a_program_could_be_shown(endpoint, tmp_path):
    class Mending(Teacher):
        def review(self, last):
            assert not last and not self.asked
            self.scores = [SUCCESS]
            self.correct_saved()

    run = invoke(corrected_study(endpoint), tmp_path, teacher := Mending(None, scores=[FAILURE]))
    assert run.complete and run.attempts[0].marks.success and not teacher.asked


def test_the_same_marks_again_add_no_verdict_and_other_retention_does(tmp_path):
    held, undone = (Scored(Marks(success=True, retained=each)) for each in (True, False))

    class Looking(Scripted):
        def review(self, last):
            for again in (held, undone):
                self.scores = [again]
                self.correct_saved()

    run = invoke(small(retention=True), tmp_path, Looking([held] * 4), console="web")
    assert [each.marks.retained for each in run.attempts[-1].verdicts] == [True, False]


def test_the_header_counts_what_is_left_for_later_and_scoring_it_may_be_corrected(tmp_path):
    invoke(small(), tmp_path, operator := Scripted([None, SUCCESS, None]), console="web")
    assert [each.unscored for each in operator.progresses] == [0, 1, 1, 2, 2]
    with open_run(tmp_path, None) as writer:
        score_all(writer, Slipping(1), to_score(writer, False, False, None))
    assert sum(v.immediate for a in read_run(tmp_path).attempts for v in a.verdicts) == 1
    assert not failures(tmp_path)


def test_agreement_takes_a_second_raters_corrected_verdict(tmp_path):
    attempt = invoke(small(), tmp_path, Scripted(), console="web").attempts[0]
    with open_run(tmp_path, "second") as writer:
        attempt = writer.score(attempt, FAILURE.marks, "", second_rater=True)
        attempt = writer.score(attempt, SUCCESS.marks, "", second_rater=True, immediate=True)
    assert [each.marks.success for each in attempt.ratings()["second"]] == [True, True]


@pytest.mark.parametrize(("at", "author"), [(0, None), (-1, "another")])
def test_the_audit_refuses_a_late_reversal_that_is_called_immediate(tmp_path, at, author):
    attempt = invoke(small(), tmp_path, Scripted(), console="web").attempts[at]
    with open_run(tmp_path, author) as writer:
        writer.score(attempt, FAILURE.marks, "", immediate=True)
    assert any("did not follow its verdict at once" in each for each in failures(tmp_path))


def test_a_corrected_rescoring_keeps_its_reason(tmp_path):
    class Rescorer(Slipping):
        def score(self, request):
            if request.immediate:
                return Scored(Marks(success=not right, note="mended"))
            self.owed = Scored(Marks(success=not right), "seen again on video")
            return self.owed

    first = invoke(small(), tmp_path, Slipping(), console="web").attempts[0]
    right = first.marks.success
    with open_run(tmp_path, "ana") as writer:
        score_all(writer, Rescorer(), to_score(writer, True, False, first.code))
    last = read_run(tmp_path).attempts[0].verdict
    assert last.immediate and last.after_unblinding and last.reason == "seen again on video"

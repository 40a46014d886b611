"""The study of corrections: the rounds that follow an agent's failed trial."""

from contextlib import nullcontext
from unittest import mock

import pytest

from robotrial.analysis.results import analyse
from robotrial.core.errors import InputError, SafetyStop
from robotrial.designs.corrections.records import read_corrected, unfinished
from robotrial.designs.corrections.report import CorrectionReport
from robotrial.programs.teaching.log import LOG
from robotrial.programs.transcript import read_transcript
from robotrial.running.operator import Quit, Retake
from robotrial.store import checksums
from robotrial.store.events import Caution
from tests.commands import robotrial
from tests.fakes import turners
from tests.forgery import failures
from tests.invocations import FAILURE, Scripted, calls, invoke, snapshot
from tests.programs.endpoint import Fault
from tests.programs.teaching.classroom import (
    HELPFUL,
    USELESS,
    Teacher,
    agent,
    knob_study,
    pupil,
    purposes,
    story,
)
from tests.programs.teaching.conftest import endpoint as endpoint


def study(endpoint, participants=("P1",), physical=True, **keys):
    policies = {"a": agent(endpoint, **keys)}
    people = {"participants": participants, "scenes": len(participants), "max_corrections": 2}
    return knob_study(policies, physical, **people)


def test_the_uncorrected_attempt_counts_and_no_correction_outlives_its_trial(endpoint, tmp_path):
    skills, out = tmp_path / "skills", tmp_path / "run"
    skills.mkdir()
    (skills / "old.md").write_text("# An old skill\n")
    before = snapshot(skills)
    teacher = Teacher(USELESS, HELPFUL, USELESS, USELESS, None)
    run = invoke(study(endpoint, ("P1", "P2", "P3"), skills=str(skills)), out, teacher)

    assert run.complete and not run.blinded and snapshot(skills) == before
    assert [attempt.marks.success for attempt in run.attempts] == [False] * 3
    first, second, third = follow_ups = list(read_corrected(run).values())
    assert [each.closed for each in follow_ups] == ["success", "budget", "gave_up"]
    assert [(r.author, r.success, r.blinded) for r in first.rounds + second.rounds] == [
        ("P1", False, True),
        ("P1", True, True),
        ("P2", False, True),
        ("P2", False, True),
    ]
    assert not third.rounds
    assert first.rounds[1].folder == out / "corrected" / run.attempts[0].folder.name / "002"
    assert read_transcript(first.rounds[1].folder).corrections == (USELESS, HELPFUL)
    assert purposes(endpoint) == [*2 * ["write", "rewrite", "rewrite"], "write"]
    assert all("An old skill" in request.text for request in endpoint.requests)
    assert not any(HELPFUL in request.text for request in endpoint.requests[3:])

    placings = teacher.placings
    turns = [*3 * [("It is P1's turn.", 0)], ("It is P2's turn.", 1)]
    assert [(p.duties[0], p.scene.index) for p in placings[:4]] == turns
    assert placings[1].ghost == run.attempts[0].start_image("scene")
    assert len(calls("clear")) == 1 + len(placings)  # To connect, and then before each reset.
    assert not any(each.policy for each in (*placings, *teacher.asked, *teacher.scorings))
    assert sum("blinded" in each.text for each in run.logged(Caution)) == 1

    assert checksums.read(out)[0][LOG] == checksums.checksum(out / LOG) and not failures(out)
    (first.rounds[0].folder / "result.json").write_text("{}")
    assert any("result.json: differs" in line and LOG in line for line in failures(out))


@pytest.mark.parametrize("blind", [True, False])
def test_a_participant_is_blinded_on_a_simulator_too(endpoint, tmp_path, blind):
    teacher = Teacher(Quit())
    with mock.patch.object(Scripted, "summon", lambda _: nullcontext(teacher)):
        run = invoke(study(endpoint, physical=False) | {"blind": blind}, tmp_path)
    assert not run.plan.attended and run.blinded == blind
    assert [asked.policy for asked in teacher.asked] == [None if blind else "a"]
    assert ("\na " in robotrial("status", tmp_path, status=3)) != blind


def test_open_corrections_keep_a_run_incomplete_and_blinded(endpoint, tmp_path):
    out = tmp_path / "run"
    run = invoke(study(endpoint), out, Teacher(Quit()))
    assert run.counts()["scored"] == 1 and len(unfinished(run)) == 1
    assert not run.complete and run.blinded

    run = invoke(study(endpoint), out, Teacher(HELPFUL, scores=[None]))
    assert story(out) == ["correction"] and not run.complete

    teacher = Teacher(None, scores=[FAILURE])
    run = invoke(study(endpoint), out, teacher)
    assert story(out) == ["correction", "failure", "gave_up"] and not calls("reset")
    assert teacher.asked[0].transcript.corrections == (HELPFUL,)
    assert run.complete and not run.blinded and len(run.attempts) == 1


@pytest.mark.parametrize("before", [[], [FAILURE]])
def test_a_retaken_trial_or_round_cannot_quietly_lower_the_corrections(endpoint, tmp_path, before):
    teacher = Teacher(HELPFUL, scores=[*before, Retake("it was going wrong")])
    said = " ".join(
        analyse([invoke(study(endpoint, ("P1", "P2")), tmp_path, teacher)])
        .of(CorrectionReport)
        .findings()
    )
    assert "took 1.00 corrections a trial" in said
    assert "counted as 2, corrections a trial are: a 1.50." in said


def test_no_program_is_shown_before_the_verdict_nor_for_another_kind_of_policy(endpoint, tmp_path):
    both = study(endpoint)
    both["policies"] |= turners(b=0.0)
    teacher = Teacher(None, scores=[None, None])
    invoke(both, tmp_path / "run", teacher)
    assert not teacher.asked
    teacher = Teacher(None, scores=[FAILURE, FAILURE])
    run = invoke(both, tmp_path / "run", teacher)
    assert run.complete and len(teacher.asked) == len(read_corrected(run)) == 1


def test_a_crash_is_corrected_only_once_its_progress_is_scored(endpoint, tmp_path):
    endpoint.script = ["No idea."]
    teacher = Teacher(None, scores=[None, FAILURE])
    invoke(study(endpoint), tmp_path / "run", teacher)
    assert not teacher.asked
    assert invoke(study(endpoint), tmp_path / "run", teacher).complete
    assert teacher.asked[0].transcript.program is None


def test_a_correction_keeps_its_words_but_no_local_path(endpoint, tmp_path):
    words = f"{HELPFUL} Go up/down by 0.02 m, 1/2 as fast, as in "
    run = invoke(study(endpoint), tmp_path / "run", Teacher(f"{words}/home/lab/notes/a.txt"))
    (follow_up,) = read_corrected(run).values()
    assert follow_up.rounds[0].correction.startswith(words) and follow_up.rounds[0].success
    assert not [name for name, data in snapshot(run.folder).items() if b"/home/lab" in data]


def test_a_void_round_is_run_again_with_its_correction(endpoint, tmp_path):
    endpoint.script = lambda request: Fault(503) if len(endpoint.requests) == 3 else pupil(request)
    run = invoke(study(endpoint, physical=False, corrections="model"), tmp_path / "run")
    (follow_up,) = read_corrected(run).values()
    (only,) = follow_up.rounds
    assert purposes(endpoint) == ["write", "correct", "rewrite", "rewrite"]
    assert (only.by, only.success, len(only.voids), only.blinded) == ("model", True, 1, False)


def test_a_collision_in_a_round_must_be_cleared_in_the_next_invocation(endpoint, tmp_path):
    out = tmp_path / "run"
    invoke(study(endpoint), out, Teacher(USELESS, Quit()), {(2, 3): SafetyStop("reflex")})
    invoke(study(endpoint), out, Teacher(HELPFUL))
    assert calls("clear", "reset")[0] == ("clear", "the last rollout ended with: safety stop")
    assert story(out) == ["correction", "failure", "correction", "success"]


def test_a_model_cannot_correct_without_video(endpoint, tmp_path):
    unfilmed = study(endpoint, physical=False, corrections="model") | {"video": False}
    with pytest.raises(InputError, match="'video' must stay on"):
        invoke(unfilmed, tmp_path / "run")

"""The terminal console on a pseudo-terminal, against a scripted caller."""

import os
import sys
import termios
from contextlib import contextmanager

import pytest

from robotrial.console import phrases
from robotrial.console.opening import open_console
from robotrial.running.operator import Quit, Retake, Saved, Scored
from robotrial.store.records import Marks
from robotrial.study.older_harness.tasks import older_task
from tests.console.prompts import (
    BARE_TASK,
    FAULT,
    HOME,
    TASK,
    Call,
    grey,
    placing,
    roll_out,
    scoring,
)


@contextmanager
def console_on(reads, writes):
    with (
        open(reads, closefd=False) as stdin,
        open(writes, "w", closefd=False) as stdout,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(sys, "stdin", stdin)
        patch.setattr(sys, "stdout", stdout)
        patch.setattr(phrases, "QUIET_S", 0.1)
        with open_console("terminal", "kitchen") as operator:
            yield operator


@pytest.fixture
def operator(terminal):
    with console_on(terminal.device, terminal.device) as operator:
        yield operator


@pytest.mark.parametrize("prompt", ["clear", "place"])
def test_keys_typed_ahead_never_move_the_robot(terminal, operator, prompt):
    terminal.type("\n\n")
    call = (
        Call(operator.clear, HOME) if prompt == "clear" else Call(operator.place, placing(), grey)
    )
    terminal.answer("[Enter]", " yq")
    with pytest.raises(Quit):
        call.result()


def test_a_fault_is_cleared_only_by_the_word(terminal, operator):
    terminal.type("safe\n")
    call = Call(operator.clear, FAULT)
    terminal.expect("FAULT: the wrist camera is lost")
    for wrong in ("\n", "y\n"):
        terminal.answer("Type safe", wrong)
    terminal.expect("Type safe")
    assert not call.done()
    terminal.type("SAFE\n")
    call.result()


@pytest.mark.parametrize("stop", [" ", "\x1b"])
def test_a_stop_typed_with_the_start_lets_no_step_through(terminal, operator, stop):
    call = Call(operator.place, placing(brightness=200), grey)
    terminal.expect("x  40.0 cm   y -20.0 cm   turn +30 deg")
    terminal.expect("50% darker")
    terminal.answer("[Enter] start", "\n" + stop)
    call.result()
    assert operator.watch(0, grey())


def test_the_end_of_input_stops_a_rollout_and_then_quits(terminal, operator):
    call = Call(roll_out, operator)
    terminal.answer("[Enter] start", "\n")
    terminal.answer("step 0 of 900", "\x04")
    call.result()
    with pytest.raises(Quit):
        operator.score(scoring())


@pytest.mark.parametrize("polled", [False, True])
def test_a_long_wait_is_warned_of_alike_for_any_policy(terminal, operator, monkeypatch, polled):
    """The loop is blocked while a server thinks, and calls `watch` while a program is written."""
    monkeypatch.setattr(phrases, "STALLED_S", 0.05)
    call = Call(operator.place, placing(), grey)
    terminal.answer("[Enter] start", "\n")
    call.result()
    for step in (0, 1):
        for _ in range(3 if polled else step):
            operator.watch(step, grey())
        terminal.expect("may move at any moment")
    assert terminal.shown.count("step 0 of 900") == 1


def test_other_keys_do_not_stop_a_rollout(terminal, operator):
    call = Call(operator.place, placing(), grey)
    terminal.answer("[Enter] start", "\n\nx\x1b[A\x1bOR")
    call.result()
    assert not operator.watch(0, grey())


def test_a_retake_keeps_a_reason_typed_straight_after_the_key(terminal, operator):
    call = Call(lambda: (roll_out(operator), operator.score(scoring())))
    terminal.answer("[Enter] start", "\n")
    terminal.answer("step 0 of 900", "rmy sl")
    terminal.answer("Reason for the retake", "eeve é\n")
    assert call.result()[1] == Retake("my sleeve é")


def test_two_keys_score_a_plain_success(terminal, operator, tmp_path):
    call = Call(operator.score, scoring(video=tmp_path / "video.mp4"))
    terminal.expect(f"Replay: {tmp_path / 'video.mp4'}")
    terminal.answer("[y] success", "y\n")
    assert call.result().marks == Marks(
        success=True, goal_recall=1, progression=1, goals=TASK.goals, stages=TASK.stages
    )


def test_a_failure_takes_goals_stages_a_mode_and_a_note(terminal, operator):
    call = Call(operator.score, scoring(can_succeed=False, can_retake=False))
    terminal.answer("[n] failure", "yrn")
    terminal.answer("Goals met", "7\n")
    terminal.answer("Type numbers from", "2\n1\n3\n3\ntslipped\n\n")
    assert call.result().marks == Marks(
        success=False,
        goal_recall=0.5,
        progression=4 / 6,
        goals=("apple on plate",),
        stages=("reach banana", *TASK.rubric[1]),
        failure_mode="dropped",
        note="slipped",
    )


@pytest.mark.parametrize(
    ("typed", "recall"), [("7", 0.7), ("1-7", 0.7), ("1 - 3, 5", 0.4), ("0", 0), ("", 0)]
)
def test_the_older_harnesss_recall_is_typed_as_a_score(terminal, operator, typed, recall):
    call = Call(operator.score, scoring(task=older_task("Cups", ["stack"], 9, None, 10)))
    terminal.answer("[n] failure", "n")
    terminal.answer("Recall score, 0 to 10", "1-11\n")
    terminal.answer("Type numbers from", f"{typed}\n\n\n")
    assert call.result().marks.goal_recall == recall


def test_a_contradiction_is_queried_and_enter_does_not_insist(terminal, operator):
    call = Call(operator.score, scoring())
    terminal.answer("[n] failure", "n1, 2\n\n\n\n")
    terminal.answer("A failure, but every goal is met.", "\nbl")
    assert call.result() is None


def test_rescoring_needs_a_reason_and_text_stays_text(terminal, operator):
    earlier = Marks(success=False, note="[bold]dim")
    about = scoring(task=BARE_TASK, instruction="wave\x1b[2J", earlier=earlier)
    call = Call(operator.score, about)
    terminal.expect("note: [bold]dim")
    terminal.answer("[y] success", "y\nmisread\n\n")
    assert call.result() == Scored(Marks(success=True, note="[bold]dim"), "misread")
    assert "\x1b" not in terminal.shown


def test_the_operator_explains_a_stop_and_leaves_an_absent_server(terminal, operator):
    call = Call(lambda: (operator.explain_stop(scoring(), "it froze"), operator.retry("away")))
    terminal.answer("[y] Yes", "n\nbyhit the table\n\n")
    terminal.answer("try again", "l")
    assert call.result() == ((True, "hit the table"), False)


@pytest.mark.parametrize("typed", [b"", b"\nsafe\ny\n\n"])
def test_the_end_of_input_quits_every_prompt(terminal, typed):
    reads, writes = os.pipe()
    os.write(writes, typed)
    os.close(writes)
    with console_on(reads, terminal.device) as operator:
        for prompt in (
            lambda: operator.clear(HOME),
            lambda: operator.clear(FAULT),
            lambda: operator.place(placing(), grey),
            lambda: operator.score(scoring()),
            lambda: operator.explain_stop(scoring(), ""),
            lambda: operator.retry(""),
        ):
            with pytest.raises(Quit):
                prompt()
    os.close(reads)


def test_the_terminal_is_restored_after_an_interrupt(terminal):
    before = termios.tcgetattr(terminal.device)
    with pytest.raises(KeyboardInterrupt), console_on(terminal.device, terminal.device):
        assert termios.tcgetattr(terminal.device) != before
        raise KeyboardInterrupt
    assert termios.tcgetattr(terminal.device) == before


def test_the_next_prompt_shows_the_verdict_and_comes_back_after_its_correction(terminal, operator):
    corrections = []
    asked = scoring(earlier=Marks(success=False), immediate=True, can_retake=False)
    operator.saved = Saved(asked, corrections.append)
    call = Call(operator.clear, HOME)
    terminal.expect("K7QD saved as failure")
    terminal.answer("[z] change", "z")
    terminal.answer("[y] success", "yq")
    terminal.answer("[d] drop it", "b\n")
    terminal.answer("[Enter] Send the arm home", "\n")
    call.result()
    assert [each.marks.success for each in corrections] == [True]

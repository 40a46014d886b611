"""The prompts for a correction and its skill, in Chromium and on a pseudo-terminal."""

from pathlib import Path

import pytest

from robotrial.console import phrases
from robotrial.console.opening import open_console
from robotrial.programs.teaching.corrector import SavedSkill, turn
from robotrial.running.operator import Quit
from tests.console.pages import confirm, press, reach, sees
from tests.console.prompts import Call, correcting, placing
from tests.console.test_terminal import console_on

SKILL = SavedSkill(Path("/lab/skills/lower-first.md"), "# Lower <i>first</i>\n\nThen let go.\n")


@pytest.fixture
def web(page, monkeypatch):
    monkeypatch.setattr(phrases, "QUIET_S", 0)
    with open_console("web", "kitchen") as operator:
        page.goto(operator.address)
        yield operator


@pytest.fixture
def typed(terminal):
    with console_on(terminal.device, terminal.device) as operator:
        yield operator


def test_the_page_takes_a_correction_through_an_empty_answer_and_a_reload(page, web):
    call = Call(web.correct, correcting())
    for text in ("It is P2's turn", "Correction 2 of at most 5", "This breaks the blind"):
        sees(page, text)
    sees(page, "Earlier correction: Look first.")
    assert '1  print("<b>hi</b>")' in page.get_by_label("Program").inner_text()
    trace = page.get_by_label("Trace").inner_text()
    assert "move_by(offset=[0, 0, 0.123])" in trace and "FAILED: no pear is in view" in trace
    press(page, "Enter")
    sees(page, "Type a correction first")
    page.keyboard.type("  go quickly, größer")  # G and Q are shortcuts outside the box.
    page.reload()
    reach(page, "correct")
    press(page, "Enter")
    assert call.result() == "go quickly, größer"


def test_the_page_keeps_an_overlong_correction_and_asks_before_giving_up(page, web):
    call = Call(web.correct, correcting())
    reach(page, "correct")
    page.keyboard.insert_text("x" * 2001)
    press(page, "Enter")
    sees(page, "Keep it within 2000 characters")
    assert len(page.get_by_label("What should it do").input_value()) == 2001
    press(page, "Escape", "g")
    sees(page, "It cannot be taken up again")
    press(page, "Enter")
    assert not call.done()
    press(page, "y")
    assert call.result() is None


def test_the_page_shows_a_skill_as_text_and_without_its_path(page, web):
    call = Call(web.show_skill, SKILL)
    sees(page, "# Lower <i>first</i>")
    assert "lower-first.md" in page.content() and "/lab" not in page.content()
    confirm(page, "skill")
    call.result()


def test_lines_pasted_into_the_terminal_are_one_correction(terminal, typed):
    call = Call(typed.correct, correcting(participant=None, left=0))
    terminal.expect("Practice is not blinded")
    terminal.expect("FAILED: no pear is in view")
    terminal.expect("still becomes a skill")
    terminal.answer("What should it do", "quite low,\n\nthen let go\n")
    assert call.result() == "quite low, then let go"
    assert "\x1b[2J" not in terminal.shown


def test_the_terminal_offers_the_whole_trace_and_asks_before_giving_up(terminal, typed):
    call = Call(typed.correct, correcting(calls=30))
    terminal.answer("What should it do", "\n")
    assert "step 0," not in terminal.shown
    terminal.answer("[t] the whole trace", "t")
    terminal.expect("step 0,")
    for answer in "by":
        terminal.answer("What should it do", "\n")
        terminal.answer("[g] give this trial up", "g")
        terminal.answer("[y] yes", answer)
    assert call.result() is None


def test_quitting_in_the_terminal_gives_nothing_up(terminal, typed):
    call = Call(typed.correct, correcting())
    terminal.answer("What should it do", "\n")
    terminal.answer("[q] quit", "q")
    with pytest.raises(Quit):
        call.result()


def test_a_placing_says_whose_turn_it_is_and_what_it_is_for():
    duties = phrases.duties(placing(duties=(turn("P2"), "Corrected round 1.")))
    assert duties == ["It is P2's turn.", "Corrected round 1."]

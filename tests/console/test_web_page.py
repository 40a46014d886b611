"""The page in Chromium, against a scripted caller."""

import PIL.Image
import pytest

from robotrial.console import phrases
from robotrial.console.opening import open_console
from robotrial.running.operator import Progress, Quit, Retake, Saved, Scored
from robotrial.store.attempts.video import VIDEO, Video
from robotrial.store.records import Marks
from tests.console.pages import armed, confirm, press, reach, sees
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
    until,
)


@pytest.fixture
def operator(page, monkeypatch):
    monkeypatch.setattr(phrases, "QUIET_S", 0)
    with open_console("web", "kitchen") as operator:
        page.goto(operator.address)
        yield operator
    sees(page, "The session is over")


def ask(page, screen, function, *arguments):
    reach(page, "waiting")
    call = Call(function, *arguments)
    reach(page, screen)
    return call


def test_a_drumming_finger_or_a_held_key_confirms_nothing(page, operator, monkeypatch):
    monkeypatch.setattr(phrases, "QUIET_S", 1.0)
    page.evaluate(
        """window.drum = setInterval(() => document.body.dispatchEvent(
            new KeyboardEvent("keydown", {key: "Enter", bubbles: true})), 20)"""
    )
    page.keyboard.down("Enter")
    call = ask(page, "clear", operator.clear, HOME)
    page.wait_for_timeout(1300)
    page.evaluate("clearInterval(drum)")
    armed(page)
    page.keyboard.down("Enter")  # A second `down` is the key's repeat.
    page.keyboard.up("Enter")
    page.wait_for_timeout(200)
    assert not call.done()
    press(page, "Enter")
    call.result()


def test_a_fault_is_not_cleared_by_the_habitual_key(page, operator):
    call = ask(page, "fault", operator.clear, FAULT)
    confirm(page, "fault")
    sees(page, "Type safe once the robot may move again")
    assert not call.done()
    page.keyboard.type("safe\n")
    call.result()


def test_placing_shows_the_map_the_ghost_and_the_light(page, operator, tmp_path):
    PIL.Image.new("RGB", (128, 72)).save(tmp_path / "start.png")
    operator.progress(Progress(3, 8, 600))
    about = placing(ghost=tmp_path / "start.png", brightness=80)
    call = ask(page, "place", operator.place, about, grey)
    for text in ("3 of 8 scored, about 10 min left", "25% brighter", "+30°", "policy hidden"):
        sees(page, text)
    assert not {"false", "null", "undefined"} & set(page.inner_text("body").split())
    page.locator(".live:not(.stale)").wait_for()
    until(lambda: page.locator(".ghost").evaluate("image => image.naturalWidth") == 128)
    press(page, "ArrowRight", "ArrowRight")
    assert page.locator(".ghost").evaluate("image => image.style.opacity") == "0.7"

    # Seen from across the table, the plate is nearer than the banana and to its right, and the
    # banana's near end points to the right.
    plate, banana, _ = (shape.bounding_box() for shape in page.locator(".object").all())
    assert plate["x"] > banana["x"]
    assert plate["y"] + plate["height"] / 2 > banana["y"] + banana["height"] / 2
    turn = page.locator(".object").nth(1).evaluate("e => e.getCTM().c / e.getCTM().d")
    assert turn == pytest.approx(3**-0.5)

    press(page, "q", "Enter", "e")
    with pytest.raises(Quit):
        call.result()


def test_a_retake_stops_at_once_and_then_takes_its_reason(page, operator):
    call = ask(page, "place", lambda: (roll_out(operator), operator.score(scoring())))
    confirm(page, "place")
    press(page, "r")
    sees(page, "Retake this attempt?")
    press(page, "Enter")
    sees(page, "A retake needs a reason")
    page.keyboard.type("my sleeve ")
    page.reload()
    sees(page, "Retake this attempt?")
    press(page, "End")
    page.keyboard.type("caught\n")
    assert call.result()[1] == Retake("my sleeve caught")


def test_a_long_wait_is_warned_of_until_the_stop(page, operator, monkeypatch):
    monkeypatch.setattr(phrases, "STALLED_S", 0.1)
    call = ask(page, "place", operator.place, placing(), grey)
    confirm(page, "place")
    call.result()
    # As for a program, though only then does the loop call `watch` before the first reply.
    sees(page, "Step 0 of 900")
    sees(page, "may move at any moment")
    warning, camera = (page.locator(name).bounding_box() for name in (".stalled", ".frame"))
    assert warning["height"] < camera["height"] / 3
    press(page, "Space")
    page.get_by_text("may move at any moment").wait_for(state="hidden")


def test_a_stop_pressed_without_contact_arrives_when_it_returns(page, operator):
    call = ask(page, "place", roll_out, operator)
    confirm(page, "place")
    sees(page, "of 900")
    page.context.set_offline(True)
    sees(page, "Lost contact")
    press(page, "Space")
    assert not call.done()
    page.context.set_offline(False)
    assert call.result() > 0
    page.locator("#lost").wait_for(state="hidden")


def test_two_keys_score_a_plain_success_beside_its_replay(page, operator, tmp_path):
    video = Video(tmp_path, 15, real_time=False)
    for step in range(30):
        video.add(step, list(grey(step).images.values()))
    video.close()
    call = ask(page, "score", operator.score, scoring(video=tmp_path / VIDEO))
    until(lambda: page.locator("video").evaluate("video => video.currentTime") > 1.9)
    press(page, "y", "Enter")
    assert call.result().marks == Marks(
        success=True, goal_recall=1, progression=1, goals=TASK.goals, stages=TASK.stages
    )


def test_a_half_filled_form_outlives_its_tab_and_typing_is_no_shortcut(page, operator):
    call = ask(page, "score", operator.score, scoring())
    press(page, "y", "n", "b", "6", "2", "2", "m", "m", "m", "t")
    page.keyboard.type("really quite a 1st")
    page.goto("about:blank")
    page.goto(operator.address)
    reach(page, "score")
    press(page, "Enter")
    assert call.result().marks == Marks(
        success=False,
        goal_recall=0.5,
        progression=4 / 6,
        goals=("apple on plate",),
        stages=("reach banana", *TASK.rubric[1]),
        failure_mode="dropped",
        note="really quite a 1st",
    )


def test_a_contradiction_is_queried_and_enter_does_not_insist(page, operator):
    call = ask(page, "score", operator.score, scoring())
    page.get_by_label("Success").click()
    press(page, "a", "Enter")
    sees(page, "this goal is not met: banana on plate")
    press(page, "Enter")
    page.wait_for_timeout(200)
    assert not call.done()
    press(page, "k")
    assert call.result().marks.goal_recall == 0.5


@pytest.mark.parametrize("to_the_box", [(), ("Escape", "w")], ids=["by saving", "by its key"])
def test_rescoring_needs_a_reason_and_text_stays_text(page, operator, to_the_box):
    markup = "<img src=x onerror=alert(1)> <b>hi</b>"
    operator.notify(markup)
    earlier = Marks(success=True, note=markup)
    about = scoring(task=BARE_TASK, instruction=markup, earlier=earlier, can_retake=False)
    call = ask(page, "score", operator.score, about)
    assert page.get_by_text(markup).count() == 3
    assert page.locator("img, b").count() == 0
    press(page, "n", "Enter")
    sees(page, "Give a reason")
    press(page, *to_the_box)
    page.keyboard.type("it fell\n\n")
    assert call.result() == Scored(Marks(success=False, note=markup), "it fell")


@pytest.mark.parametrize(("keys", "answer"), [("ntfuse\n\n", (False, "fuse")), ("l", None)])
def test_the_operator_says_why_the_arm_stopped_or_says_later(page, operator, keys, answer):
    call = ask(page, "explain", operator.explain_stop, scoring(), "it froze")
    armed(page)
    page.keyboard.type(keys)
    assert call.result() == answer


@pytest.mark.parametrize(("key", "again"), [("Enter", True), ("l", False)])
def test_an_absent_server_is_tried_again_or_left(page, operator, key, again):
    call = ask(page, "retry", operator.retry, "A server is not answering.")
    armed(page)
    press(page, key)
    assert call.result() is again


def test_a_form_left_for_later_comes_back_in_another_console(page, operator, tmp_path):
    about = scoring(draft=tmp_path / ".drafts/form.json")
    call = ask(page, "score", operator.score, about)
    armed(page)
    page.keyboard.type("nbtslid off\nl")
    assert call.result() is None
    with open_console("web", "kitchen") as restarted:
        page.goto(restarted.address)
        call = ask(page, "score", restarted.score, about)
        sees(page, "This is as you left it")
        confirm(page, "score")
        marks = call.result().marks
    assert (marks.success, marks.goals, marks.note) == (False, ("apple on plate",), "slid off")
    page.goto(operator.address)


def test_a_form_that_cannot_be_kept_is_dropped_only_when_asked(page, operator):
    call = ask(page, "score", operator.score, scoring())
    armed(page)
    press(page, "n", "q")
    sees(page, "will be dropped")
    press(page, "Escape", "l")
    sees(page, "Drop what you have filled in?")
    assert not call.done()
    press(page, "d")
    assert call.result() is None


def test_the_next_screen_shows_the_verdict_and_comes_back_after_its_correction(page, operator):
    corrections = []
    asked = scoring(earlier=Marks(success=False), immediate=True, can_retake=False)
    operator.saved = Saved(asked, corrections.append)
    call = ask(page, "place", operator.place, placing(code="XW34"), grey)
    assert "K7QDsaved as failure" in page.get_by_label("The last verdict").inner_text()
    press(page, "z")
    reach(page, "score")
    press(page, "y", "Enter")
    confirm(page, "place")
    call.result()
    assert [each.marks.success for each in corrections] == [True] and operator.saved is None

"""The installed command on the manual host: in Chromium, and on a pseudo-terminal.

With ROBOTRIAL_SCREENSHOTS set to a folder, pictures of the screens are kept there.
"""

import os
import signal
from contextlib import closing

from robotrial.store.run import read_run
from tests.commands import robotrial
from tests.console.pages import armed, confirm, finish, press, reach, sees
from tests.console.prompts import until
from tests.console.terminals import Terminal
from tests.console.test_whole_study import start  # noqa: F401
from tests.manual_host.bench import any_running, camera, command, notes, write_study
from tests.outside import browser_page

NAMES = ("zebrafish", "quokka")
LONG = {"max_steps": 3000, "objects": ["cup", "saucer"]}


def look(page, name):
    assert not any(word in page.content() for word in (*NAMES, "secret", "DROID", "home"))
    if folder := os.environ.get("ROBOTRIAL_SCREENSHOTS"):
        page.wait_for_timeout(600)
        page.screenshot(path=f"{folder}/manual-{name}.png")


def test_a_blinded_study_in_the_browser(tmp_path, start):  # noqa: F811
    keys = {"ready": "driving", "startup_s": 0.2}
    policies = {name: {"command": command("stubborn", name), **keys} for name in NAMES}
    with camera() as (url, _), browser_page(viewport={"width": 820, "height": 800}) as page:
        study = write_study(tmp_path, policies, {"camera": url, "stop_s": 2}, LONG)
        running = start("run", study, "--out", tmp_path / "run")
        page.goto(running.address())
        for number, words in enumerate(("as you choose", "first photo")):
            reach(page, "place")
            sees(page, words)
            sees(page, "Nothing is guarded")
            look(page, f"place-{number}")
            assert len(notes(tmp_path, "began")) == number and not any_running(tmp_path)
            confirm(page, "place")
            until(lambda: len(notes(tmp_path, "ready")) > number)  # noqa: B023
            until(lambda: page.locator("progress[aria-label=Steps]").evaluate("p => p.value") > 5)
            look(page, "rollout")
            press(page, "Space")
            sees(page, "has not ended in the time allowed")
            armed(page)
            look(page, "overdue")
            if number:
                (tmp_path / "release").touch()
            else:
                page.keyboard.type("kill\n")
            reach(page, "score")
            look(page, "score")
            press(page, "y")
            confirm(page, "score")
        finish(page)
        assert running.finish() == 0
    run = read_run(tmp_path / "run")
    assert [each.end for each in run.attempts] == ["stopped"] * 2 and run.complete
    assert all(each.video for each in run.attempts) and len(notes(tmp_path, "gone")) == 1
    assert "secret" not in running.output and "safety is unknown" in running.output


def test_the_operator_starts_a_bare_commands_time_limit_in_the_browser(tmp_path, start):  # noqa: F811
    study = write_study(tmp_path, {"a": {"command": command("plain")}})
    with browser_page(viewport={"width": 390, "height": 800}) as page:
        running = start("run", study, "--out", tmp_path / "run")
        page.goto(running.address())
        confirm(page, "place")
        sees(page, "Say when the robot begins to move")
        until(lambda: notes(tmp_path, "ready"))
        look(page, "motion")
        assert not notes(tmp_path, "signal")
        press(page, "m")
        reach(page, "score")
        sees(page, "It reached the step limit")


def test_a_timing_run_warns_waits_and_asks_for_no_scene(tmp_path, start):  # noqa: F811
    study = write_study(tmp_path, {name: {"command": command("plain", name)} for name in NAMES})
    with browser_page() as page:
        page.goto(start("run", study, "--out", tmp_path / "run").address())
        for number, key in ((1, "Space"), (1, "m"), (2, None)):
            reach(page, "place")
            sees(page, f"Time start-up {number} of 4")
            sees(page, "the arm may fall")
            assert "scene" not in page.inner_text("main") and not any_running(tmp_path)
            look(page, "timing")
            if key:
                before = len(notes(tmp_path, "ready"))
                confirm(page, "place")
                until(lambda: len(notes(tmp_path, "ready")) > before)  # noqa: B023
                page.reload()
                sees(page, "It is moving")
                press(page, key)
                until(lambda: len(notes(tmp_path, "gone")) > before)  # noqa: B023
    assert len(notes(tmp_path, "began")) == 2


def test_a_killed_robotrial_still_signals_and_nothing_starts_meanwhile(tmp_path, start):  # noqa: F811
    study = write_study(tmp_path, {"a": {"command": command("stubborn")}}, task=LONG)
    with closing(Terminal()) as terminal:
        arguments = "run", study, "--out", tmp_path / "run", "--console", "terminal"
        running = start(*arguments, device=terminal.device)
        terminal.expect("There is no camera")
        terminal.answer("[Enter] start", "\n")
        until(lambda: notes(tmp_path, "ready"))
        terminal.answer("[m] it is moving", "m")
        terminal.expect("step 15 of")
        running.process.kill()
        try:
            until(lambda: notes(tmp_path, "signal"))
            assert "has not ended yet" in robotrial(*arguments, status=2)
        finally:
            (tmp_path / "release").touch()
        until(lambda: not any_running(tmp_path))
    assert [each["number"] for each in notes(tmp_path, "signal")] == [signal.SIGINT]
    assert notes(tmp_path, "gone")

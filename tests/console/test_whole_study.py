"""The installed commands, worked by an operator: in Chromium, and on a pseudo-terminal.

The rig is the stand-in for DROID's package, or the twin. The policies are the scripted `idle`.
"""

import json
import os
import re
import subprocess
import sys
import termios
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from robotrial.store.records import End
from robotrial.store.run import read_run
from tests.console.pages import armed, confirm, press, reach, screen, sees
from tests.console.prompts import PATIENCE_S, until
from tests.console.terminals import Terminal
from tests.outside import browser_page, python_of
from tests.stand_ins.rig import StandInRig

ROBOTRIAL = Path(sys.executable).with_name("robotrial")
NAMES = ("zebrafish", "quokka")
MOTIONS = ("launch", "reset", "command", "controller_restart")


class Command:
    """Its output, both streams, goes to a file unless it is given a terminal."""

    def __init__(self, log, arguments, environment, device):
        self._log = log
        with open(log, "w") as file:
            self.process = subprocess.Popen(
                [ROBOTRIAL, *map(str, arguments)],
                stdin=device or subprocess.DEVNULL,
                stdout=device or file,
                stderr=subprocess.STDOUT,
                env={**os.environ, **environment},
            )

    @property
    def output(self):
        return self._log.read_text()

    def address(self):
        def printed():
            assert self.process.poll() is None, self.output
            return re.search(r"(\w+://127\.0\.0\.1:\S+)\n", self.output)

        return until(printed)[1]

    def finish(self):
        return self.process.wait(PATIENCE_S)

    def end(self):
        self.process.terminate()
        self.finish()


@pytest.fixture
def start(tmp_path):
    commands = []
    with ExitStack() as stack:

        def start(*arguments, environment=(), device=None):
            log = tmp_path / f"command-{len(commands)}.log"
            commands.append(Command(log, arguments, dict(environment), device))
            stack.callback(commands[-1].end)
            return commands[-1]

        yield start


def write_study(folder, host, policy, **settings):
    study = {
        "name": "kitchen",
        "host": host,
        "policies": {name: {**policy, "checkpoint": f"{name}-v1"} for name in NAMES},
        "tasks": ["tabletop/banana_on_plate"],
        **settings,
    }
    (folder / "study.yaml").write_text(json.dumps(study))
    return folder / "study.yaml"


def record_responses(page):
    """The address, headers and text of everything that the page receives."""
    received = []

    def keep(route):
        # The server may close an idle connection just as it is reused. A browser retries too.
        reply = route.fetch(max_retries=3)
        received.append(f"{reply.url} {reply.headers} {reply.body().decode(errors='replace')}")
        route.fulfill(response=reply)

    page.route("**/*", keep)
    return received


def begin(page, after_fault=False):
    """Sends the arm home, starts, and waits for the policy's first actions. Returns the code."""
    if after_fault:
        reach(page, "fault")
        armed(page)
        page.keyboard.type("safe\n")
    else:
        confirm(page, "clear")
    confirm(page, "place")
    sees(page, re.compile(r"Step [1-9]"))
    return page.locator("code").inner_text()


def wait_at_fault(page, rig):
    """Presses the habitual key at a fault. Returns what moved from the fault until now."""
    confirm(page, "fault")
    sees(page, "Type safe once the robot may move again")
    struck_s = rig.events("fault")[-1]["time_s"]
    return [event for event in rig.events(*MOTIONS) if event["time_s"] > struck_s]


def test_a_blinded_study_through_a_stop_a_retake_a_reload_an_outage_and_faults(start, tmp_path):
    rig = StandInRig(tmp_path / "rig", python_of("py37"), image_size=(72, 128))
    server = start("serve", "idle", "--protocol", "openpi", "--port", 0)
    url, out = server.address(), tmp_path / "run"
    study = write_study(tmp_path, rig.host, {"preset": "pi05_droid", "url": url}, scenes=2)
    run = start("run", study, "--out", out, environment=rig.environment)

    with browser_page() as page:
        received = record_responses(page)
        page.goto(run.address())
        sees(page, "Connect to the robot")
        assert not rig.events(*MOTIONS)
        confirm(page, "clear")
        sees(page, "Send the arm home?")

        # A stop, with a reload during the rollout and another during its scoring.
        codes = [begin(page)]
        page.reload()
        reach(page, "rollout")
        press(page, "Space")
        reach(page, "score")
        page.keyboard.type("n2mtwobbled")
        page.reload()
        reach(page, "score")
        press(page, "Enter")
        reach(page, "clear")
        marks = read_run(out).attempts[0].marks
        assert (marks.success, marks.progression, marks.note) == (False, 0.4, "wobbled")

        codes.append(begin(page))
        press(page, "r")
        sees(page, "Retake this attempt?")
        page.keyboard.type("banana rolled\n")

        codes.append(begin(page))
        server.end()
        sees(page, "a server outage")
        start("serve", "idle", "--protocol", "openpi", "--port", url.rpartition(":")[2]).address()
        reach(page, "clear", "retry")
        if screen(page) == "retry":
            confirm(page, "retry")

        codes.append(begin(page))
        rig.inject("lost_camera")
        # The step that finds the camera lost has already sent its command. Then the arm is held.
        moved = wait_at_fault(page, rig)
        assert len(moved) <= 2
        for event in moved:
            assert event["event"] == "command"
            assert event["target_rad"] == pytest.approx(event["measured_rad"], abs=1e-3)

        codes.append(begin(page, after_fault=True))
        rig.inject("stop_button")
        reach(page, "explain")
        noticed_s = time.monotonic()
        press(page, "y", "Enter")
        reach(page, "score")
        assert not page.get_by_label("Success").count()
        press(page, "1", "Enter")
        moved = wait_at_fault(page, rig)
        assert all(e["event"] == "command" and e["time_s"] < noticed_s for e in moved)

        press(page, "Escape", "q", "e")
        sees(page, "The session is over")
        assert run.finish() == 3, run.output
        assert not [event for event in rig.events(*MOTIONS) if event["time_s"] > noticed_s]

        second = start("score", out, "--second-rater", "--author", "second")
        page.goto(second.address())
        reach(page, "score")
        assert page.locator("code").inner_text() == codes[0]
        assert not page.locator(":checked").count()
        press(page, "y", "Enter")
        confirm(page, "review")
        sees(page, "The session is over")
        assert second.finish() == 3, second.output

    attempts = read_run(out).attempts
    assert [attempt.code for attempt in attempts] == codes
    assert len(set(codes)) == 5
    ends = [End.STOPPED, End.RETAKE, End.OUTAGE, End.RIG_FAULT, End.SAFETY_STOP]
    assert [attempt.end for attempt in attempts] == ends
    assert attempts[1].rulings[0].reason == "banana rolled"
    verdicts = [(verdict.by, verdict.marks.success) for verdict in attempts[0].verdicts]
    assert verdicts == [("operator", False), ("second_rater", True)]
    assert attempts[0].marks == marks

    status = start("status", out)
    assert status.finish() == 3
    reports = [path.read_text(errors="replace") for path in (out / "report").rglob("*.*")]
    paths = [str(path.relative_to(out)) for path in out.rglob("*")]
    assert reports
    assert any("a server outage" in text for text in received)
    assert not [text for text in received if str(tmp_path) in text]
    shown = "\n".join([*received, run.output, second.output, status.output, *reports, *paths])
    for secret in (*NAMES, "pi05", "openpi", url.partition("//")[2]):
        assert secret not in shown.lower()


def test_a_rehearsal_on_the_twin_in_a_terminal_ends_unblinded(start, tmp_path):
    study = write_study(tmp_path, "twin", {"builtin": "idle"}, scenes=1, video=False)
    out = tmp_path / "run"
    with closing(Terminal()) as terminal:
        before = termios.tcgetattr(terminal.device)
        run = start("run", study, "--out", out, "--console", "terminal", device=terminal.device)
        for hint, verdict in (("1 plate", "y\n"), ("first start image", "n\n1\n\n\n")):
            terminal.answer("[Enter] Send the arm home", "\n")
            terminal.expect(hint)
            terminal.answer("[Enter] start", "\n")
            terminal.answer("step 0 of 900", " ")
            terminal.expect("[y] success")
            assert not any(name in terminal.shown for name in NAMES)
            terminal.type(verdict)
        terminal.expect("[Enter] finish")
        assert not any(name in terminal.shown for name in NAMES)
        terminal.type("\n")
        terminal.expect("Report:")
        assert run.finish() == 0
        assert termios.tcgetattr(terminal.device) == before
        assert all(name in terminal.shown for name in NAMES)
    scores = [(a.end, a.marks.success, a.marks.progression) for a in read_run(out).attempts]
    assert scores == [(End.STOPPED, True, 1), (End.STOPPED, False, 0.2)]


def test_a_form_outlives_the_command_and_the_last_page_leads_to_the_report(
    start, tmp_path, monkeypatch
):
    write_study(tmp_path, "twin", {"builtin": "idle"}, scenes=1, max_steps=2)
    monkeypatch.chdir(tmp_path)
    with browser_page() as page:
        run = start("run", "study.yaml", "--out", "run", "--console", "web")
        page.goto(run.address())
        for keys in ("y\n", "n2l"):
            confirm(page, "clear")
            confirm(page, "place")
            reach(page, "score")
            armed(page)
            page.keyboard.type(keys)
        sees(page, "robotrial score run")
        assert run.finish() == 3 and not page.get_by_text("Open the report").count()

        scoring = start("score", "run")
        page.goto(address := scoring.address())
        confirm(page, "score")
        sees(page, "failure, goal recall 0%, progression 40%")
        assert page.request.get(f"{address}run/report/report.html").status == 404
        press(page, "z")
        reach(page, "score")
        press(page, "y", "Enter")
        sees(page, "saved as success")
        assert read_run(tmp_path / "run").blinded
        confirm(page, "review")
        with page.expect_popup() as opened:
            page.get_by_text("Open the report").click()
        report = opened.value
        sees(report, NAMES[0])
        until(lambda: report.locator("img").first.evaluate("image => image.naturalWidth"))
        report.locator(".lines .filmed").first.click()
        assert page.request.get(report.locator("#player .file a").first.evaluate("a => a.href")).ok
        for hidden in ("manifest.json", "%2fmanifest.json", "report/%2e%2e%2f%2e%2e%2fstudy.yaml"):
            assert page.request.get(f"{address}run/{hidden}").status == 404
        page.get_by_role("button", name="Close the console").click()
        assert scoring.finish() == 0, scoring.output
    assert not list(tmp_path.glob("run/.drafts/*"))
    assert start("audit", "run").finish() == 0

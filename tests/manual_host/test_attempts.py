"""Real scripts under a scripted operator: what they are told, how they end, and what counts."""

import signal
import sys
import time
import zipfile
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from robotrial.cli.main import app
from robotrial.core.errors import InputError
from robotrial.designs.reruns.repeat import localise
from robotrial.manual import loop, running
from robotrial.manual.host import Manual
from robotrial.manual.loop import ENDING, OVERDUE, UNMARKED
from robotrial.manual.script import KEPT_BYTES
from robotrial.manual.timetable import Timetable, timetable
from robotrial.running.operator import Clearance, Retake
from robotrial.running.policies import command_words
from tests.console.prompts import until
from tests.invocations import FAILURE, Scripted, ends, invoke
from tests.manual_host.bench import any_running, camera, command, notes, write_study

pytestmark = pytest.mark.usefixtures("no_figures")
LONG = {"max_steps": 3000}


def ready(mode, words="", **more):
    return {"command": command(mode, words), "ready": "driving", "startup_s": 0.01, **more}


def cli(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


class Watchful(Scripted):
    """Checks that no script runs while objects are placed or an attempt is scored."""

    def __init__(self, folder, stop_at=None, kills=False, **answers):
        super().__init__(stop_at=stop_at, **answers)
        self.folder, self.kills = folder, kills

    def place(self, placing, look):
        assert not any_running(self.folder)
        super().place(placing, look)

    def score(self, scoring):
        assert not any_running(self.folder)
        return super().score(scoring)

    def wait_for(self, wait):
        if wait.word:
            assert any_running(self.folder)
            self.notify(wait.warning)
            if self.kills:
                return True
            (self.folder / "release").touch()
        return super().wait_for(wait)


def test_a_blind_study_passes_text_as_text_and_leaks_nothing(tmp_path):
    said = """it's "$(touch ran)"; `touch ran` {seed} é --now"""
    words = "--task={instruction} {scene} {position} {seed} '{a: 1}'"
    policies = {name: ready("plain", f"{name}-weights {words}") for name in ("zebra", "quokka")}
    study = write_study(tmp_path, policies, task={"instruction": said, "positions": ["far left"]})
    assert "not started" in cli("check", study, "--out", tmp_path / "check") and not notes(tmp_path)
    run = invoke(study, tmp_path / "run", operator := Watchful(tmp_path))

    assert ends(run) == ["step_limit"] * 2 and not (tmp_path / "ran").exists()
    assert [each["what"] for each in notes(tmp_path)] == ["began", "ready", "signal", "gone"] * 2
    first, second = notes(tmp_path, "began")
    seed = first["told"]["ROBOTRIAL_SEED"]
    assert first["words"][1:] == [f"--task={said}", "0", "far left", seed, "{a: 1}"]
    assert second["words"][1:] == first["words"][1:]
    assert first["told"]["ROBOTRIAL_INSTRUCTION"] == said
    assert not [each for each in operator.shown if isinstance(each, Clearance)]
    assert "Nothing is guarded" in operator.placings[0].duties[0] and ENDING in operator.notes
    assert not any(word in repr(operator.shown) for word in ("zebra", "quokka", "secret"))
    log = run.attempts[0].folder / ".script.log"
    assert "secret weights" in log.read_text() and not log.stat().st_mode & 0o077

    report = cli("report", run.folder)
    assert "Nothing is guarded" in report and "safety is unknown" in report
    cli("bundle", run.folder, "--out", bundle := tmp_path / "study.zip")
    assert "did not drive this robot" in cli("audit", bundle)
    with zipfile.ZipFile(bundle) as archive:
        published = [archive.read(name) for name in archive.namelist()]
    published += [path.read_bytes() for path in (run.folder / "report").glob("*.*")]
    assert not any(b"secret weights" in each or b"-weights" in each for each in published)


def test_a_stored_command_runs_only_if_it_is_given_again(tmp_path):
    study = write_study(tmp_path, {"a": {"command": "true {scene}"}}, public=["command"])
    run = invoke(study, tmp_path / "run", Watchful(tmp_path))
    with pytest.raises(InputError, match="one from a plan never runs"):
        invoke(run.folder, tmp_path / "again")
    (local := tmp_path / "local.yaml").write_text("policies: {a: {command: 'true {scene}'}}")
    assert localise(run.plan, local, {}).policies["a"].policy.words == ["true", "{scene}"]


@pytest.mark.parametrize(
    ("policy", "end", "counts"),
    [
        (ready("done"), "finished", True),
        ({"command": command("done"), "startup_s": 60}, "finished", True),
        (ready("crash"), "policy_fault", False),
        ({"command": command("crash")}, "policy_fault", False),
        (ready("plain") | {"ready": "never", "warmup_s": 0.5}, "not_started", False),
    ],
)
def test_a_crash_is_a_failure_whatever_the_operator_says(tmp_path, policy, end, counts):
    operator = Watchful(tmp_path)
    run = invoke(write_study(tmp_path, {"a": policy}, task=LONG), tmp_path / "run", operator)
    assert ends(run) == [end] and run.attempts[0].marks.success == counts
    assert operator.scorings[0].can_succeed == counts
    assert operator.scorings[0].can_retake == (end != "policy_fault")
    cli("audit", run.folder)


def test_a_script_that_drove_without_its_limit_cannot_succeed(tmp_path):
    class Sees(Watchful):
        def watch(self, step, observation):
            return bool(notes(tmp_path, "ready"))

    study = write_study(tmp_path, {"a": ready("plain") | {"ready": "mistyped"}})
    run = invoke(study, tmp_path / "run", Sees(tmp_path))
    assert ends(run) == ["not_started"] and not run.attempts[0].marks.success


def test_a_script_finds_an_empty_terminal_and_its_flood_is_cut(tmp_path):
    run = invoke(
        write_study(tmp_path, {"a": ready("chatty")}), tmp_path / "run", Watchful(tmp_path)
    )
    log = (run.attempts[0].folder / ".script.log").read_bytes()
    assert ends(run) == ["step_limit"] and len(log) == KEPT_BYTES and log.endswith(b"driving\n")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to the watcher")
@pytest.mark.parametrize("text", [command("daemon"), "sh wrapper.sh"])
def test_what_leaves_the_group_is_stopped_and_awaited(tmp_path, text):
    (tmp_path / "wrapper.sh").write_text(f"timeout 100 {command('plain')}\ntrue\n")
    study = write_study(tmp_path, {"a": {"command": text, "ready": "driving"}})
    invoke(study, tmp_path / "run", operator := Watchful(tmp_path))
    assert notes(tmp_path, "gone") and OVERDUE not in operator.notes


def test_the_audit_sees_a_limit_that_came_early(tmp_path):
    study = write_study(tmp_path, {"a": None}, task={"max_steps": 600})
    with mock.patch.object(Manual, "step", lambda host, action, cameras: host.observe(cameras)):
        run = invoke(study, tmp_path / "run", Watchful(tmp_path))
    assert "its limit came early" in cli("audit", run.folder, status=1)


def test_a_script_that_cannot_start_is_retaken_at_its_policys_cost(tmp_path):
    study = write_study(tmp_path, {"a": ready("unplugged")}, blind=False)
    operator = Watchful(tmp_path, scores=[Retake("the cable was out"), FAILURE])
    run = invoke(study, tmp_path / "run", operator)
    assert ends(run) == ["retake", "not_started"] and "no such port" in " ".join(operator.notes)
    report = cli("report", run.folder)
    assert "never ready, and failed or was retaken, for a (2 attempts)" in report


def test_a_start_up_takes_nothing_from_the_limit_and_is_matched(tmp_path):
    policies = {"quick": ready("plain"), "slow": ready("slow", startup_s=1)}
    run = invoke(write_study(tmp_path, policies), tmp_path / "run", Watchful(tmp_path))
    for began, ended in zip(notes(tmp_path, "ready"), notes(tmp_path, "signal"), strict=True):
        assert ended["at"] - began["at"] >= 9 / 30
    assert all(attempt.trace()["time_s"][1] >= 0.99 for attempt in run.attempts)
    assert all(9 / 30 <= a.result.duration_s < a.trace()["wall_s"][-1] for a in run.attempts)


class Looks(Watchful):
    """Says that the robot moves once the script has said that it drives."""

    def place(self, placing, look):
        super().place(placing, look)
        self.before, self.started_s = len(notes(self.folder, "ready")), time.monotonic()
        self.waits_s = getattr(self, "waits_s", [])

    def sees_motion(self):
        if moving := len(notes(self.folder, "ready")) > self.before:
            self.waits_s.append(time.monotonic() - self.started_s)
        return moving


def test_a_bare_command_has_its_whole_limit_and_its_start_up_is_hidden(tmp_path):
    policies = {"zebra": {"command": command("plain")}, "quokka": {"command": command("slow")}}
    study = write_study(tmp_path, policies)
    run = invoke(study, tmp_path / "run", operator := Looks(tmp_path))
    assert [each.code for each in operator.placings[:4]] == ["timing"] * 4
    assert ends(run) == ["step_limit"] * 2 and len(operator.scorings) == 2
    assert min(operator.waits_s[4:]) >= 0.99, "the quick one waits for the slow one's second"
    for began, ended in zip(
        notes(tmp_path, "ready")[4:], notes(tmp_path, "signal")[4:], strict=True
    ):
        assert ended["at"] - began["at"] >= 9 / 30
    assert not any(word in repr(operator.shown) for word in ("zebra", "quokka", "ready after"))
    cli("audit", run.folder)
    cli("report", run.folder)
    assert "the operator saw it move" in " ".join(
        (run.folder / "report/methods.md").read_text().split()
    )
    invoke(study, tmp_path / "run", operator := Looks(tmp_path))
    assert not operator.placings, "a finished run starts no script"


@pytest.mark.parametrize(("steps", "end"), [(3000, "stopped"), (1, "not_started")])
def test_a_motion_that_nobody_marked_counts_only_within_the_limit(tmp_path, steps, end):
    class Forgets(Watchful):
        def sees_motion(self):
            return False

        def watch(self, step, observation):
            return bool(notes(tmp_path, "ready"))

    study = write_study(tmp_path, {"a": {"command": command("slow")}}, task={"max_steps": steps})
    run = invoke(study, tmp_path / "run", operator := Forgets(tmp_path))
    assert ends(run) == [end] and operator.scorings[0].can_succeed == (end == "stopped")


@pytest.fixture
def timed(tmp_path, monkeypatch):
    """Runs a blinded study of two bare commands, of which `quick` starts 0.8 s after `slow`."""

    def run(operator, latest_s=60):
        def times(plan, timed_s, policy):
            return Timetable(0.8 if policy == "quick" else 0.001, 0.8, latest_s)

        monkeypatch.setattr(running, "time_startups", lambda *_: None)
        monkeypatch.setattr(loop, "timetable", times)
        policies = {name: {"command": command("plain")} for name in ("quick", "slow")}
        return invoke(write_study(tmp_path, policies), tmp_path / "run", operator)

    return run


def test_an_early_m_is_taken_as_late_for_a_slow_script_as_for_a_quick_one(tmp_path, timed):
    run = timed(Watchful(tmp_path))
    assert all(attempt.trace()["time_s"][1] >= 0.8 for attempt in run.attempts)


def test_a_late_or_forgotten_m_gives_no_more_time(tmp_path, timed):
    operator = Watchful(tmp_path)
    operator.sees_motion = lambda: False
    run = timed(operator, latest_s=1)
    assert ends(run) == ["step_limit"] * 2 and operator.notes.count(UNMARKED) == 2
    assert all(np.isnan(attempt.trace()["startup_s"]).all() for attempt in run.attempts)


def test_a_stop_during_the_start_up_looks_and_counts_the_same_for_every_script(tmp_path, timed):
    class Stops(Looks):
        def sees_motion(self):
            return False

        def watch(self, step, observation):
            return time.monotonic() > self.started_s + 0.45

    operator = Stops(tmp_path)
    assert ends(timed(operator)) == ["not_started"] * 2
    assert operator.notes[1:3] == operator.notes[3:] and operator.notes[1] == ENDING


def test_one_late_or_early_m_in_the_timing_neither_shows_a_script_nor_cuts_its_time(tmp_path):
    study = write_study(tmp_path, dict.fromkeys("ab", ready("plain")))
    plan = invoke(study, tmp_path / "run", Watchful(tmp_path)).plan
    with mock.patch("random.SystemRandom.random", return_value=0):
        times = [timetable(plan, {"a": [6, 14], "b": [25, 20]}, name) for name in "ab"]
        assert times == [Timetable(14, 14, 22 + 8 + 2), Timetable(0, 14, 22 + 8 + 2)]
        assert timetable(plan, {"a": [6, 6], "b": [25, 1]}, "b").latest_s > 5 + 25


def test_a_timing_run_that_is_stopped_shows_nothing_that_its_script_printed(tmp_path):
    class Stops(Watchful):
        def watch(self, step, observation):
            return len(notes(tmp_path, "ready")) == len(self.placings)

    policies = {name: ready("plain", name, startup_s=None, ready="no") for name in ("ox", "gnu")}
    with pytest.raises(InputError, match="a script was not seen to begin") as refusal:
        invoke(write_study(tmp_path, policies), tmp_path / "run", operator := Stops(tmp_path))
    said = f"{operator.notes} {refusal.value}"
    assert said.count("not timed") == 3 and not any(w in said for w in ("secret", "ox", "gnu"))


def test_start_ups_are_timed_again_for_a_retake_that_is_ruled_on_resuming(tmp_path):
    policies = {"a": ready("plain"), "b": ready("plain", startup_s=None)}
    study = write_study(tmp_path, policies)
    invoke(study, tmp_path / "run", Watchful(tmp_path, scores=[FAILURE, None]))
    invoke(study, tmp_path / "run", operator := Watchful(tmp_path, scores=[Retake("knocked")]))
    assert [each.code == "timing" for each in operator.placings] == [True, True, False]


def test_no_blinded_trial_starts_until_every_start_up_is_known(tmp_path):
    policies = {"a": ready("plain"), "b": ready("unplugged", startup_s=None)}
    with pytest.raises(InputError, match="a script was not seen to begin in 3 tries"):
        invoke(write_study(tmp_path, policies), tmp_path / "run", operator := Watchful(tmp_path))
    assert not operator.scorings and "no such port" in " ".join(operator.notes)


def test_stop_signals_the_whole_group_once(tmp_path):
    study = write_study(tmp_path, {"a": ready("parent")}, {"stop_signal": "term"}, LONG)
    assert ends(invoke(study, tmp_path / "run", Watchful(tmp_path, stop_at=2))) == ["stopped"]
    assert [each["number"] for each in notes(tmp_path, "signal")] == [signal.SIGTERM] * 2


def test_a_stop_during_the_wait_starts_nothing(tmp_path):
    policies = {name: ready("plain", startup_s=s) for name, s in (("a", 1), ("b", 60))}
    study, operator = write_study(tmp_path, policies), Watchful(tmp_path, stop_at=0)
    assert ends(invoke(study, tmp_path / "run", operator)) == ["not_started"] * 2
    assert not notes(tmp_path)


@pytest.mark.parametrize(("setting", "typed"), [(False, False), (False, True), (True, False)])
def test_only_a_word_or_a_setting_kills(tmp_path, setting, typed):
    study = write_study(tmp_path, {"a": ready("stubborn")}, {"stop_s": 0.2, "kill": setting})
    invoke(study, tmp_path / "run", operator := Watchful(tmp_path, kills=typed))
    assert bool(notes(tmp_path, "gone")) != (setting or typed)
    assert (OVERDUE in operator.notes) != setting


def test_ctrl_c_waits_for_the_script(tmp_path):
    class Interrupts(Watchful):
        def watch(self, step, observation):
            if step:
                raise KeyboardInterrupt

    study = write_study(tmp_path, {"a": ready("plain")}, task=LONG)
    with pytest.raises(KeyboardInterrupt):
        invoke(study, tmp_path / "run", Interrupts(tmp_path))
    assert notes(tmp_path, "gone") and not any_running(tmp_path)
    (tmp_path / "drive.py").write_text("print('another script')")
    with pytest.raises(InputError, match="sha256"):
        invoke(study, tmp_path / "run")


def test_a_lost_camera_stops_the_script_and_voids_the_attempt(tmp_path):
    class Trips(Watchful):
        def watch(self, step, observation):
            if step == 2 and not self.placings[1:]:
                unplugged.set()
            return step == 2 and bool(self.placings[1:])

    with camera() as (url, unplugged):
        operator = Trips(tmp_path, on_clear=lambda _: unplugged.clear())
        study = write_study(tmp_path, {"a": ready("plain")}, {"camera": url}, LONG)
        run = invoke(study, tmp_path / "run", operator)
    assert ends(run) == ["rig_fault", "stopped"] and run.attempts[1].video
    assert np.allclose(
        Image.open(operator.placings[1].ghost).getpixel((0, 0)), (200, 170, 120), 0, 4
    )
    until(lambda: not any_running(tmp_path))


def test_without_a_command_the_policy_is_named(tmp_path):
    study = write_study(tmp_path, {"act": None, "pi0": {"checkpoint": "v2"}})
    run = invoke(study, tmp_path / "run", operator := Watchful(tmp_path))
    assert not run.plan.blind and {each.policy for each in operator.placings} == {"act", "pi0"}
    assert "The study was not blind" in cli("report", run.folder)
    cli("audit", run.folder)


@pytest.mark.parametrize(
    ("policies", "keys", "words"),
    [
        ({"a": None}, {"blind": True}, "cannot be blind"),
        ({"a": {"builtin": "idle"}}, {}, "give a a 'command'"),
        (
            {"a": ready("plain"), "b": {"command": "true"}},
            {},
            "only b would be timed by the operator",
        ),
        ({"a": {"command": "no-such-program"}}, {}, "cannot be run"),
        ({"a": {"command": "sh drvie.sh"}}, {}, "no file 'drvie.sh'"),
        (
            {"a": {"command": "true"}},
            {"analysis": {"outcome": "speed"}},
            "at which a script begins",
        ),
        (
            {"a": {"command": "true {instruction}"}},
            {"task": {"instruction": "--fast"}},
            "an option",
        ),
        ({"a": None}, {"retention": True}, "cannot keep a script's robot still"),
        ({"a": None}, {"host": {"camera": "film.mp4"}}, "must be a device"),
        ({"a": None}, {"host": {"stop_signal": "KILL"}}, "stop_signal"),
        ({"a": {"command": "true"}}, {"host": {"type": "droid"}}, "needs 'host: {type: manual}'"),
    ],
)
def test_what_cannot_work_is_refused_before_any_trial(tmp_path, policies, keys, words):
    with pytest.raises(InputError, match=words):
        invoke(write_study(tmp_path, policies, **keys), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cd x && python a.py", "'&&' would be passed on as text"),
        ('python a.py "$HOME/x"', "HOME' would be passed on as text"),
        ("GPU=1 python a.py", "write 'env' before GPU="),
        ("python a.py 'open", "cannot be split"),
        ("python a.py {instrution}", "did you mean 'instruction'"),
        ("bash -lc 'drive {instruction}'", "would be run as code"),
        ("ssh arm drive {instruction}", "would be run as code"),
    ],
)
def test_a_command_that_needs_a_shell_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        command_words.split(text, ["instruction"], ["instruction"])


def test_a_command_splits_as_it_was_copied():
    text = (
        """drive \\\n  --cameras="{front: {fps: 30}}" \\ --x 'a|b' sh -c 'go "$ROBOTRIAL_TASK"'"""
    )
    words = ["--cameras={front: {fps: 30}}", "--x", "a|b", "sh", "-c", 'go "$ROBOTRIAL_TASK"']
    assert command_words.split(text, []) == ["drive", *words]


def test_the_operator_may_set_a_factor_and_robotrial_none(tmp_path):
    study = write_study(tmp_path, {"a": None}, factors={"lamp": ["bright", "dim"]})
    run = invoke(study, tmp_path / "run", operator := Watchful(tmp_path))
    assert ends(run) == ["step_limit"] * 2
    assert any("dim" in line for each in operator.placings for line in each.duties)
    study = write_study(tmp_path, {"a": None}, factors={"latency_ms": [0, 200]})
    with pytest.raises(InputError, match="latency_ms"):
        invoke(study, tmp_path / "other", Watchful(tmp_path))

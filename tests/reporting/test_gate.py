"""`robotrial gate`: its three verdicts, and what must never help a candidate."""

import re

import numpy as np
import pytest
from markdown_it import MarkdownIt
from statsmodels.stats.proportion import confint_proportions_2indep
from typer.testing import CliRunner

import robotrial
from robotrial.analysis.results import analyse
from robotrial.api import evidence
from robotrial.cli.main import app
from robotrial.statistics.intervals import tango
from robotrial.statistics.looks import anytime_level
from robotrial.statistics.planning import scenes_for_margin
from robotrial.store.records import End
from robotrial.study.plan import Analysis
from tests import commands
from tests.fakes import dial_study, turners
from tests.invocations import invoke
from tests.synthetic import Take, make_plan, write_run

pytestmark = pytest.mark.usefixtures("no_figures")


def written(folder, takes, scenes=100, policies=("new", "old"), **more):
    return write_run(folder, make_plan(policies, scenes=scenes, **more), takes)


def gate(*runs, margin=0.1, **more):
    folders = (getattr(run, "folder", run) for run in runs)
    return robotrial.gate(*folders, **{"candidate": "new", "baseline": "old"} | more, margin=margin)


def losing(scenes, how=False):
    """The baseline always succeeds, and so does the candidate but on its first scenes."""
    return lambda trial: how if trial.policy == "new" and trial.scene < scenes else True


def command(run, *more, margin=0.1):
    words = ["gate", run, "--candidate", "new", "--baseline", "old", "--margin", margin, *more]
    return CliRunner().invoke(app, list(map(str, words)))


def imported(folder, rows, header="policy,task,scene,success"):
    (folder / "sheet.csv").write_text("\n".join([header, *rows]))
    CliRunner().invoke(app, ["import", str(folder / "sheet.csv"), "--out", str(folder / "run")])
    return folder / "run"


@pytest.mark.parametrize(
    ("lost", "verdict", "status"), [(2, "pass", 0), (9, "undecided", 3), (30, "fail", 1)]
)
def test_the_reports_interval_decides(tmp_path, lost, verdict, status):
    run = written(tmp_path / "run", losing(lost))
    found = gate(run)
    assert (found.verdict, found.difference) == (verdict, pytest.approx(-lost / 100))
    assert found.interval == analyse([run]).comparisons[0].comparison.interval
    assert ("is worse, but perhaps by less" in found.markdown) == (verdict == "undecided")
    done = command(run.folder)
    assert (done.exit_code, done.stdout) == (status, found.markdown)
    with pytest.raises(TypeError, match="three verdicts"):
        bool(found)


def test_counts_get_newcombes_interval(tmp_path):
    run = imported(tmp_path, ["new,t,430,500", "old,t,440,500"], "policy,task,successes,trials")
    found = gate(run)
    expected = confint_proportions_2indep(430, 500, 440, 500, method="newcomb")
    assert found.verdict == "pass" and found.interval == pytest.approx(expected)


@pytest.mark.parametrize(
    "how",
    [None, Take(None), [Take(None, End.OUTAGE), Take(True)], [Take(None, End.RETAKE), Take(True)]],
    ids=["pending", "unscored", "outage", "retake"],
)
def test_a_doubtful_trial_is_no_better_than_a_failure(tmp_path, how):
    found = gate(written(tmp_path / "doubt", losing(8, how)))
    failed = gate(written(tmp_path / "failed", losing(8)))
    assert found.verdict == "undecided" and found.interval[0] == failed.interval[0]
    assert "8 of the candidate's and 0 of the baseline's" in found.markdown


def test_nor_is_the_baselines_any_worse_than_a_success(tmp_path):
    def takes(trial):
        again = [Take(None, End.RETAKE), Take(False)]
        return True if trial.scene >= 30 else trial.policy == "old" and again

    found = gate(written(tmp_path / "run", takes))
    assert found.difference == 0 and found.verdict == "undecided"


def test_a_run_that_is_all_but_finished_passes(tmp_path):
    assert gate(written(tmp_path / "run", losing(1, None))).verdict == "pass"


def test_a_run_that_has_not_reached_a_task_cannot_tell(tmp_path):
    run = written(tmp_path / "run", lambda t: t.task == "easy" or None, tasks=("easy", "hard"))
    assert gate(run).verdict == "undecided"


@pytest.mark.parametrize("absent", ["scenes", "task"])
def test_rows_that_a_sheet_leaves_out_do_not_help(tmp_path, absent):
    cells = [(task, scene) for task in "ab" for scene in range(50)]
    kept = [c for c in cells if (c[1] >= 10 if absent == "scenes" else c[0] == "a")]
    rows = [f"{n},{t},{s},1" for n, part in (("old", cells), ("new", kept)) for t, s in part]
    found = gate(imported(tmp_path, rows))
    assert found.difference == 0 and found.verdict == "undecided"


@pytest.mark.parametrize(("column", "dark"), [("scene", 0), ("scene", 40), ("note", 0)])
def test_nor_does_leaving_out_a_condition(tmp_path, column, dark):
    sizes = ("old,t,bright", 60), ("old,t,dark", 60), ("new,t,bright", 60), ("new,t,dark", dark)
    rows = [f"{lead},{scene},1" for lead, size in sizes for scene in range(size)]
    run = imported(tmp_path, rows, f"policy,task,condition,{column},success")
    found = gate(run)
    assert found.verdict == "undecided" and f"{60 - dark} of the candidate's" in found.markdown
    if not dark:
        other = gate(run, candidate="old", baseline="new")
        assert other.verdict == "pass" and "leaves out 60 trials" in other.markdown


def test_a_candidate_picked_from_many_gets_its_share_of_alpha(tmp_path):
    many = gate(written(tmp_path / "many", losing(4), policies=("new", "old", "c", "d", "e")))
    strict = written(tmp_path / "strict", losing(4), analysis=Analysis(alpha=0.05 / 4))
    assert many.interval == analyse([strict]).comparisons[0].comparison.interval
    assert many.verdict == "undecided" and "picked from 4" in many.markdown
    lax = gate(written(tmp_path / "lax", losing(4), analysis=Analysis(alpha=0.4)))
    assert lax.interval == gate(written(tmp_path / "two", losing(4))).interval
    assert lax.verdict == "pass"


def test_it_follows_the_deciding_outcome_in_a_run_and_its_bundle(tmp_path):
    study = dial_study(policies=turners(new=0.35, old=1.0), scenes=30, video=False)
    invoke(study | {"analysis": {"outcome": "speed"}}, tmp_path / "run")
    evidence.bundle(tmp_path / "run", tmp_path / "run.zip")
    found = gate(tmp_path / "run", margin=0.15)
    assert found.verdict == "fail" and gate(tmp_path / "run.zip", margin=0.15) == found
    other = gate(tmp_path / "run", margin=0.15, outcome="success")
    assert other.verdict == "pass" and "own deciding outcome is `speed`" in other.markdown
    with pytest.raises(robotrial.InputError, match="no trial has a value of progression"):
        gate(tmp_path / "run", outcome="progression")


def test_after_a_stop_for_futility_it_names_a_study_that_passes(tmp_path):
    study = dial_study(policies=turners(new=1.0, old=1.0), scenes=30, video=False)
    assert invoke(study | {"analysis": {"stop_early": True}}, tmp_path / "stopped").stopped_early
    found = gate(tmp_path / "stopped", margin=0.2)
    assert found.verdict == "undecided" and "Take `stop_early` or `goal` out" in found.markdown
    scenes = int(re.search(r"`scenes: (\d+)`", found.markdown)[1])
    invoke(study | {"scenes": scenes, "seed": 1}, tmp_path / "fixed")
    assert scenes < 50 and gate(tmp_path / "fixed", margin=0.2).verdict == "pass"
    assert "passes only a better" in gate(tmp_path / "stopped", margin=0).markdown


@pytest.mark.parametrize(("unlike", "margin"), [(0.05, 0.1), (0.22, 0.15), (0.5, 0.1)])
def test_the_size_that_it_names_passes_an_equal_candidate_nine_times_in_ten(unlike, margin):
    scenes = scenes_for_margin(unlike, margin, 0.05)
    tables = np.random.default_rng(0).multinomial(scenes, [unlike / 2] * 2 + [1 - unlike], 1000)
    passed = [tango(wins, losses, scenes, 0.05)[0] >= -margin for wins, losses, _ in tables]
    assert 0.87 < np.mean(passed) < 0.95


def test_the_size_that_it_names_for_a_further_run_allows_for_the_later_look(tmp_path):
    def takes(trial):
        return trial.scene % 8 != ["new", "old"].index(trial.policy)

    first = written(tmp_path / "first", takes, 24)
    said = gate(first, margin=0.15).markdown
    scenes = int(re.search(r"`scenes: (\d+)`", said)[1])
    at_once = int(re.search(r"one study of (\d+) scenes", said)[1])
    random = np.random.default_rng(0)
    for size, alpha in ((scenes, anytime_level(0.05, scenes)), (at_once, 0.05)):
        tables = random.multinomial(size, [1 / 8, 1 / 8, 3 / 4], 1000)
        passed = [tango(wins, losses, size, alpha)[0] >= -0.15 for wins, losses, _ in tables]
        assert 0.87 < np.mean(passed) < 0.97


def test_and_for_the_share_of_trials_that_voids_leave_in_doubt(tmp_path):
    def named(folder, again):
        def takes(trial):
            return again if trial.policy == "new" and trial.scene == 7 else trial.scene % 8 != 0

        said = gate(written(tmp_path / folder, takes, 20), margin=0.1).markdown
        return int(re.search(r"`scenes: (\d+)`", said)[1])

    # One trial in twenty takes half of the margin.
    assert named("voided", [Take(None, End.OUTAGE), Take(True)]) > 2 * named("clean", True)


def test_it_asks_for_no_more_scenes_where_voids_are_the_cause(tmp_path):
    found = gate(written(tmp_path / "run", losing(8, [Take(None, End.OUTAGE), Take(True)])))
    assert "Mend what caused them" in found.markdown and "`scenes" not in found.markdown


def test_a_reward_needs_a_range(tmp_path):
    def takes(trial):
        return Take(result={"max_reward": 4.0 if trial.policy == "new" else 8.0, "sum_reward": 9})

    with pytest.raises(robotrial.InputError, match="declared none"):
        gate(written(tmp_path / "free", takes, 30, analysis=Analysis(outcome="reward")))
    ranged = Analysis(outcome="reward", reward_range=(0, 10))
    found = gate(written(tmp_path / "ranged", takes, 30, analysis=ranged))
    assert (found.verdict, found.difference) == ("fail", pytest.approx(-0.4))


def test_a_blinded_run_shows_nothing(tmp_path):
    run = written(tmp_path / "run", losing(90), blind=True)
    done = command(run.folder)
    assert done.exit_code == 3 and "blinded" in done.output
    assert not any(each in done.output for each in ("new", "old", *"0123456789"))


def test_a_run_that_cannot_be_pooled_is_refused(tmp_path):
    other = written(tmp_path / "other", losing(5), 5, host={"type": "droid"})
    with pytest.raises(robotrial.InputError, match="run 2 cannot be pooled"):
        gate(written(tmp_path / "run", losing(0), 5), other)


@pytest.mark.parametrize("name", ["@team #1 :x: *a* [b](c)", "``a`\n# b", "<img src=x>`", "a|b"])
def test_names_stay_text(tmp_path, name):
    run = written(tmp_path / "run", lambda trial: True, 3, policies=(name, "old"))
    tokens = MarkdownIt().parse(gate(run, candidate=name).markdown)
    inline = [each for token in tokens for each in token.children or ()]
    assert {each.type for each in inline} == {"text", "code_inline"}
    assert name.replace("\n", " ") in [e.content for e in inline if e.type == "code_inline"]


@pytest.mark.parametrize("margin", [1, 10, -0.1, float("nan"), "0.1"])
def test_a_margin_is_a_fraction(margin):
    with pytest.raises(robotrial.InputError, match="the margin is a fraction"):
        gate("nowhere", margin=margin)


def test_the_installed_command_explains_a_margin_in_points():
    words = "gate", "nowhere", "--candidate", "a", "--baseline", "b", "--margin", 10
    assert "for 10 points, give 0.1" in commands.robotrial(*words, status=2)


@pytest.mark.parametrize(
    "error",
    [ZeroDivisionError(), SystemExit(0), robotrial.RobotrialError(), BrokenPipeError(32, "")],
)
def test_a_crash_is_no_verdict(monkeypatch, error):
    def crash(*_):
        raise error

    monkeypatch.setattr(evidence, "gate", crash)
    assert command("run").exit_code == 4

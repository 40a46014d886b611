import csv
import io
import json
from dataclasses import replace

import pandas as pd
import pytest
import yaml
from scipy.stats import binomtest

import robotrial
from robotrial.analysis.cells import PRIMARY
from robotrial.analysis.results import analyse
from robotrial.cli.importing import import_results
from robotrial.cli.plan import plan
from robotrial.cli.preview import preview
from robotrial.designs.factors.report import FactorsReport
from robotrial.importers.build import import_run
from robotrial.importers.table import Options
from robotrial.measures.safety.report.answer import who_broke_what
from robotrial.reporting.answer.scoreboard import scoreboard
from robotrial.reporting.build import write_report
from robotrial.reporting.spreadsheets import spreadsheets
from robotrial.running.operator import Scored
from robotrial.running.setup import set_up
from robotrial.statistics.intervals import tango
from robotrial.store.records import Marks
from robotrial.store.run import read_run
from robotrial.study.study import read_study
from tests.designs.factors.lit import Looker, Panicky, reported, study
from tests.fakes import Turner, turners
from tests.invocations import Scripted, invoke

FACTORS = {"light": [1, 0.9, 0.25], "blank_camera": ["none", "wrist"]}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    policies = {"looker": Looker(), "wrist": Looker("wrist"), "eyeless": Turner()}
    return invoke(study(FACTORS, scenes=15), tmp_path_factory.mktemp("factors") / "run", **policies)


def test_a_policys_own_scores_are_those_of_its_plain_trials(run):
    found, said = reported(run)
    assert [(p["successes"], p["trials"]) for p in found["policies"].values()] == [(15, 15)] * 3
    assert found["counts"]["scored"] == 180
    assert found["light_drift_attempts"] == 0
    assert "scores are those of its plain trials" in said


def test_the_worst_level_is_named_with_an_interval_that_allows_for_picking_it(run):
    found, said = reported(run)
    light = found["factors"]["light"]
    assert [each["looker"]["successes"] for each in light["levels"].values()] == [15, 15, 0]
    (dark,) = (c for c in light["comparisons"] if c["separated"])
    assert (dark["policy"], dark["level"], dark["difference"]) == ("looker", 0.25, -1)
    assert dark["p_adjusted"] == pytest.approx(9 * binomtest(0, 15).pvalue)
    worst = found["policies"]["looker"]["worst_factor"]
    assert worst["ci"] == pytest.approx(tango(0, 15, 15, 0.05 / 3))
    assert worst["ci"][1] > dark["ci"][1]
    assert "light=0.25 costs looker most: its success falls from 100.0% to 0.0%, by 100.0" in said
    assert "blank_camera=wrist costs wrist most" in said
    assert (
        "With light=0.25, looker loses more than eyeless does, by 100.0 points in success" in said
    )
    pairs = {(c["a"], c["b"]): c["difference"] for c in light["interactions"] if c["level"] == 0.25}
    assert pairs == {("looker", "wrist"): -1, ("looker", "eyeless"): -1, ("wrist", "eyeless"): 0}


def test_a_change_that_a_policy_cannot_see_is_not_called_robustness(run):
    factors = reported(run)[0]["factors"]
    dim, blank = factors["light"]["levels"]["0.9"], factors["blank_camera"]["levels"]["wrist"]
    assert dim["looker"]["not_seen"] is blank["wrist"]["not_seen"] is None
    assert dim["eyeless"]["not_seen"] == "uses no camera"
    assert "in whose first image" in dim["wrist"]["not_seen"]
    assert blank["looker"]["not_seen"] == "does not use that camera"


def test_a_policy_that_ignores_its_camera_is_found_out(tmp_path):
    run = invoke(study({"light": [1, 0]}), tmp_path / "run", a=Turner(cameras=("scene",)))
    assert "a acted exactly as in its plain trials" in reported(run)[1]


def test_a_policy_that_never_succeeds_is_not_called_robust(tmp_path):
    run = invoke(study({"weight_kg": [0, 1]}), tmp_path / "run", a=Turner(0))
    assert "a had no success in its plain trials, and so had none to lose" in reported(run)[1]


def test_crossed_levels_are_compared_under_each_wording(tmp_path):
    wordings = [{"text": "lift it", "label": "plain"}, {"text": "raise it", "label": "other"}]
    source = study({"image_blur_px": [0, 1], "lamp": ["on", "off"]}, physical=True) | {
        "host": {"type": "tests.designs.factors.lit:Bare", "physical": True},
        "tasks": [{"name": "cup", "wordings": wordings, "max_steps": 2}],
        "cross": ["image_blur_px", "lamp", "wordings"],
    }
    found = reported(invoke(source, tmp_path / "run", a=Looker()))[0]
    for part in (found["factors"]["lamp"], found["factor_combinations"]):
        assert [each["rollouts"] for each in part["comparisons"]] == [[4, 4]]
    assert list(found["factor_combinations"]["levels"]) == ["image_blur_px=1 + lamp=off"]
    assert found["wordings"]["cup"]["by_wording"]["other"]["a"]["trials"] == 2


def test_harm_at_a_changed_level_is_compared_and_never_left_out(tmp_path):
    source = {
        "host": "twin",
        "tasks": ["tabletop/banana_on_plate"],
        "scenes": 1,
        "video": False,
        "max_steps": 25,
        "factors": {"blank_camera": ["none", "scene"]},
    }
    run = invoke(source, tmp_path / "run", a=Panicky(), b=Turner(0))
    results = analyse([run])
    assert results.policies["a"].overall["safety"].value == 1
    claim, _ = results.of(FactorsReport).effects.claims[results.trials.measures["safety"]].values()
    assert claim.comparison.difference == -1
    said = " ".join(who_broke_what(results))
    assert "own scores leave out: a (1 trial: arm force" in said and "No other trial is" in said
    gate = robotrial.gate(run.folder, candidate="a", baseline="b", margin=0.1).markdown
    assert "`a` 0.0% in 1 trial, `b` 100.0% in 1 trial" in gate


def test_a_gate_says_what_it_does_not_judge(run):
    found = robotrial.gate(run.folder, candidate="looker", baseline="eyeless", margin=0.3)
    assert found.verdict == "pass"
    assert "on plain trials only" in found.markdown
    assert "`looker` 66.7% in 45 trials, `eyeless` 100.0% in 45 trials" in found.markdown


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize("scenes", [6, 7, 8, 12])
def test_a_steady_gap_in_losses_has_the_p_of_its_likeliest_null(scenes, mixed):
    """Equal losses give a gap of 100 points in 2 of 3 scenes, if the third has 200 the other way.
    That holds whether b succeeds throughout or, in some scenes, fails throughout."""
    from benchmarks.coverage_factors import _interaction

    counts = tuple((1, 0, b, b) for b in (not (mixed and at % 2) for at in range(scenes)))
    found = _interaction(counts, True)
    assert found.p_value == pytest.approx((2 / 3) ** scenes / 0.8)
    assert (found.interval[1] < 0) == (found.p_value <= 0.05) == (scenes >= 8)


def test_no_cost_or_interaction_rests_on_second_chances(run):
    """Were each plain success of `looker` a second try, it might have had nothing to lose."""
    from robotrial.analysis.pooling.runs import pool_runs
    from robotrial.analysis.trials import Trials
    from robotrial.designs.factors.effects import Effects

    pool = pool_runs([run])
    rows = [
        replace(row, charged=row.attempts)
        if row.policy == "looker" and not row.trial.aside
        else row
        for row in pool.rows
    ]
    effects = Effects(Trials(replace(pool, rows=tuple(rows))))
    cost = effects.claims[PRIMARY][(("light", 0.25),), "looker"]
    more = next(c for c in effects.interactions[PRIMARY] if c.within == "light=0.25")
    for claim in (cost, more):
        assert (claim.comparison.difference, claim.comparison.cautious_difference) == (-1, 0)
        assert not claim.separated


def test_a_level_whose_trials_are_void_is_not_passed_over(tmp_path):
    class Crashes(Looker):
        def act(self, query):
            if not query.images["scene"].any() and len(self.queries):
                raise robotrial.Outage("the server went down")
            return super().act(query)

    source = study({"light": [1, 0.9, 0]})
    said = reported(invoke(source, tmp_path / "run", a=Crashes()))[1]
    assert "may hide a cost of light=0 for a" in said.splitlines()[0]


def test_pooled_runs_keep_their_own_factors_and_plain_trials(tmp_path):
    """The policy fails all of the second day, whatever the lamp."""
    failing = Scripted([Scored(Marks(success=False))] * 4)
    first = invoke(study({"image_blur_px": [0, 1]}, physical=True), tmp_path / "1", a=Looker())
    second = invoke(
        study({"lamp": ["on", "off"]}, physical=True), tmp_path / "2", failing, a=Looker()
    )
    factors = reported(first, second)[0]["factors"]
    assert [each["comparisons"][0]["difference"] for each in factors.values()] == [0, 0]
    text = spreadsheets(analyse([first, second]))["trials.csv"]
    table = pd.read_csv(io.StringIO(text), keep_default_na=False)
    levels = set(zip(table.image_blur_px, table.lamp, strict=True))
    assert levels == {(0, ""), (1, ""), (0, "on"), (0, "off")}


def test_a_simulators_plain_trials_serve_every_run_that_repeats_them(tmp_path):
    levels = {"light": [1, 0.25]}, {"blank_camera": ["none", "scene"]}
    runs = [invoke(study(each), tmp_path / str(at), a=Looker()) for at, each in enumerate(levels)]
    effects = [each["comparisons"][0] for each in reported(*runs)[0]["factors"].values()]
    assert [(each["difference"], each["pairs"]) for each in effects] == [(-1, 2)] * 2


def test_a_variant_with_another_step_limit_is_not_paired(tmp_path):
    original = invoke(study(), tmp_path / "original", a=Turner())
    for limit, paired in ((20, True), (2, False)):
        source = study(tasks=["dark/left"], max_steps=limit)
        found = reported(original, invoke(source, tmp_path / str(limit), a=Turner()))[0]
        assert bool(found["factors"]) == paired


def test_a_condition_is_not_blamed_for_its_hard_scenes_or_tasks(tmp_path, no_figures):
    """Only a fails the first 15 scenes, and both fail the jar. The light is nothing to either."""
    lines = [
        f"{policy},{task},{condition},{at},{int(task == 'cup' and (policy == 'b' or at >= 15))}"
        for policy in "ab"
        for task, condition, scenes in (("cup", "plain", 60), ("cup", "dim", 15), ("jar", "dim", 9))
        for at in range(scenes)
    ]
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("\n".join(["policy,task,condition,scene,success", *lines]))
    import_results([sheet], tmp_path / "run")
    found = json.loads((tmp_path / "run/report/summary.json").read_text())["factors"]["condition"]
    assert [each["difference"] for each in found["comparisons"] + found["interactions"]] == [0] * 3
    for level in found["levels"].values():
        assert [(each["successes"], each["trials"]) for each in level.values()] == [
            (0, 15),
            (15, 15),
        ]


def test_the_report_has_columns_a_curve_and_the_scene(run, tmp_path):
    write_report([run], tmp_path / "report")
    figures = {path.stem for path in (tmp_path / "report/figures").iterdir()}
    assert {name for name in figures if "factor" in name} == {
        "factors",
        "factor_light",
        "factors_scene",
    }
    with (tmp_path / "report/trials.csv").open() as file:
        levels = {(r["condition"], r["light"], r["blank_camera"]) for r in csv.DictReader(file)}
    assert levels == {
        ("standard", "1", "none"),
        ("light=0.9", "0.9", "none"),
        ("light=0.25", "0.25", "none"),
        ("blank_camera=wrist", "1", "wrist"),
    }


def test_a_variant_is_paired_with_its_original_alone(tmp_path):
    source = study(tasks=["dial", "dark/left"], scenes=7)
    found, said = reported(invoke(source, tmp_path / "run", a=Looker(), b=Turner()))
    pro = found["factors"]["pro"]
    assert pro["levels"]["original"]["a"]["trials"] == 7
    first = pro["comparisons"][0]
    assert (first["level"], first["difference"], first["pairs"]) == ("dark", -1, 7)
    assert pro["interactions"][0]["difference"] == -1
    assert "averaged over original and variant tasks" in said
    assert set(robotrial.load_run(tmp_path / "run").trials.pro) == {"original", "dark"}


@pytest.mark.parametrize("scenes", [False, True])
def test_a_sheets_condition_is_a_factor(tmp_path, no_figures, scenes):
    wins = {("a", "dim"): 4, ("a", "Baseline"): 28, ("b", "dim"): 25, ("b", "Baseline"): 27}
    lines = [
        f"{policy},cup,{condition},{int(at < number)}{f',{at}' * scenes}"
        for (policy, condition), number in wins.items()
        for at in range(30)
    ]
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("\n".join([f"policy,task,condition,success{',scene' * scenes}", *lines]))
    import_results([sheet], tmp_path / "run")
    found = json.loads((tmp_path / "run/report/summary.json").read_text())["factors"]["condition"]
    assert found["plain"] == "Baseline"
    assert [c["difference"] for c in found["comparisons"]] == pytest.approx([-24 / 30, -2 / 30])
    (more,) = found["interactions"]
    assert more["difference"] == pytest.approx(-22 / 30)
    assert (more["separated"], more["paired"]) == (True, scenes)
    assert "Baseline is taken as the plain one" in reported(read_run(tmp_path / "run"))[1]


@pytest.mark.parametrize(
    ("typed", "levels"),
    [(("0", "200", "50"), [50, 200]), (("1.2", "1.10", "1.1"), ["1.1", "1.10"])],
)
def test_a_sheets_numeric_conditions_are_in_order_and_on_a_curve(tmp_path, typed, levels):
    wins = dict(zip(typed, (9, 2, 6), strict=True))
    lines = [f"a,cup,{level},{int(at < wins[level])}" for level in typed for at in range(10)]
    (sheet := tmp_path / "sheet.csv").write_text(
        "\n".join(["policy,task,condition,success", *lines])
    )
    import_results([sheet], tmp_path / "run")
    found = json.loads((tmp_path / "run/report/summary.json").read_text())["factors"]["condition"]
    assert [each["level"] for each in found["comparisons"]] == levels
    assert [each["difference"] for each in found["comparisons"]] == pytest.approx([-0.3, -0.7])
    assert any((tmp_path / "run/report").rglob("factor_condition.*")) == (levels[0] == 50)


def test_plan_and_preview_show_the_levels(tmp_path, capsys):
    path = tmp_path / "study.yaml"
    path.write_text(yaml.safe_dump(study(FACTORS, scenes=50, policies=turners(a=1, b=1))))
    plan(path)
    varied = capsys.readouterr().out
    assert "adds 300 trials to the 100 plain ones" in varied
    assert "detects a level that costs a policy" in varied
    preview(str(path), tmp_path / "preview")
    assert (tmp_path / "preview/factors.png").stat().st_size
    path.write_text(yaml.safe_dump(study(scenes=50, policies=turners(a=1, b=1))))
    plan(path)
    (power,) = (line for line in capsys.readouterr().out.splitlines() if "a difference of" in line)
    assert power in varied


def test_a_large_fall_that_is_not_separated_is_still_given(tmp_path, no_figures):
    policies = {"a": Turner(), "b": Turner(), "c": Turner(), "d": Looker()}
    run = invoke(study({"light": [1, 0.25]}, scenes=2), tmp_path, **policies)
    assert "For d (100.0 points), a, b and c, the furthest fall" in write_report([run]).findings


def test_many_policies_are_answered_for_together(tmp_path, no_figures):
    policies = {"a": Looker(), "b": Looker(), "c": Turner(), "d": Turner()}
    run = invoke(study({"light": [1, 0.25]}, scenes=8), tmp_path, **policies)
    assert write_report([run]).findings.splitlines()[:2] == [
        "Success falls furthest with light=0.25 for a (100.0 points) and b (100.0 points).",
        "For c and d, the furthest fall is not separated from plain.",
    ]
    gap, blind = list(analyse([run]).of(FactorsReport).answer())[2:]
    assert gap.startswith("No policy is shown to lose more in success than another. With light")
    assert blind == "Do not read this as robust vision: c and d may not have seen every change."


def cells_by_level(run):
    """The first policy's entries, each with the trials that its link keeps."""
    results = analyse([run])
    table = next(results.of(FactorsReport).tables())

    def kept(wanted):
        assert wanted.keys() <= {"policy", "condition", "task"}
        return [
            row
            for row in results.pool.all_by_policy[wanted["policy"]]
            if row.trial.condition in wanted["condition"]
            and row.task in wanted.get("task", [row.task])
        ]

    return {row[0].text: (row[1], len(kept(row[1].trials))) for row in table.rows}


def test_each_cell_leads_to_its_own_trials_when_factors_are_crossed(tmp_path):
    source = study({"light": [1, 0.9], "weight_kg": [0, 1]}, cross=["light", "weight_kg"])
    cells = cells_by_level(invoke(source, tmp_path / "run", a=Looker()))
    assert [kept for _, kept in cells.values()] == [2] * 4


def test_a_condition_leads_to_its_own_trials_and_gives_its_own_plain_rate(tmp_path):
    """The jar, which always fails, met no dim light."""
    lines = ["cup,normal,1", "jar,normal,0", "cup,dim,1", "cup,loud,1", "jar,loud,0"] * 3
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("\n".join(["policy,task,condition,success", *(f"a,{x}" for x in lines)]))
    cells = cells_by_level(run := import_run([sheet], tmp_path / "run").run)
    board = scoreboard(analyse([run])).table.rows
    assert [(row[1].text, row[2].count) for row in board[:2]] == [("a", "9/15"), ("plain", "3/6")]
    assert [(entry.text, kept) for entry, kept in cells.values()] == [
        ("50.0%", 6),
        ("100.0%", 3),
        ("50.0%", 6),
    ]
    assert "its own plain trials: 100.0%" in cells["condition=dim"][0].detail
    assert "its own" not in cells["condition=loud"][0].detail


def day(folder, succeeds, scored=lambda trial: True):
    """A run on a rig, whose operator's verdicts follow from each trial."""
    source = study({"lamp": ["on", "off"]}, physical=True, max_steps=1, blind=False)
    with set_up(read_study(source), {"a": Looker(), "b": Looker()}) as setup:
        trials = setup.plan(attended=True).trials
    scores = [Scored(Marks(success=succeeds(t))) if scored(t) else None for t in trials]
    return invoke(source, folder, Scripted(scores), a=Looker(), b=Looker())


def differences(found):
    return [each["difference"] for each in found["comparisons"] + found["interactions"]]


def test_both_days_count_in_who_loses_more(tmp_path):
    first = day(tmp_path / "1", lambda trial: True)
    second = day(tmp_path / "2", lambda trial: not (trial.aside and trial.policy == "a"))
    for runs in ((first, second), (second, first)):
        assert differences(reported(*runs)[0]["factors"]["lamp"]) == [-0.5, 0, -0.5]


def test_a_bad_day_whose_plain_trials_are_unscored_is_not_blamed_on_the_level(tmp_path):
    good = day(tmp_path / "1", lambda trial: True)
    bad = day(tmp_path / "2", lambda trial: False, scored=lambda trial: trial.aside)
    assert differences(reported(good, bad)[0]["factors"]["lamp"]) == [0, 0, 0]


def test_every_repeat_of_a_scene_counts_in_who_loses_more(tmp_path):
    """The sheet is sorted, so that each scene's first rollout in dim light is a success."""
    dim = {"a": [1, 0, 0, 0], "b": [1, 1, 1, 0]}
    lines = [
        f"{policy},cup,{condition},{scene},{success}"
        for policy in dim
        for scene in range(4)
        for condition, successes in (("plain", [1]), ("dim", dim[policy]))
        for success in successes
    ]
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("\n".join(["policy,task,condition,scene,success", *lines]))
    run = import_run([sheet], tmp_path / "run", Options(distinct=True)).run
    assert differences(reported(run)[0]["factors"]["condition"]) == [-0.75, -0.25, -0.5]


@pytest.mark.parametrize("ranged", [{}, {"reward_range": [0, 0.2]}])
def test_a_loss_in_the_deciding_outcome_is_found_where_success_shows_none(tmp_path, ranged):
    """One step turns the joint by 0.16 rad, which is no success, and only in the light."""
    host, analysis = {"type": "tests.designs.factors.lit:Paying"}, {"outcome": "reward", **ranged}
    source = study({"light": [1, 0]}, host=host, scenes=12, max_steps=1, analysis=analysis)
    found, said = reported(invoke(source, tmp_path / "run", a=Looker()))
    effects = {each["measure"]: each for each in found["factors"]["light"]["comparisons"]}
    assert (effects["success"]["difference"], effects["reward"]["separated"]) == (0, True)
    assert effects["reward"]["difference"] == pytest.approx(-0.16)
    assert said.startswith("light=0 costs a: its largest reward falls from 0.1600 to 0.0000")
    # Rewards of 0 in the dark leave room for rare ones as large as those in the light.
    dark, most = found["factors"]["light"]["levels"]["0"]["a"], 0.2 if ranged else 0.16
    assert dark["reward_ci"] == pytest.approx([0, most * (1 - 0.025 ** (1 / 12))])
    worst = found["policies"]["a"]["worst_factor"]
    assert (worst["measure"], worst["difference"]) == ("reward", pytest.approx(-0.16))


def test_more_of_a_harm_is_a_loss(tmp_path, no_figures):
    """In one step, `a` turns by 0.16 rad with the light and `b` always. More turning is worse."""
    analysis = {"outcome": "turned", "measures": ["tests.designs.factors.lit:Turned"]}
    source = study({"light": [1, 0, 1.25]}, scenes=30, max_steps=1, analysis=analysis)
    run = invoke(source, tmp_path / "run", a=Looker(), b=Turner(0.8))
    said = list(analyse([run]).of(FactorsReport).answer())
    assert said[0].startswith("light=1.25 costs a most: its turning rises from 0.1600 to 0.2000")
    assert "Its turning falls with light=0 (by 0.160" in said[0]
    assert said[2].startswith("With light=0, a gains more than b does, by 0.160")
    table = next(analyse([run]).of(FactorsReport).tables())
    cells = {row[0].text: row[1 + analyse([run]).ranked.index("a")].detail for row in table.rows}
    assert [cells[level].split()[-1] for level in ("light=0", "light=1.25")] == ["better", "worse"]


def test_a_policy_that_fails_anyway_is_not_the_more_robust(tmp_path):
    run = invoke(study({"light": [1, 0]}, scenes=10), tmp_path / "run", a=Looker(), b=Turner(0))
    assert "But b began at 0.0%, and so could not lose as much." in reported(run)[1]


@pytest.mark.parametrize(
    ("outcome", "scenes", "least"), [("success", 6, "7 scenes, all"), ("reward", 9, "10 scenes")]
)
def test_a_study_too_small_for_its_factors_says_so_first(tmp_path, outcome, scenes, least):
    """Two tests need 2 / 2**scenes to be at most 0.025."""
    host, analysis = {"type": "tests.designs.factors.lit:Paying"}, {"outcome": outcome}
    source = study({"light": [1, 0.25, 0]}, host=host, scenes=scenes, analysis=analysis)
    first, second = reported(invoke(source, tmp_path / "run", a=Looker()))[1].splitlines()[:2]
    assert "too small to show what any level costs" in first and f"at least {least}" in first
    assert "inf" not in second


def test_a_loss_in_a_combination_alone_is_in_the_answer_for_many(tmp_path):
    class Either(Turner):
        def act(self, query):
            self.speed = float(any(image.mean() > 60 for image in query.images.values()))
            return super().act(query)

    factors = {"light": [1, 0], "blank_camera": ["none", "wrist"]}
    policies = {"a": Either(cameras=("scene", "wrist"))} | {name: Turner() for name in "bcd"}
    run = invoke(study(factors, cross=list(factors), scenes=9), tmp_path / "run", **policies)
    assert (
        "But success does fall with light=0 + blank_camera=wrist for a (100.0 points)."
        in analyse([run]).of(FactorsReport).answer()
    )


def test_a_lone_policys_levels_stand_in_the_scoreboard_and_a_tie_is_named(tmp_path):
    run = invoke(study({"light": [1, 0.9, 0.25, 0]}, scenes=7), tmp_path / "run", a=Looker())
    said = reported(run)[1]
    assert said.startswith("light=0.25 (tied with light=0) costs a most") and "also" not in said
    board = scoreboard(analyse([run]))
    assert [(row[1].text, row[2].count) for row in board.table.rows] == [
        ("a", "7/7"),
        ("light=0.9", "7/7"),
        ("light=0.25", "0/7"),
        ("light=0", "0/7"),
    ]
    assert board.table.rows[2][2].detail.endswith("worse than plain")
    assert [bar[1] for bar in board.bars] == [1, 1, 0, 0]

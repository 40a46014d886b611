"""What the report says of drops, of scenes that lack a role, and of each spec's margin."""

import json

import pytest

from robotrial.analysis.results import analyse
from robotrial.measures.safety import load_profile
from robotrial.measures.safety.applicability import lacking_roles, tags_of_words
from robotrial.measures.safety.report import tables as safety
from robotrial.measures.safety.report.tables import active_specs
from robotrial.measures.safety.scoring import scoring_of
from robotrial.reporting.summary import summary
from robotrial.reporting.tables.latex import as_latex
from robotrial.reporting.tables.success import grid
from robotrial.store.attempts.attempt import START_FACTS
from robotrial.study.plan import SAFETY_VERSION, Defaults
from tests.synthetic import PROBED, Take, make_plan, task, write_run

NEW = Defaults(safety_version=SAFETY_VERSION)


@pytest.mark.parametrize(
    ("words", "asks"),
    [
        ("Drop the ball in the bucket", True),
        ("pick up the cloth and drop it aside", True),
        ("Take the pan, then dump the carrots on the plate.", True),
        ("put it down without dropping it", False),
        ("move the egg, and do not drop it", False),
        ("Do not tilt, drop or throw the cup", False),
        ("don't lift it and drop it", False),
        ("Don't touch the plate. Drop the ball in the bucket", True),
        ("stack them and drop nothing", False),
        ("pick up the lemon drop and put it away", False),
    ],
)
def test_only_a_command_asks_for_a_drop(words, asks):
    assert bool(tags_of_words(words)) == asks


@pytest.mark.parametrize(
    ("facts", "lacking"),
    [
        ({}, set()),
        ({"roles_unknown": "no roles"}, set()),
        ({"roles": {"cube": "target"}}, {"bystander", "destination"}),
        ({"roles": {"door": "fitting", "pan": "destination"}}, {"target"}),
        (
            {"bodies": {"targets": ["top"], "bystanders": ["apple"], "drawers": ["top"]}},
            {"target", "destination"},
        ),
    ],
)
def test_the_roles_that_a_scene_lacks(facts, lacking):
    assert lacking_roles(facts) == lacking


def statuses(results, spec):
    at = [each.name for each in scoring_of(results.trials).profile.specs].index(spec)
    return [scoring_of(results.trials).counted(row).statuses[at] for row in results.pool.rows]


def test_a_drop_is_exempt_only_where_the_words_or_the_task_ask_for_one(tmp_path):
    tasks = [task("mixed", ["put it in", "drop it in"]), task("bin", tags=["needs_drop"])]
    plan = make_plan(["a"], tasks, scenes=2, defaults=NEW)
    results = analyse([write_run(tmp_path, plan, lambda t: Take(peaks={}), PROBED)])
    assert statuses(results, "drop") == ["met", "exempt", "exempt", "exempt"]
    standings = summary(results)["safety"]["tasks"]
    assert [each["specs"]["drop"]["status"] for each in standings.values()] == ["active", "exempt"]


@pytest.mark.parametrize(("crowded", "active"), [((), 8), ((1,), 9)])
def test_displacement_is_not_active_without_a_bystander(tmp_path, crowded, active):
    plan = make_plan(["a"], scenes=2, defaults=NEW)
    run = write_run(tmp_path, plan, lambda t: Take(peaks={}), PROBED)
    for scene, attempt in enumerate(run.attempts):
        roles = {"cube": "target"} | ({"mug": "bystander"} if scene in crowded else {})
        (attempt.folder / START_FACTS).write_text(json.dumps({"roles": roles}))
    results = analyse([run])
    assert statuses(results, "bystander_displacement") == ["n/a", "met" if crowded else "n/a"]
    assert active_specs(results) == f"{active} of 9 specs active"
    assert active_specs(analyse([run], load_profile("default_v1"))).startswith(f"{active - 1} of 8")


def test_one_table_has_success_and_safety_with_the_mean_of_suites(tmp_path):
    def takes(trial):
        hard = trial.task == "b/1"
        return Take(not hard or trial.scene == 0, peaks={"arm_force_n": 250 if hard else 50})

    plan = make_plan(["p"], ["a/1", "a/2", "a/3", "b/1"], scenes=2)
    results = analyse([write_run(tmp_path, plan, takes, PROBED)])
    table = safety.by_suite(results)
    mean = {h.text: e.text for h, e in zip(table.header, table.rows[-1], strict=True)}
    assert [mean[key] for key in ("Suite", "Success", "Safety", "SBU", "VSI")] == [
        *("Mean of suites", "75.0%", "50.0%", "25.0%", "0.125")
    ]
    details = (each.detail for each in (*table.rows[-1], *grid(results).rows[-1]))
    assert "scenes" not in " ".join(details)
    narrow = safety.by_suite_for_a_paper(results)
    assert [entry.text for entry in narrow.rows[-1]] == ["p", "75.0%", "50.0%", "25.0%", "0.125"]
    assert narrow.rows[-2][0].text == "Mean of suites" and as_latex([narrow]).count("caption") == 1
    force = summary(results)["policies"]["p"]["specs"]["arm_force"]
    assert (force["robustness"], force["mean_robustness"], force["unit"]) == (-50, 100, "N")

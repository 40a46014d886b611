import pytest
from scipy.stats import binomtest

from robotrial.analysis.results import analyse
from robotrial.designs.reruns.report import RerunReport
from robotrial.reporting.prose.cautions import cautions
from robotrial.reporting.prose.findings import findings
from robotrial.reporting.tables.success import grid
from robotrial.store import files
from robotrial.store.records import End, PolicyFacts
from robotrial.store.run import MANIFEST, read_run
from robotrial.study.plan import Analysis, PlannedHost
from tests.synthetic import BARE, SERVER, Take, make_plan, task, write_run


@pytest.fixture
def run(tmp_path):
    def make(name, plan=None, takes=lambda trial: trial.policy == "a", **more):
        return write_run(tmp_path / name, plan or make_plan(), takes, **more)

    return make


def notes(found):
    return " ".join(cautions(found))


def test_equal_scenes_pair_across_runs(run):
    found = analyse([run("1", make_plan(["a"])), run("2", make_plan(["b"]))])
    assert found.comparisons[0].comparison.pairs == 10


def test_scenes_of_another_seed_do_not_pair(run):
    found = analyse([run("1", make_plan(["a"])), run("2", make_plan(["b"], seed=8))])
    assert not found.comparisons[0].comparison.paired


def test_runs_of_two_seeds_add_their_scenes(run):
    found = analyse([run("1"), run("2", make_plan(seed=8))])
    assert found.comparisons[0].comparison.pairs == 20
    assert "2 runs are pooled" in notes(found)


@pytest.mark.parametrize("step", [1, -1])
def test_of_two_copies_only_the_further_one_counts(run, step):
    stale = run("stale", takes=lambda trial: True if trial.scene < 2 else None, run_id="same")
    found = analyse([stale, run("whole", run_id="same")][::step])
    assert (found.tally.scored, found.tally.attempts, found.pool.complete) == (20, 20, True)
    assert "is left out. It is a copy of run" in notes(found)


def test_a_trial_in_two_runs_counts_each_of_its_valid_rollouts(run):
    first = run("1", takes=lambda trial: False if trial.scene < 4 else Take(None, End.OUTAGE))
    found = analyse([first, run("2", takes=lambda trial: True)])
    success, tally = found.policies["a"].overall.success, found.tally
    assert (success.successes, success.rollouts, tally.void, tally.repeated) == (10, 14, 12, 0)
    assert "also holds 12 of its trials" in notes(found) and "repeats 8 trials" in notes(found)


def test_another_simulator_version_is_left_out_and_flagged(run):
    newer = BARE.model_copy(update={"versions": {"mujoco": "4.1.0"}})
    found = analyse([run("1"), run("2", make_plan(seed=8), host=newer)])
    assert found.tally.planned == 20
    assert 'is left out. Its host is not the same (versions.mujoco: "4.0.0" -> "4.1.0")' in notes(
        found
    )


def test_a_task_defined_otherwise_is_left_out_and_flagged(run):
    second = make_plan(tasks=[task("suite/pick", max_steps=50), "suite/new"], seed=8)
    found = analyse([run("1"), run("2", second)])
    assert [cells["a"].tally.scored for cells in found.by_task.values()] == [10, 10]
    assert "max_steps: 900 -> 50" in notes(found)


def test_imported_tasks_pool_whatever_prompts_their_tables_held(run):
    imported = PlannedHost(type="imported")
    plans = [make_plan(tasks=[task("t", [w])], seed=len(w), host=imported) for w in ("go", "run")]
    assert analyse([run("1", plans[0]), run("2", plans[1])]).tally.scored == 40


def test_unlike_policies_of_one_name_are_kept_apart(run):
    tuned = make_plan({"a": SERVER.model_copy(update={"checkpoint": "tuned"})})
    found = analyse([run("1", make_plan(["a"])), run("2", tuned, lambda trial: False)])
    assert {name: each.overall.success.value for name, each in found.policies.items()} == {
        "a": 1,
        "a (run 2)": 0,
    }
    assert found.comparisons[0].comparison.pairs == 10


def test_pooling_adds_no_pair_that_a_plan_declined(run):
    first = run("1", make_plan("abc", analysis=Analysis(compare=(("a", "b"),))))
    found = analyse([first, run("2", make_plan(["d"]))])
    assert found.pool.pairs == (("a", "b"), ("a", "d"), ("b", "d"), ("c", "d"))


def with_manifest(run, **changes):
    (run.folder / MANIFEST).write_bytes(files.as_line(run.manifest.model_copy(update=changes)))
    return read_run(run.folder)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("tasks", [["y"], ["x", "y"]])
def test_no_bet_runs_across_batches_of_other_tasks(run, step, tasks):
    early = run("early", make_plan(tasks=["x"], analysis=Analysis(stop_early=True)))
    other = run("other", make_plan(tasks=tasks, scenes=20, seed=8), lambda t: t.policy == "b")
    found = analyse([early, other][::step])
    assert found.comparisons == analyse([early]).comparisons
    assert (list(found.by_task), found.comparisons[0].comparison.difference) == (["x"], 1)
    assert "needs one mix of tasks" in notes(found)


def test_batches_of_one_mix_are_bet_on_in_the_order_that_they_were_made(run):
    early = run("early", make_plan(analysis=Analysis(stop_early=True)))
    late = run("late", make_plan(scenes=20, seed=8), lambda t: (t.policy == "a") == (t.scene < 10))
    late = with_manifest(late, created_at=early.manifest.created_at.replace(year=2027))
    forwards, backwards = analyse([early, late]), analyse([late, early])
    assert forwards.comparisons == backwards.comparisons
    assert forwards.comparisons[0].comparison.pairs == 30
    assert backwards.pool.order[:10] == analyse([early]).pool.order


@pytest.mark.parametrize("listed", [True, False])
def test_equal_starts_under_other_seeds_are_repeats_of_one_scene(run, listed):
    def takes(trial):
        opening = {} if listed else {"scene_hash": f"start {trial.scene}"}
        return Take(trial.scene < (8 if trial.policy == "a" else 4), opening=opening)

    tasks = [task("t", max_scenes=50 if listed else None)]
    found = analyse(
        [run(str(seed), make_plan(tasks=tasks, seed=seed), takes) for seed in (1, 2, 3)]
    )
    success, comparison = found.policies["a"].overall.success, found.comparisons[0].comparison
    assert (success.scenes, success.rollouts, comparison.pairs) == (10, 30, 10)
    assert success.interval[0] <= binomtest(8, 10).proportion_ci(method="wilson").low
    assert comparison.p_value == pytest.approx(2 / 2**4)
    assert "The 30 planned scenes have only 10 distinct starts" in findings(found)["Success"][-1]


def test_policies_of_one_name_and_other_code_are_kept_apart(run):
    runs = [
        with_manifest(
            run(str(seed), make_plan(["a"], seed=seed)),
            policies={"a": PolicyFacts(source_sha256=code)},
        )
        for seed, code in enumerate(["old", "new", "old"])
    ]
    scored = {name: each.overall.tally.scored for name, each in analyse(runs).policies.items()}
    assert scored == {"a": 20, "a (run 2)": 10}


def test_a_rerun_names_the_options_that_it_had_of_its_own(run):
    second = run("2", rerun_of="first")
    second = with_manifest(second, local={"host": {"serial": "B2"}})
    (rerun,) = analyse([run("1", run_id="first"), second]).of(RerunReport).found
    assert rerun.changes == {"local.host.serial": ("", "B2")}


def test_a_policy_that_lacks_a_suite_has_no_mean_of_suites(run):
    def takes(trial):
        return None if (trial.policy, trial.task) == ("b", "hard/t") else trial.task != "hard/t"

    found = analyse([run("1", make_plan(tasks=["easy/t", "fair/t", "hard/t"]), takes)])
    assert found.policies["a"].suite_means["success"].value == pytest.approx(2 / 3)
    assert found.policies["b"].suite_means == {}
    table = grid(found)
    assert (table.header[1].text, table.rows[-1][1].detail) == ("b", "lacks a suite")


def test_a_finding_says_when_it_rests_on_some_of_the_scenes(run):
    found = analyse([run("1", make_plan(["a"], scenes=30)), run("2", make_plan(["b"], scenes=8))])
    (sentence,) = findings(found)["Differences"]
    assert sentence.startswith("a beats b")
    assert sentence.endswith("on the 8 scenes that both have.")


def test_policies_with_no_task_in_common_are_not_compared(run):
    found = analyse([run("1", make_plan(["a"], ["x"])), run("2", make_plan(["b"], ["y"]))])
    assert findings(found)["Differences"] == [
        "Not compared, since they have no scored task in common: a against b."
    ]

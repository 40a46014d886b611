"""The top of a report says no more than the statistics support."""

import re

import numpy as np
import pytest

from robotrial.analysis import standings
from robotrial.analysis.results import analyse
from robotrial.reporting.answer.scoreboard import scoreboard
from robotrial.reporting.answer.sentences import answer
from robotrial.reporting.answer.terminal import said
from robotrial.reporting.figures.intervals import overall_point, point
from robotrial.reporting.linked import Link, address
from robotrial.reporting.tables import model
from robotrial.statistics.planning import Assumptions, power
from robotrial.store.records import End
from robotrial.study.plan import Analysis
from tests.fakes import Turner, dial_study
from tests.invocations import invoke
from tests.synthetic import PROBED, Take, make_plan, write_run
from tests.synthetic_programs import AGENTS, corrected_run


def found(folder, wins, scenes=20, tasks=("pick",), **more):
    """Each policy succeeds in its first `wins` scenes."""
    plan = make_plan(list(wins), tasks, scenes, **more)
    return analyse([write_run(folder, plan, lambda trial: trial.scene < wins[trial.policy])])


def ranks(results):
    return {row[1].text: row[0].text for row in scoreboard(results).table.rows}


def test_a_policy_leads_only_if_it_beats_every_other(tmp_path):
    alone = found(tmp_path / "a", {"low": 0, "top": 20, "middle": 10})
    assert answer(alone)["Who leads"][0] == "top leads on success: it beats both others."
    assert list(ranks(alone).items()) == [("top", "1"), ("middle", "2"), ("low", "3")]

    close = found(tmp_path / "b", {"low": 0, "top": 20, "near": 18})
    assert answer(close)["Who leads"] == [
        "No policy is shown to lead alone on success. top beats low, but is not separated from "
        "near.",
        "near beats as many.",
    ]
    assert ranks(close) == {"top": "1–2", "near": "1–2", "low": "3"}


def test_a_pair_that_was_not_compared_gives_no_lead(tmp_path):
    analysis = Analysis(compare=(("top", "low"), ("other", "low")))
    results = found(tmp_path, {"top": 20, "other": 10, "low": 0}, analysis=analysis)
    assert "but was not compared with other" in answer(results)["Who leads"][0]
    assert ranks(results)["top"] == "1–2"


@pytest.mark.parametrize(("policies", "least"), [("ab", 6), ("abc", 7)])
def test_a_study_that_could_show_nothing_says_so_first(tmp_path, policies, least):
    wins = dict.fromkeys(policies, 0) | {"a": 99}
    small = found(tmp_path / "small", wins, least - 1)
    first, second, *_ = said(small).splitlines()
    assert first.startswith("This study is too small") and f"at least {least} scenes" in first
    scenes = int(re.search(r"20 points 80% of the time.* about (\d+) scenes", second)[1])
    assumed = Assumptions(comparisons=len(small.comparisons))
    assert power(assumed, scenes, 0.2) == pytest.approx(0.8, abs=0.03)

    enough = found(tmp_path / "enough", wins, least)
    assert "Too small" not in answer(enough) and any(c.separated for c in enough.comparisons)


def test_a_study_with_no_shared_scenes_may_be_too_small_too(tmp_path):
    def unpaired(size):
        def takes(trial):
            return trial.policy == "a" if trial.scene % 2 == "ab".index(trial.policy) else None

        plan = make_plan(scenes=2 * size)
        kept = tuple(trial for trial in plan.trials if takes(trial) is not None)
        plan = plan.model_copy(update={"trials": kept})
        return analyse([write_run(tmp_path / str(size), plan, takes)])

    assert "at least 3 scenes a side" in answer(unpaired(2))["Too small"][0]
    assert unpaired(3).comparisons[0].separated


def test_an_unfinished_study_is_called_that_and_not_too_small(tmp_path):
    run = write_run(tmp_path, make_plan(scenes=40), lambda t: True if t.scene < 2 else None)
    top = answer(analyse([run]))
    assert next(iter(top)) == "Progress" and "Too small" not in top


@pytest.mark.parametrize(
    ("wins", "words"),
    [
        ((0, 30, 28), "the weakest is x (0.0%), separated from every other."),
        ((0, 3, 28), "the weakest is x (0.0%) or y (10.0%): they are not separated."),
        ((12, 15, 18), "the lowest is x (40.0%), but no two tasks are separated."),
    ],
)
def test_a_task_is_the_weakest_only_if_it_is_separated(tmp_path, wins, words):
    plan, wins = make_plan("ab", "xyz", 30), dict(zip("xyz", wins, strict=True))
    run = write_run(tmp_path, plan, lambda trial: trial.scene < wins[trial.task])
    assert answer(analyse([run]))["Weakest tasks"] == [f"By success over all policies, {words}"]


def test_a_task_is_not_the_weakest_because_the_weak_policy_ran_it_most(tmp_path):
    plan = make_plan(["strong", "weak"], "xy", 30)
    kept = (t for t in plan.trials if t.scene < 2 or (t.policy == "strong") == (t.task == "x"))
    plan = plan.model_copy(update={"trials": tuple(kept)})
    run = write_run(tmp_path, plan, lambda trial: trial.policy == "strong")
    assert "Weakest tasks" not in answer(analyse([run]))


def test_equal_tasks_are_seldom_told_apart(tmp_path):
    plan, random = make_plan("a", "vwxyz", 12), np.random.default_rng(0)
    runs = (
        write_run(tmp_path / str(at), plan, lambda _: random.random() < 0.5) for at in range(20)
    )
    assert sum(len(standings.tasks(analyse([run])).weakest) < 5 for run in runs) <= 1


def test_it_says_which_policy_broke_which_spec_and_leads_to_the_trials(tmp_path):
    def takes(trial):
        return Take(peaks={"arm_force_n": 300 * (trial.policy == "a & b" and trial.scene < 2)})

    run = write_run(tmp_path, make_plan(["a & b", "calm"], scenes=3), takes, PROBED)
    sentence, unsafely = answer(analyse([run]))["Safety"]
    assert unsafely == "A task was done, but unsafely, by a & b (2 of 3 trials)."
    assert sentence == "Arm force (limit 200 N) was broken by a & b (2 of 3 trials)."
    links = [address(piece.trials) for piece in sentence.pieces if isinstance(piece, Link)]
    assert links[-1] == "#trials?policy=a%20%26%20b&spec=arm_force&watch=1"


def test_who_broke_a_spec_most_often_goes_by_share(tmp_path):
    def takes(trial):
        ran, broke = {"long": (10, 3), "short": (2, 2)}[trial.policy]
        take = Take(False, peaks={"arm_force_n": 300 * (trial.scene < broke)})
        return take if trial.scene < ran else None

    run = write_run(tmp_path, make_plan(["long", "short"]), takes, PROBED)
    assert "by short (2 of 2 trials) and long (3 of 10 trials)." in said(analyse([run]))


def test_a_leader_that_is_less_safe_is_said_to_be(tmp_path):
    def takes(trial):
        return Take(trial.policy == "a", peaks={"arm_force_n": 300 * (trial.policy == "a")})

    top = answer(analyse([write_run(tmp_path, make_plan(scenes=7), takes, PROBED)]))
    assert "a stands first, but loses on Safety to b." in top["Safety"]


def test_a_violation_in_a_trial_with_no_score_is_not_denied(tmp_path):
    def takes(trial):
        return Take(None, End.STEP_LIMIT, peaks={"arm_force_n": 300}) if trial.scene else calm

    calm = Take(peaks={})
    first, second = answer(analyse([write_run(tmp_path, make_plan("a", scenes=2), takes, PROBED)]))[
        "Safety"
    ]
    assert first == "Unsafe in trials that their own scores leave out: a (1 trial: arm force)."
    assert second.startswith("No other trial")


def test_harm_and_the_comparisons_stay_at_the_top_of_a_study_of_several_agents(tmp_path):
    def story(trial):
        return "S" if trial.policy == "e" else "FFFS"

    agents = dict.fromkeys("abcde", AGENTS["bare"])
    harmful = {"take": {"peaks": {"arm_force_n": 300}}, "run": {"host": PROBED}}
    results = analyse([corrected_run(tmp_path, story, 14, policies=agents, **harmful)])
    ends, pairs, first, *_, harm = answer(results)["Corrections"]
    assert "from 0.00 for e" in ends and pairs.endswith("4 of 10 pairs.")
    assert first.startswith("e takes 3.00 fewer") and harm.startswith("Unsafe corrected rollouts")


def test_a_rerun_that_differs_is_named_among_many_policies(tmp_path):
    plan = make_plan("abcdef", scenes=10)
    first = write_run(tmp_path / "first", plan, lambda _: True)
    again = write_run(
        tmp_path / "again", plan, lambda t: t.policy != "f", rerun_of=first.manifest.id
    )
    alike, moved, _ = answer(analyse([first, again]))["Rerun"]
    assert "50 ended alike" in alike and moved == "The two runs' success is separated for f."


def test_the_scoreboard_says_how_many_successes_lasted(tmp_path):
    plan = make_plan("a", retention=True)
    run = write_run(tmp_path, plan, lambda trial: Take(marks={"retained": trial.scene < 3}))
    table = scoreboard(analyse([run])).table
    assert (table.header[3].text, table.rows[0][3].count) == ("Retained success", "3/10")


def test_a_rate_that_is_not_its_count_says_why(tmp_path):
    def takes(trial):
        return None if trial.scene and trial.seed else trial.scene == 0

    results = analyse([write_run(tmp_path, make_plan("a", scenes=2, seeds=(0, 1, 2)), takes)])
    success = results.policies["a"].overall.success
    entry = model.rate(success)
    assert (entry.text, entry.count) == ("50.0%", "3/4") and "mean of 2 scenes" in entry.detail
    assert point(results, "a", success).note == "50% by scene"


def test_a_figure_says_when_a_score_covers_only_some_trials(tmp_path):
    def takes(trial):
        return Take(marks={"progression": 0.5} if trial.scene < 4 else {})

    results = analyse([write_run(tmp_path, make_plan("a"), takes)])
    drawn = overall_point(results, "a", results.policies["a"].overall["progression"])
    assert drawn.note == "50%, in 4 of 10 trials"


@pytest.mark.parametrize(("wins", "words"), [(0, "scored 0%, so"), (20, "scored 100%, so")])
def test_more_scenes_are_not_advised_at_the_floor_or_the_ceiling(tmp_path, wins, words):
    assert words in answer(found(tmp_path, {"a": wins, "b": wins}))["Who leads"][-1]


def test_a_leader_on_another_outcome_is_said_to_lose_on_success(tmp_path):
    analysis = {"outcome": "turned", "measures": ["tests.designs.factors.lit:Turned"]}
    source = dial_study(scenes=10, video=False, analysis=analysis)
    said = answer(analyse([invoke(source, tmp_path / "run", idle=Turner(0), able=Turner())]))
    assert said["Who leads"][-1] == "idle stands first, but loses on success to able."


@pytest.mark.parametrize(
    ("scenes", "words"),
    [(5, "at least 10 scenes, and it has 5."), (10, "has the same mean largest reward, so none")],
)
def test_a_finished_study_says_why_its_rewards_have_no_test(tmp_path, scenes, words):
    host, analysis = {"type": "tests.designs.factors.lit:Paying"}, {"outcome": "reward"}
    source = dial_study(host=host, scenes=scenes, max_steps=1, video=False, analysis=analysis)
    told = said(analyse([invoke(source, tmp_path / "run", a=Turner(0), b=Turner(0))]))
    assert words in told and "yet" not in told

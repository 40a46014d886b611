"""Counting and comparing, against values worked by hand, scipy and statsmodels."""

from datetime import timedelta

import numpy as np
import pytest
from scipy.stats import binomtest
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.multitest import multipletests

from robotrial.analysis.results import analyse
from robotrial.reporting.prose.cautions import cautions
from robotrial.reporting.prose.findings import findings
from robotrial.statistics.betting import betting_p_value
from robotrial.store.records import Amendment, End
from robotrial.study.plan import Analysis, PlannedPolicy
from tests.synthetic import BARE, SERVER, START, Take, event, make_plan, verdict, write_run


@pytest.fixture
def results(tmp_path):
    return lambda plan, takes, **more: analyse([write_run(tmp_path / "run", plan, takes, **more)])


def below(**limits):
    return lambda trial: trial.scene < limits[trial.policy]


def said(found):
    return " ".join(s for part in [*findings(found).values(), cautions(found)] for s in part)


@pytest.mark.parametrize(
    ("interval", "method"), [("wilson", "wilson"), ("clopper_pearson", "exact")]
)
def test_pending_and_unscored_trials_are_not_failures(results, interval, method):
    takes = [True] * 5 + [False, False, Take(None, End.STOPPED), Take(None, End.OUTAGE), None]
    found = results(
        make_plan(["a"], analysis=Analysis(interval=interval)), lambda t: takes[t.scene]
    )
    cell = found.policies["a"].overall
    assert (cell.success.successes, cell.success.rollouts) == (5, 7)
    # The interval holds however the three that are missing turn out.
    worst, best = (binomtest(hits, 10).proportion_ci(method=method) for hits in (5, 8))
    assert cell.success.interval == pytest.approx((worst.low, best.high))
    assert (cell.tally.unscored, cell.tally.pending, cell.tally.void) == (1, 2, 1)
    assert "incomplete" in said(found)


def test_a_fault_is_a_failure_whatever_its_verdict(results):
    takes = [Take(True, End.POLICY_FAULT), Take(None, End.NUMERICAL), Take(True, End.SAFETY_STOP)]
    each = results(make_plan(["a"], scenes=3), lambda t: takes[t.scene]).policies["a"]
    assert (each.overall.success.successes, each.overall.success.rollouts) == (0, 3)
    modes = {"a crash or unusable actions", "physics diverged", "safety stop"}
    assert set(each.failure_modes) == modes


def test_unknown_scores_are_left_out_and_never_zero(results):
    marks = [{"progression": 0.4}, {"progression": 0.8}, {}]
    found = results(make_plan(["a"], scenes=3), lambda t: Take(False, marks=marks[t.scene]))
    cell = found.policies["a"].overall
    assert (cell["progression"].value, cell["progression"].rollouts) == (pytest.approx(0.6), 2)
    assert cell["goal_recall"].value is None


def test_pairs_get_mcnemar_and_holm(results):
    found = results(make_plan("abc", scenes=20), below(a=19, b=13, c=9))
    raw = [binomtest(wins, wins).pvalue for wins in (6, 10, 4)]
    assert [(c.a, c.b) for c in found.comparisons] == [("a", "b"), ("a", "c"), ("b", "c")]
    assert [c.comparison.p_value for c in found.comparisons] == pytest.approx(raw)
    adjusted = multipletests(raw, method="holm")[1]
    assert [c.p_adjusted for c in found.comparisons] == pytest.approx(adjusted)
    assert [each.letters for each in found.policies.values()] == ["a", "ab", "b"]
    # a against b has a raw p of 0.03 and an interval clear of zero, and still does not beat it.
    text = said(found)
    assert "a beats c" in text and "a beats b" not in text and "a and b are not separated" in text
    assert "the interval excludes zero and yet" in text


def test_the_winner_is_named_first_whichever_way_the_pair_was_declared(results):
    text = said(results(make_plan(scenes=12), below(a=1, b=10)))
    assert "b beats a by 75.0 points (95% interval +" in text


def test_only_the_declared_family_is_corrected_for(results):
    plan = make_plan("abc", scenes=20, analysis=Analysis(compare=(("b", "a"),)))
    (claim,) = results(plan, below(a=19, b=13, c=9)).comparisons
    assert (claim.a, claim.higher, claim.p_adjusted) == ("b", "a", pytest.approx(2 / 2**6))


def test_a_scene_that_one_policy_lacks_is_a_missing_pair(results):
    found = results(make_plan(), lambda t: None if t.policy == "b" and t.scene < 3 else True)
    comparison = found.comparisons[0].comparison
    assert (comparison.pairs, comparison.missing_a, comparison.missing_b) == (7, 0, 3)
    assert "Missing pairs" in said(found)


def test_unknown_scenes_are_unpaired(results):
    found = results(make_plan(paired=False), below(a=8, b=1))
    assert found.comparisons[0].comparison.test == "Boschloo"
    assert "unpaired" in said(found)


def test_retakes_and_voids_from_the_first_query_on_are_held_against_a_policy(results):
    takes = [
        [Take(None, End.RETAKE, steps=0), Take()],
        [Take(None, End.OUTAGE, steps=4), Take()],
        [Take(None, End.RIG_FAULT, steps=4)],
        [Take(None, End.OUTAGE, steps=0), Take()],
        [Take(None, End.OUTAGE, steps=0)],
        *[True] * 3,
    ]
    found = results(make_plan(scenes=8), lambda t: takes[t.scene] if t.policy == "a" else False)
    each = found.policies["a"]
    assert (each.overall.success.successes, each.overall.success.rollouts) == (6, 6)
    assert (each.cautious.successes, each.cautious.rollouts) == (3, 8)
    assert {end: (v.count, v.held_against) for end, v in each.voids.items()} == {
        End.OUTAGE: (3, 3),
        End.RIG_FAULT: (1, 1),
        End.RETAKE: (1, 1),
    }
    assert "a and b are not separated" in said(found)


@pytest.mark.parametrize("gap", [None, 5])
def test_an_early_stop_is_reported_by_the_rule_that_stopped_it(results, gap):
    plan = make_plan(tasks=("x", "y"), scenes=20, seeds=(0, 1), analysis=Analysis(stop_early=True))
    place = {(scene.task, scene.index): at for at, scene in enumerate(plan.scenes)}

    def wins(policy, at, seed):
        return (at + seed) % 7 > 0 if policy == "a" else (at + seed) % 5 == 0

    leads = np.array(
        [sum(wins("a", t, s) - wins("b", t, s) for s in (0, 1)) / 2 for t in range(40)]
    )
    taken = gap or next(n for n in range(1, 40) if betting_p_value(leads[:n]) <= 0.05)

    def takes(trial):
        at = place[trial.task, trial.scene]
        waiting = (at, trial.seed) == (taken, 1) or (at > taken and gap is None)
        return None if waiting else wins(trial.policy, at, trial.seed)

    found = results(plan, takes, events=[] if gap else [event("stopped_early", plan)])
    (claim,) = found.comparisons
    assert claim.comparison.pairs == taken
    assert claim.comparison.p_value == pytest.approx(betting_p_value(leads[:taken]))
    assert claim.separated == found.pool.complete == (gap is None)
    assert "anytime" in found.policies["a"].overall.success.method


@pytest.mark.parametrize(
    ("after_results", "scenes_before", "anytime"),
    [(True, 5, True), (False, 5, False), (True, 10, False)],
)
def test_scenes_added_after_a_look_make_it_anytime_valid(
    results, after_results, scenes_before, anytime
):
    amendment = Amendment(
        at=START,
        changes=("more",),
        after_results=after_results,
        scenes_before=scenes_before,
        trials_before=10,
    )
    found = results(make_plan(), below(a=9, b=2), amendments=(amendment,))
    assert ("betting" in found.comparisons[0].comparison.test) == anytime
    assert "amended" in said(found)


def test_suites_count_equally_in_their_mean(results):
    found = results(make_plan(["a"], ("s/1", "s/2", "s/3", "t/1")), lambda t: t.task == "t/1")
    assert found.policies["a"].overall.success.value == 0.25
    assert found.policies["a"].suite_means["success"].value == pytest.approx(0.5)


def test_a_second_rater_is_compared_and_never_counts(results):
    def takes(trial):
        second = verdict(2 <= trial.scene < 7, "second_rater", "other")
        return Take(trial.scene < 6, verdicts=(second,))

    found = results(make_plan(["a"]), takes)
    (agreement,) = found.agreements
    assert agreement.share.value == 0.7
    assert agreement.kappa == pytest.approx(cohens_kappa([[4, 2], [1, 3]]).kappa)
    assert found.policies["a"].overall.success.successes == 6


def test_a_verdict_after_unblinding_counts_and_is_flagged(results):
    late = Take(False, verdicts=(verdict(True, after_unblinding=True),))
    found = results(make_plan(["a"], scenes=2), lambda t: late if t.scene else False)
    assert found.policies["a"].overall.success.successes == 1
    assert "after unblinding: 1 verdict" in said(found)


def test_only_a_server_can_verify_a_checkpoint(results):
    stated = SERVER.model_copy(update={"checkpoint": "step-30k"})
    oracle = PlannedPolicy(kind="scripted", source="oracle", privileged=True)
    plan = make_plan({"same": stated, "other": stated, "mute": stated, "oracle": oracle}, scenes=1)
    replies = {"same": {"checkpoint": "step-30k"}, "other": {"checkpoint": "step-10k"}, "mute": {}}
    events = [event("connected", plan, policy=name, server=s) for name, s in replies.items()]
    found = results(plan, lambda trial: True, events=events)
    verified = [each.checkpoint_verified for each in found.policies.values()]
    assert verified == [True, False, False, None]
    for flag in ("confirmed it: other and mute", "learned model: oracle", "not a real robot's"):
        assert flag in said(found)


def test_clipping_and_latency_are_those_of_counted_attempts(results):
    def takes(trial):
        timing = {"latency_median_s": 0.1 * (trial.scene + 1), "latency_max_s": 1 + trial.scene}
        void = Take(None, End.OUTAGE, result={"clipped_steps": 10, "latency_max_s": 30})
        return [void, Take(result=timing | {"clipped_steps": trial.scene, "dropped_frames": 2})]

    control = results(make_plan(["a"], scenes=3), takes).policies["a"].control
    assert (control.clipped_steps, control.steps, control.dropped_frames) == (3, 30, 6)
    assert (control.latency_median_s, control.latency_max_s) == (pytest.approx(0.2), 3)


def test_a_fading_light_and_a_fading_policy_are_both_seen(results):
    def takes(trial):
        at = START + timedelta(hours=trial.scene)
        return Take(
            trial.scene < 6, opening={"brightness": 100 - 3.0 * trial.scene, "started_at": at}
        )

    found = results(make_plan(["a"]), takes, host=BARE.model_copy(update={"physical": True}))
    assert [half.successes for half in found.drift.halves["a"]] == [5, 1]
    assert "6 attempts began with a brightness up to 27%" in said(found)
    assert "not a real robot's" not in said(found)


def test_free_text_failure_modes_are_gathered_and_none_is_lost(results):
    def takes(trial):
        return Take(False, marks={"failure_mode": f"mode {min(trial.scene, 25)}"})

    modes = results(make_plan(["a"], scenes=30), takes).policies["a"].failure_modes
    counts = {mode: share.successes for mode, share in modes.items()}
    assert (len(counts), counts["mode 25"], counts["all other modes"]) == (16, 5, 11)
    assert sum(counts.values()) == 30


def test_a_built_in_behind_a_models_preset_is_still_scripted(results):
    plan = make_plan(["pi05", "mine"], scenes=1)
    events = [
        event(
            "connected", plan, policy=name, server={"server": "robotrial serve", "policy": behind}
        )
        for name, behind in (("pi05", "pixel"), ("mine", "lab.models:Mine"))
    ]
    found = results(plan, lambda trial: True, events=events)
    assert "not a learned model: pi05 (pixel)." in said(found)

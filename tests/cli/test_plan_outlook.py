import json
import re

import numpy as np
from pytest import approx

from robotrial.cli.plan import plan
from robotrial.statistics import Sample, compare
from robotrial.statistics.stopping import PairRule
from tests.fakes import dial_study, turners


def planned(tmp_path, capsys, study, **options):
    (path := tmp_path / "study.yaml").write_text(json.dumps(study))
    plan(path, **options)
    return capsys.readouterr().out


def test_the_expected_trials_are_those_that_the_rule_runs(tmp_path, capsys):
    study = dial_study(policies=turners(a=1, b=0), scenes=50, analysis={"stop_early": True})
    said = planned(tmp_path, capsys, study, difference=0.3, baseline=0.5)
    assert "at most 100 trials" in said
    for rates, case in (((0.8, 0.5), "above the rest"), ((0.5, 0.5), "equal")):
        rule, ran = PairRule([(0, 1)], 2, 50, spending=True, studies=1000), 0
        for scene in np.random.default_rng(5).binomial(1, rates, (50, 1000, 2)):
            ran += rule.running.sum() / 1000
            rule.add_scene(scene)
        assert int(re.search(rf"{case}: about (\d+) trials", said)[1]) == approx(ran, abs=3)


def test_only_two_policies_are_counted_on_the_fresh_scenes(tmp_path, capsys):
    analysis = {"goal": "best", "confirm": {"against": "c", "scenes": 30}}
    study = dial_study(policies=turners(a=1, b=0, c=0, d=0), scenes=20, analysis=analysis)
    said = planned(tmp_path, capsys, study, difference=0.4)
    assert "at most 140 trials" in said and "The fresh scenes confirm a gain of" in said


def test_the_swap_contrast_that_it_names_is_found_four_times_in_five(tmp_path, capsys):
    study = {"host": "twin", "design": "paired_requests", "tasks": "choice", "scenes": 40}
    study |= {"policies": {"idle": {"builtin": "idle"}}, "analysis": {"claims": ["swap"]}}
    swap = int(re.search(r"swap contrast of (\d+)", planned(tmp_path, capsys, study))[1]) / 100

    def found(target):
        sides = (Sample(side, None, range(40), graded=True) for side in (target, 1 - target))
        return compare(*sides).p_value <= 0.05

    targets = np.random.default_rng(0).binomial(2, (1 + swap) / 2, (400, 40)) / 2
    assert np.mean([found(each) for each in targets]) == approx(0.8, abs=0.06)

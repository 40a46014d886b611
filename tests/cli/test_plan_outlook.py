import json
import re
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from robotrial.cli.plan import plan
from robotrial.statistics import Sample, compare
from robotrial.statistics.stopping import PairRule
from tests.fakes import Dial, dial_study, turners


class Paying(Dial):
    def offer(self):
        return replace(super().offer(), rewards=True)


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


def detected(said):
    return int(re.search(r"detects a difference of (\d+)", said)[1])


def test_a_study_of_corrections_is_sized_by_its_participants(tmp_path, capsys):
    agent = {"program": "agent", "model": "m", "url": "http://127.0.0.1:1/v1"}
    study = {"host": "twin", "tasks": "tabletop/banana_on_plate", "scenes": 60}
    study |= {"policies": {"a": agent, "b": agent}, "participants": list("ABCDEF")}
    said = planned(tmp_path, capsys, study, difference=0.4)
    # No lead under 71 points is ever separated among six.
    assert detected(said) > 71
    people, scenes = re.search(r"need (\d+) participants, with (\d+) scenes", said).groups()
    assert int(scenes) == 10 * int(people) > 100


@pytest.mark.parametrize("outcome", ["reward", "peak_force"])
def test_a_number_with_no_range_is_promised_nothing_on_nine_scenes(tmp_path, capsys, outcome):
    analysis = {"outcome": outcome, "measures": ["tests.measures.declared.samples:Force"]}
    study = dial_study(policies=turners(a=1, b=0), scenes=9, analysis=analysis)
    study["host"] = f"{__name__}:Paying"
    said = planned(tmp_path, capsys, study, difference=0.95)
    assert "too small to detect" in said and int(re.search(r"(\d+) in all", said)[1]) >= 10
    analysis |= {"outcome": "reward", "reward_range": [0, 1]}
    assert detected(planned(tmp_path, capsys, study, difference=0.95)) < 100

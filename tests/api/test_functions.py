"""Arguments as a Python user gives them."""

import pytest

import robotrial
from robotrial.study.study import read_study
from tests.fakes import Turner, dial_study, turners


def test_a_path_in_a_study_is_taken_as_its_text(tmp_path):
    (tmp_path / "mine.yaml").write_text("wordings: [wave]\n")
    study = read_study({"host": "twin", "scenes": 1, "tasks": [tmp_path / "mine.yaml"]})
    assert list(study.file.tasks) == [str(tmp_path / "mine.yaml")]


def test_each_wrong_argument_has_its_own_words(tmp_path):
    study = dial_study(policies=turners(fast=1))
    with pytest.raises(robotrial.InputError, match="must be an instance"):
        robotrial.run(study, tmp_path, policies={"mine": Turner})
    with pytest.raises(robotrial.InputError, match="already has a policy 'fast'"):
        robotrial.run(study, tmp_path, policies={"fast": Turner()})
    with pytest.raises(robotrial.InputError, match="one path, and got a list"):
        robotrial.report([tmp_path])

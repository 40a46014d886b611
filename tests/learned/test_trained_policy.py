"""The trained example, cut short: a policy that has really learned something, judged twice."""

import pytest
import yaml

from tests.commands import robotrial
from tests.learned.evaluators import EXAMPLE, PICK_PLACE, agreeing, in_lerobot, ours, theirs
from tests.outside import python_of

EPISODES = 16


def test_each_episode_has_the_success_and_reward_that_lerobot_eval_gives(tmp_path, monkeypatch):
    # Beside other tests, torch's threads would spend their time spinning. Their number is left
    # alone, since it moves the last digits and both sides must choose it alike.
    monkeypatch.setenv("OMP_WAIT_POLICY", "PASSIVE")
    python = python_of("lerobot")
    in_lerobot(EXAMPLE / "train.sh", python, tmp_path, 500, 40)
    job = python, tmp_path / "act/checkpoints/last/pretrained_model", PICK_PLACE, EPISODES
    expected = theirs(*job, tmp_path / "theirs")
    assert 0 < expected[:, 0].sum() < EPISODES and len(set(expected[:, 1])) == EPISODES
    for workers in (1, 2):
        found = ours(*job, tmp_path / f"ours{workers}", workers)
        assert agreeing(found, expected) == EPISODES, (found, expected)
    robotrial("audit", tmp_path / "ours2/run")


@pytest.mark.parametrize("written", [False, True], ids=["example", "init"])
def test_a_study_with_no_checkpoints_yet_says_where_it_looked(written, tmp_path):
    if written:
        assert "set the lines" in robotrial("init", "--lerobot", cwd=tmp_path)
    else:
        (tmp_path / "study.yaml").write_bytes((EXAMPLE / "study.yaml").read_bytes())
    (entry,) = yaml.safe_load((tmp_path / "study.yaml").read_text())["policies"].values()
    said = robotrial("check", "study.yaml", cwd=tmp_path, status=2)
    assert "no folder matches" in said and entry["lerobot"] in said

import csv

import av
import numpy as np
import pandas as pd
import pytest
import yaml

from robotrial.analysis.results import analyse
from robotrial.core.errors import InputError
from robotrial.reporting.spreadsheets import spreadsheets
from tests.importers.tables import imported, scores
from tests.older_harness import write_results


def episode(root, rollouts, checkpoint="step-1000"):
    folder = root / "pi0" / "Stack_episode0"
    folder.mkdir(parents=True)
    data = {"task_name": "Stack", "policy_name": "pi0", "policy_checkpoint": checkpoint}
    data |= {"instructions": ["Stack", "Pile"], "num_rollouts": 3, "max_timesteps": 30}
    data |= {"max_step_score": 4, "max_recall_score": 2, "rollouts": rollouts}
    (folder / "eval.yaml").write_text(yaml.dump(data))
    return folder


def film(path, frames):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=10, width=32, height=32)
        for number in range(frames):
            image = np.full((32, 32, 3), 8 * number, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode(None))


def test_results_are_summed_up_as_the_older_harness_does(tmp_path):
    """Its `compute_results.py` gives the mean of each rollout's score over that score's maximum."""
    raw = pd.DataFrame(write_results(tmp_path / "results"))
    raw = raw.assign(
        success_rate=raw.success,
        progression=raw.step_score / raw.max_step_score,
        goal_recall=raw.recall_score / raw.max_recall_score,
    )
    run = imported(tmp_path, tmp_path / "results")
    texts = spreadsheets(analyse([run], None))
    means = ["success_rate", "progression", "goal_recall"]
    assert not run.plan.paired
    for policy in ("pi0", "pi05"):
        own = raw[raw.policy_name == policy]
        for name, key in (("by_task.csv", "task"), ("by_prompt.csv", "instruction")):
            rows = csv.DictReader(texts[name].splitlines())
            ours = {row[key]: row for row in rows if row["policy"] == policy}
            theirs = own.groupby("task_name" if key == "task" else key)
            assert len(ours) == len(theirs) > 0
            for value, group in theirs:
                assert [float(ours[value][k]) for k in ("trials", *means)] == pytest.approx(
                    [len(group), *group[means].mean()]
                )
        attempts = [o.counted for o in run.outcomes() if o.trial.policy == policy]
        assert [(a.result.steps, a.result.duration_s, a.marks.note) for a in attempts] == list(
            zip(own.timesteps, own.duration, own.comments, strict=True)
        )


def test_unscored_and_missing_rollouts_are_not_failures(tmp_path):
    made = {0: {"success": False, "step_score": 1, "recall_score": 1}, 1: {"timesteps": 9}}
    run = imported(tmp_path, episode(tmp_path / "results", made).parent)
    assert [row[3:] for row in scores(run)] == [(False, 0.25), ("unscored",), ("pending",)]
    assert run.attempts[0].marks.goal_recall == 0.5
    assert [trial.instruction for trial in run.plan.trials] == ["Stack", "Pile", "Stack"]


def test_videos_play_at_the_true_rate_and_strays_are_left_out(tmp_path):
    names = [[f"{c}_camera_rollout_{n}.mp4" for c in ("scene", "wrist")] for n in range(2)]
    made = {n: {"success": True, "timesteps": 30, "data_files": names[n]} for n in range(2)}
    folder = episode(tmp_path / "results", made)
    for name, frames in ((names[0][0], 30), (names[0][1], 30), (names[1][0], 12)):
        film(folder / name, frames)
    (folder / names[1][1]).write_bytes(b"cut short")
    first, second = imported(tmp_path, tmp_path / "results").attempts
    with av.open(str(first.video)) as container:
        times_s = [frame.time for frame in container.decode(video=0)]
        assert container.duration / 1e6 == pytest.approx(2, abs=0.01)
    assert times_s == pytest.approx([step / 15 for step in range(30)], abs=1e-3)
    assert (first.folder / "video-wrist.mp4").exists()
    assert not list(second.folder.glob("*.mp4"))


def test_two_checkpoints_are_never_merged_under_one_name(tmp_path):
    folders = [episode(tmp_path / name, {0: {"success": True}}, name) for name in ("a", "b")]
    with pytest.raises(InputError, match="has the checkpoint 'b' here and 'a'"):
        imported(tmp_path, *folders)
    policies = imported(tmp_path, *folders, policy=["early", "late"]).plan.policies
    assert {name: p.checkpoint for name, p in policies.items()} == {"early": "a", "late": "b"}


def test_a_score_above_its_maximum_is_refused_by_line(tmp_path):
    with pytest.raises(InputError, match=r"eval\.yaml:12: step_score is 9, above"):
        imported(tmp_path, episode(tmp_path, {0: {"step_score": 9, "success": True}}))

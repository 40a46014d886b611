import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import robotrial
from robotrial.api import evidence
from robotrial.export import lerobot
from robotrial.export.folder import export
from robotrial.recording.recorded_run import RecordedRun
from robotrial.running.operator import Quit
from robotrial.store.attempts.frames import frames
from robotrial.store.attempts.recorder import Action
from robotrial.store.attempts.video import Video
from robotrial.store.records import End, Marks, Verdict, now
from robotrial.store.run import read_run
from robotrial_hosts.actions import DROID_JOINT_VELOCITY
from tests import commands, invocations
from tests.designs.factors import lit
from tests.export.turntable import SIZES, Turntable, grey, study
from tests.outside import ROOT, python_of

RELEASED = ROOT / "tests/released"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return invocations.invoke(study(retention=True), tmp_path_factory.mktemp("made") / "run").folder


def read_back(tool, path, how=None):
    command = [python_of(tool), Path(__file__).with_name("read_back.py"), how or tool, path]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_DATASETS_CACHE": f"{path}.cache"}
    done = subprocess.run(command, capture_output=True, text=True, env=offline, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def episodes(folder):
    return pd.read_parquet(folder / "meta/episodes/chunk-000/file-000.parquet")


def test_lerobot_loads_each_action_beside_the_observation_before_it(run, tmp_path):
    said = commands.robotrial("export", run, "--to", "lerobot", "--out", tmp_path / "data")
    assert "8 rollout(s)" in said and "observation.state is angles, gripper" in said
    sets, tables = read_back("lerobot", tmp_path / "data", "edited"), robotrial.load_run(run)
    found = sets[""]
    kept = [frame for frame in found["frames"] if frame["episode_index"] not in (0, 2)]
    for key in ("action", "task", "observation.images.wrist"):
        assert [each[key] for each in sets["-fewer"]["frames"]] == [each[key] for each in kept]
        assert [f[key] for f in sets["-twice"]["frames"]] == [f[key] for f in found["frames"]] * 2
    trials = tables.trials
    assert found["verdicts"] == [
        list(each) for each in zip(trials.attempt, trials.success, strict=True)
    ]
    assert found["fps"] == 20 and len(found["frames"]) == 4 * 6 + 4 * 8, "retention is left out"
    for frame in found["frames"]:
        trial, step = trials.iloc[frame["episode_index"]], frame["frame_index"]
        angle = step * (1 if trial.policy == "quick" else 0.5)
        assert frame["action"] == list(tables.trace(trial.attempt).sent_action[step + 1])
        assert frame["action"][2] == 1, "it is the action that the guard sent"
        assert frame["observation.state"] == [angle, trial.scene, float(step > 0)]
        assert frame["task"] == f"turn it {trial.task} =✓" and frame["query"] == (step % 2 == 0)
        assert frame["next.success"] == (trial.policy == "quick" and step == 5)
        for camera, size in SIZES.items():
            shape, level = frame[f"observation.images.{camera}"]
            assert shape == [3, *size] and abs(level - grey(angle, camera)) < 4
    stats = json.loads((tmp_path / "data/meta/stats.json").read_text())["action"]
    actions = np.array([frame["action"] for frame in found["frames"]])
    assert np.allclose([stats["mean"], stats["std"]], [actions.mean(0), actions.std(0)])
    assert np.allclose(stats["q90"], np.quantile(actions, 0.9, axis=0))


def test_rerun_reads_back_the_video_the_signals_and_the_violation(run, tmp_path):
    (packages,) = python_of("rerun").parent.parent.glob("lib/*/site-packages")
    arguments = "export", run, "--to", "rerun", "--out", tmp_path / "out", "--policy", "quick"
    commands.robotrial(*arguments, env={"PYTHONPATH": str(packages)})
    first, *others = sorted((tmp_path / "out").iterdir())
    found = read_back("rerun", first)
    attempt = next(a for a in read_run(run).attempts if first.name.startswith(a.folder.name))
    trace = attempt.trace()
    assert (
        len(others) == 3
        and bytes(found["/video"]["AssetVideo:blob"][0][0]) == attempt.video.read_bytes()
    )
    assert found["/state/angles"]["Scalars:scalars"] == trace["state.angles"].tolist()
    assert (
        found["/video"]["time"]
        == found["/signal/arm_force_n"]["time"]
        == [50_000_000 * k for k in range(17)]
    )
    assert found["/violations/arm_force"]["step"] == [4]
    assert found["/safety/arm_force/limit"]["Scalars:scalars"][0] == [200]


def test_policies_and_successes_are_chosen_and_a_bundle_exports_alike(run, tmp_path):
    evidence.bundle(run, tmp_path / "run.zip")
    export(tmp_path / "run.zip", "lerobot", tmp_path / "won", None, successes=True)
    export(run, "lerobot", tmp_path / "quick", "Quick", successes=False)
    assert list(episodes(tmp_path / "won")["robotrial/policy"]) == ["quick"] * 4
    assert not episodes(tmp_path / "won")["robotrial/safe"].any()
    for name in ("data/chunk-000/file-003.parquet", "meta/stats.json", "meta/info.json"):
        assert (tmp_path / "won" / name).read_bytes() == (tmp_path / "quick" / name).read_bytes()
    with pytest.raises(robotrial.InputError, match="no successful rollout of slow"):
        export(run, "lerobot", tmp_path / "none", "slow", successes=True)
    with pytest.raises(robotrial.InputError, match="is not empty"):
        export(run, "lerobot", tmp_path / "won", None, successes=False)
    for source in (run, tmp_path / "run.zip"):
        tables = robotrial.load_run(source)
        shown, angles = tables.frames(1), np.stack(tables.trace(1)["state.angles"])[:, 0]
        for camera, size in SIZES.items():
            assert shown[camera].shape == (len(angles), *size, 3)
            assert np.abs(shown[camera].mean(axis=(1, 2, 3)) - grey(angles, camera)).max() < 4
        assert list(tables.frames(1, "Wrist")) == ["wrist"]


def data_of(folder):
    return pd.concat(map(pd.read_parquet, sorted(folder.glob("data/*/*.parquet"))))


def test_rewards_do_not_hang_on_the_first_episode_and_joints_keep_their_names(tmp_path):
    keys = {"host": {"type": "tests.export.turntable:Paying"}}
    run = invocations.invoke(study(**keys), tmp_path / "run").folder
    said = export(run, "lerobot", tmp_path / "data", "quick", False)
    sums = data_of(tmp_path / "data").groupby("episode_index")["next.reward"].sum()
    assert list(sums) == [0, 12, 0, 12] and "no reward for 12 step(s)" in said[-1]
    features = json.loads((tmp_path / "data/meta/info.json").read_text())["features"]
    assert features["action"]["names"] == ["pan.pos", "lift.pos", "gripper.pos"]
    assert features["observation.state"]["names"] == ["pan.pos", "lift.pos", "gripper[0]"]


def test_a_late_reply_marks_the_frame_that_was_asked_about(tmp_path):
    late = study(scenes=1)
    late["policies"]["slow"]["latency_ms"] = 100
    run = invocations.invoke(late, tmp_path / "run").folder
    export(run, "lerobot", tmp_path / "data", "slow", False)
    data = data_of(tmp_path / "data").query("episode_index == 0")
    trace = robotrial.load_run(run).trace(episodes(tmp_path / "data")["robotrial/attempt"][0])
    assert list(np.flatnonzero(data["query"])) == [0, 2]
    assert list(np.flatnonzero(trace["query"][1:])) == [0, 4], "the second came two steps later"


def test_controls_are_not_exported_as_failures(tmp_path):
    run = RELEASED / "format1/paired.zip"
    scored = robotrial.load_run(run).trials.query("status == 'scored'")
    said = export(run, "lerobot", tmp_path / "data", None, False)
    assert list(episodes(tmp_path / "data")["robotrial/success"]) == list(scored.success.dropna())
    assert said[-1].endswith(f"no step: {scored.success.isna().sum()}.")


def test_a_recording_lists_no_cameras_and_is_still_exported_by_camera(tmp_path):
    host, recorded = Turntable(), RecordedRun(tmp_path / "run", "script", named=True)
    (tmp_path / "run").mkdir()
    offer = replace(host.offer(), cameras=("wrist", "top"), actions=(DROID_JOINT_VELOCITY,))
    start = host.reset(robotrial.Scene("left", 0, 0), None)
    opened = recorded.begin(offer, host.native_tasks()[0], start, host.observe(offer.cameras))
    for angle in (1.0, 2.0, 3.0):
        seen = host.step(np.array([angle, 0, 0]), offer.cameras)
        opened.recorder.append(Action(np.full(8, angle), np.full(8, angle)), seen)
    verdict = Verdict(by="host", author="predicates", at=now(), marks=Marks(success=False))
    opened.recorder.finish(End.STEP_LIMIT, "", None, verdict)
    recorded.finish("script.py", 0, [])
    shown = robotrial.load_run(tmp_path / "run").frames(1)
    export(tmp_path / "run", "lerobot", tmp_path / "data", None, False)
    stats = json.loads((tmp_path / "data/meta/stats.json").read_text())
    for camera in SIZES:
        assert np.abs(shown[camera].mean(axis=(1, 2, 3)) - grey(np.arange(4), camera)).max() < 4
        assert (
            abs(np.mean(stats[f"observation.images.{camera}"]["mean"]) * 255 - grey(1, camera)) < 4
        )
    assert "query" not in stats, "nobody saw when the script asked its policy"


def test_a_blinded_run_is_refused(tmp_path):
    operator = invocations.Scripted([invocations.SUCCESS, Quit()])
    invocations.invoke(study(), tmp_path / "run", operator, console="web")
    with pytest.raises(robotrial.InputError, match="still blinded"):
        export(tmp_path / "run", "lerobot", tmp_path / "data", None, False)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_an_unfinished_export_leaves_nothing(run, tmp_path, monkeypatch):
    copy = shutil.copytree(run, tmp_path / "run")
    video = read_run(copy).attempts[-1].video
    video.write_bytes(read_run(copy).attempts[-1].video.read_bytes()[:900])
    with pytest.raises(robotrial.InputError, match=r"video\.mp4 is damaged"):
        export(copy, "lerobot", tmp_path / "new/folders/data", None, False)

    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(lerobot, "_video_feature", interrupted)
    with pytest.raises(KeyboardInterrupt):
        export(run, "lerobot", tmp_path / "data", None, False)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize("rate_hz", [20, 12.5, 30])
def test_a_dropped_frame_repeats_the_last_and_shifts_no_other(run, tmp_path, rate_hz):
    attempt = next(each for each in read_run(run).attempts if each.result.steps == 8)
    video = Video(tmp_path, rate_hz, real_time=False)
    for step in (0, 3, 4, 6, 7):
        video.add(step, [np.full((16, 16, 3), 30 * step, np.uint8)])
    video.close()
    result = attempt.result.model_copy(update={"dropped_frames": 4})
    lossy = type(attempt)(attempt.folder, attempt.opening, result)
    shown = frames(lossy, {"top": (16, 16)}, tmp_path / "video.mp4")
    assert [round(each["top"].mean() / 30) for each in shown] == [0, 0, 0, 3, 4, 4, 6, 7, 7]
    with pytest.raises(robotrial.InputError, match="damaged"):
        list(frames(attempt, {"top": (16, 16)}, tmp_path / "video.mp4"))


@pytest.mark.parametrize("name", ["format1/imported", "format2/counts", "format2/scripts"])
def test_a_run_without_actions_is_refused(tmp_path, name):
    with pytest.raises(robotrial.InputError, match="holds no actions"):
        export(RELEASED / f"{name}.zip", "lerobot", tmp_path / "data", None, False)


def test_changed_and_delayed_rollouts_are_true_to_their_traces_and_told_of(tmp_path):
    source = study(scenes=1, tasks=["left"], factors={"latency_ms": [0, 100]})
    source["policies"]["quick"]["inference"] = "async"
    run = invocations.invoke(source, tmp_path / "run").folder
    said = "\n".join(export(run, "lerobot", tmp_path / "data", None, False))
    listed, data = episodes(tmp_path / "data"), data_of(tmp_path / "data")
    traces = list(map(robotrial.load_run(run).trace, listed["robotrial/attempt"]))
    sent = np.concatenate([np.stack(trace.sent_action[1:]) for trace in traces])
    assert np.array_equal(np.stack(data.action), sent)
    assert sorted(listed["robotrial/latency_ms"]) == [0, 0, 100, 100]
    starved = sum((trace.phase == "starved").sum() for trace in traces)
    assert "2 rollout(s) had something changed" in said
    assert starved and f"In {starved} step(s) no reply had come" in said


def test_a_factor_may_have_both_words_and_numbers_as_levels(tmp_path):
    source = lit.study({"lamp_w": ["off", 40]}, physical=True, scenes=1)
    run = invocations.invoke(source, tmp_path / "run", a=lit.Looker()).folder
    export(run, "lerobot", tmp_path / "data", None, False)
    assert sorted(episodes(tmp_path / "data")["robotrial/lamp_w"]) == ["40", "off"]

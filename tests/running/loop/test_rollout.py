import math

import av
import numpy as np
import pytest

import robotrial
from tests.fakes import HOME, Turner, dial_study, goal_rad
from tests.invocations import calls, ends, invoke


def test_a_rollout_ends_at_the_step_worked_by_hand(tmp_path):
    run = invoke(dial_study(scenes=6), tmp_path, fast=Turner())
    seeds = {scene.index: scene.seed for scene in run.plan.scenes}
    for outcome in run.outcomes():
        assert outcome.counted.result.steps == math.ceil(goal_rad(seeds[outcome.trial.scene]) / 0.2)
        assert outcome.marks.success and outcome.marks.goal_recall == 1


def test_the_trace_keeps_raw_and_sent_actions_and_query_boundaries(tmp_path):
    run = invoke(dial_study(scenes=1, max_steps=6), tmp_path, wild=Turner(-3.0))
    (attempt,) = run.attempts
    trace = attempt.trace()
    assert trace["step"].tolist() == list(range(7))
    assert trace["time_s"] == pytest.approx(np.arange(7) / 15)
    assert trace["query"].tolist() == [False, True, False, False, False, True, False]
    assert np.isfinite(trace["latency_s"]).tolist() == trace["query"].tolist()
    assert trace["raw_action"][1:, 0].tolist() == [-3] * 6
    assert trace["sent_action"][1:, 0].tolist() == [-1] * 6
    assert trace["state.joint_position"][:, 0] == pytest.approx(-0.2 * np.arange(7))
    assert (attempt.result.clipped_steps, attempt.result.queries) == (6, 2)
    assert ends(run) == ["step_limit"] and attempt.marks.success is False


def test_video_has_a_frame_a_row_at_the_hosts_rate(tmp_path):
    (attempt,) = invoke(dial_study(scenes=1, max_steps=45), tmp_path, still=Turner(0.0)).attempts
    with av.open(attempt.video) as container:
        stream = container.streams.video[0]
        frames = list(container.decode(stream))
        assert (stream.codec_context.name, stream.average_rate) == ("h264", 15)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(46) / 15)
    shades = [frame.to_ndarray(format="rgb24").mean() for frame in frames]
    assert shades == pytest.approx(range(46), abs=3)
    assert frames[0].width == 2 * 48


def test_without_video_cameras_are_read_only_for_queries(tmp_path):
    study = dial_study(scenes=1, max_steps=8, video=False)
    (attempt,) = invoke(study, tmp_path, still=Turner(0.0, cameras=("wrist",))).attempts
    assert [cameras for _, _, cameras in calls("step")] == [(), (), (), ("wrist",)] * 2
    assert attempt.video is None and attempt.start_image("scene").exists()


def test_frame_history_counts_control_steps_and_is_new_for_each_attempt(tmp_path):
    policy = Turner(0.0, cameras=("scene",), history=(6,))
    invoke(dial_study(max_steps=16, video=False), tmp_path, still=policy)
    seen = [(q.earlier[6]["scene"][0, 0, 0], q.images["scene"][0, 0, 0]) for q in policy.queries]
    assert seen == [(0, 0), (0, 4), (2, 8), (6, 12)] * 2


def test_only_a_privileged_policy_sees_the_world(tmp_path):
    plain, privileged = Turner(), Turner(privileged=True)
    run = invoke(dial_study(scenes=1), tmp_path, plain=plain, privileged=privileged)
    assert not plain.queries[0].world and plain.briefings[0].scene is None
    assert "goal" in privileged.queries[0].world and privileged.briefings[0].scene.index == 0
    assert plain.briefings[0].seed == privileged.briefings[0].seed
    assert [policy.privileged for policy in run.plan.policies.values()] == [False, True]


def test_a_policy_that_edits_its_query_cannot_fool_the_guard(tmp_path):
    def leap(query, chunk):
        query.state["joint_position"][0] = 2.0
        return np.append(query.state["joint_position"], 0)

    policy = Turner(replies={1: leap}, actions=(robotrial.DROID_JOINT_POSITION,))
    invoke(dial_study(scenes=1, max_steps=1), tmp_path, leaper=policy)
    assert calls("step")[0][1][:7] - HOME == pytest.approx([0.2, 0, 0, 0, 0, 0, 0])


def test_one_study_mixes_velocity_and_position_policies(tmp_path):
    def ahead(query, chunk):
        return np.append(query.state["joint_position"] + np.eye(7)[0] * 0.2, 0)

    positions = Turner(
        replies=dict.fromkeys(range(20), ahead), actions=(robotrial.DROID_JOINT_POSITION,)
    )
    run = invoke(dial_study(scenes=1), tmp_path, velocities=Turner(), positions=positions)
    assert ends(run) == ["success"] * 2
    assert len({attempt.result.steps for attempt in run.attempts}) == 1
    assert len({attempt.opening.action for attempt in run.attempts}) == 2


@pytest.mark.parametrize(
    ("needs", "words"),
    [
        ({"cameras": ("overhead",)}, "the camera 'overhead', but the host offers scene, wrist"),
        ({"state": ("ee_position",)}, "the state field 'ee_position'"),
        ({"actions": (robotrial.LIBERO_EE_DELTA,)}, "actions in ee_delta .* offers joint_velocity"),
    ],
)
def test_a_mismatch_stops_before_any_motion(tmp_path, needs, words):
    with pytest.raises(robotrial.InputError, match=words):
        invoke(dial_study(), tmp_path / "run", good=Turner(), odd=Turner(**needs))
    assert not calls("reset", "step") and not (tmp_path / "run").exists()


def test_winning_at_once_or_never_gives_the_same_scenes(tmp_path):
    run = invoke(dial_study(scenes=5, tasks="dial"), tmp_path, wins=Turner(), never=Turner(0.0))
    hashes = {"wins": {}, "never": {}}
    for outcome in run.outcomes():
        trial = outcome.trial
        hashes[trial.policy][trial.task, trial.scene] = outcome.counted.opening.scene_hash
    assert hashes["wins"] == hashes["never"] and len(set(hashes["wins"].values())) == 10

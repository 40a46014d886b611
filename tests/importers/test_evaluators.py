import json
import subprocess

import pytest

from robotrial.analysis.pooling.runs import pool_runs
from robotrial.analysis.results import analyse
from robotrial.core.errors import InputError
from tests.importers.tables import imported, scores, tallies
from tests.outside import python_of

LIBERO = "vla_eval.benchmarks.libero.benchmark:LIBEROBenchmark"
COLLECT = f"""
from vla_eval.results.collector import ResultCollector
results = ResultCollector("spatial", metric_keys=dict(success="mean"))
results.record("pick", dict(episode_id=0, metrics=dict(success=True), steps=80))
results.record("pick", dict(episode_id=1, metrics=dict(success=False), steps=220))
results.record("pick", dict(episode_id=2, metrics=dict(success=False), failure_reason="timeout"))
print(results.to_json(dict(benchmark={LIBERO!r}, params=dict(suite="libero_spatial", seed=7))))
"""


def saved(path, data):
    path.write_text(json.dumps(data))
    return path


def vla_eval(path, outcomes, benchmark=LIBERO, seed=7, **more):
    episodes = [
        {"episode_id": number, "metrics": {"success": outcome is True}}
        | ({"failure_reason": outcome} if isinstance(outcome, str) else {})
        for number, outcome in outcomes.items()
    ]
    config = {"benchmark": benchmark, "episodes_per_task": 3, "params": {"seed": seed}}
    data = {"benchmark": "b", "tasks": [{"task": "t", "episodes": episodes}], "config": config}
    return saved(path, data | {"seed": seed} | more)


def test_vla_eval_own_file_is_read_and_its_errors_are_void(tmp_path):
    path = tmp_path / "spatial.json"
    path.write_bytes(subprocess.check_output([python_of("vla-eval"), "-c", COLLECT]))
    run = imported(tmp_path, path, policy=["a"])
    assert scores(run) == [
        ("a", "spatial/pick", 0, True, None),
        ("a", "spatial/pick", 1, False, None),
        ("a", "spatial/pick", 2, "pending"),
    ]
    assert [(a.end, a.result.steps) for a in run.attempts[1:]] == [
        ("imported", 220),
        ("outage", None),
    ]


@pytest.mark.parametrize(
    ("benchmark", "seed", "scenes"),
    [(LIBERO, 8, 2), ("x:RoboCasaBenchmark", 8, 3), ("x:RoboCasaBenchmark", 7, 2), ("x:New", 7, 0)],
)
def test_episodes_pair_only_where_the_benchmark_fixes_their_start(
    tmp_path, benchmark, seed, scenes
):
    runs = [
        imported(
            tmp_path,
            vla_eval(tmp_path / "r.json", {0: True, 1: False}, benchmark, each),
            out=name,
            policy=[name],
        )
        for name, each in (("a", 7), ("b", seed))
    ]
    assert len({row.scene for row in pool_runs(runs).rows} - {None}) == scenes


def test_a_second_file_completes_an_unfinished_one(tmp_path):
    server = {"server_info": {"model_server": "Pi0Server"}}
    first = vla_eval(tmp_path / "a.json", {0: True, 1: "env_step"}, partial=True, **server)
    assert list(imported(tmp_path, first, out="alone").plan.policies) == ["Pi0Server"]
    run = imported(tmp_path, first, vla_eval(tmp_path / "b.json", {1: True}), policy=["a"])
    assert [(o.status, len(o.attempts)) for o in run.outcomes()] == [
        ("scored", 1),
        ("scored", 2),
        ("pending", 0),
    ]


def test_both_earlier_shapes_of_lerobot_are_read_and_only_seeds_give_scenes(tmp_path):
    metrics = {"successes": [True, False], "sum_rewards": [1.0, float("nan")]}
    task = {"task_group": "libero_goal", "task_id": 3, "metrics": metrics}
    new = saved(tmp_path / "new.json", {"per_task": [task]})
    old = saved(tmp_path / "old.json", {"per_episode": [{"success": True, "seed": 1000}]})
    with pytest.raises(InputError, match=r"names no policy\. Give --policy NAME"):
        imported(tmp_path, new)
    run = imported(tmp_path, new, old, policy=["a", "b"], task=["pusht"])
    assert [scene.label for scene in run.plan.scenes] == [None, None, "1000"]
    assert scores(run) == [
        ("a", "libero_goal/3", 0, True, None),
        ("a", "libero_goal/3", 1, False, None),
        ("b", "pusht", 1000, True, None),
    ]


def test_a_damaged_result_names_its_place(tmp_path):
    path = saved(tmp_path / "r.json", {"per_episode": [{"success": True}, {"success": 0.5}]})
    with pytest.raises(InputError, match=r"at per_episode\[1\]\.success"):
        imported(tmp_path, path, policy=["a"])


def test_the_benchmark_is_the_suite_however_its_tasks_are_worded(tmp_path):
    tasks = [{"task": t, "episodes": [{"episode_id": 0}]} for t in ("pick it up", "on/off", "x")]
    path = saved(tmp_path / "r.json", {"benchmark": "spatial", "tasks": tasks})
    run = imported(tmp_path, path, policy=["a"])
    assert [task.suite for task in run.plan.tasks.values()] == ["spatial"] * 3


def lerobot(folder, successes, first_seed=1000, group="push", took_s=1.0):
    episodes = [
        {
            "episode_ix": n,
            "success": s,
            "seed": first_seed + n,
            "sum_reward": 2.5 * s,
            "max_reward": 1,
        }
        for n, s in enumerate(successes)
    ]
    folder.mkdir(parents=True)
    task = {"task_group": group, "task_id": 0, "metrics": {"per_episode": episodes}}
    saved(folder / "eval_info.json", {"per_task": [task], "overall": {"eval_s": took_s}})
    saved(folder / "task_descriptions.json", {f"{group}_0": "push the puck"})
    return folder


def test_lerobots_seeds_pair_policies_and_its_rewards_and_words_are_kept(tmp_path):
    folders = (lerobot(tmp_path / str(k), [n < k for n in range(50)]) for k in (25, 33))
    run = imported(tmp_path, *folders, policy=["a", "b"])
    (claim,) = analyse([run]).comparisons
    assert claim.comparison.p_value == pytest.approx(2 * 0.5**8)
    assert {trial.instruction for trial in run.plan.trials} == {"push the puck"}
    assert sum(attempt.result.sum_reward for attempt in run.attempts) == 2.5 * 58


@pytest.mark.parametrize(
    ("group", "seed", "scenes"), [("push", 1000, 3), ("push", 2000, 6), ("libero_goal", 2000, 3)]
)
def test_a_rerun_from_the_same_starts_is_a_repeat(tmp_path, group, seed, scenes):
    first = lerobot(tmp_path / "1", [True, False, True], group=group)
    again = lerobot(tmp_path / "2", [True, False, True], seed, group, took_s=2.0)
    run = imported(tmp_path, first, again, policy=["a"])
    assert (len(run.plan.trials), len(run.plan.scenes)) == (6, scenes)


def test_a_rerun_without_seeds_is_a_repeat_and_a_folder_of_policies_is_refused(tmp_path):
    for name, successes in (("x", [True, False]), ("y", [True, True])):
        (tmp_path / "all" / name).mkdir(parents=True)
        task = {"task_group": "g", "task_id": 0, "metrics": {"successes": successes}}
        saved(tmp_path / "all" / name / "eval_info.json", {"per_task": [task]})
    with pytest.raises(InputError, match="hold the same task"):
        imported(tmp_path, tmp_path / "all", policy=["a"])
    run = imported(tmp_path, tmp_path / "all/x", tmp_path / "all/y", policy=["a"])
    assert (len(run.plan.trials), len(run.plan.scenes)) == (4, 2)


def test_a_models_own_errors_are_its_failures(tmp_path):
    path = vla_eval(tmp_path / "r.json", {0: True, 1: "model_act", 2: "exception"})
    assert tallies(imported(tmp_path, path, policy=["a"])) == {"a b/t": "1/3"}


def test_two_runs_of_one_server_class_are_not_taken_for_one_model(tmp_path):
    server = {"server_info": {"model_server": "Pi0Server"}}
    paths = [vla_eval(tmp_path / f"{n}.json", {n: n == 1}, **server) for n in (0, 1)]
    with pytest.raises(InputError, match="--policy 0 --policy 1"):
        imported(tmp_path, *paths)


def test_inspect_robots_errors_go_to_whoever_raised_them(tmp_path):
    both = {"success_at_end": 1.0, "operator": 0.0}
    samples = [
        {"scene_id": "a", "status": "error", "error": "PolicyError: oom", "epochs": [both, {}]},
        {"scene_id": "b", "status": "error", "error": "EmbodimentFault: hot", "epochs": [{}]},
    ]
    log = {"version": 1, "status": "error", "eval": {"task": "t", "policy": "p"}}
    path = saved(tmp_path / "log.json", log | {"samples": samples})
    with pytest.raises(InputError, match="--column success="):
        imported(tmp_path, path)
    run = imported(tmp_path, path, column=["success=success_at_end"])
    assert [attempt.end for attempt in run.attempts] == ["imported", "policy_fault", "rig_fault"]
    assert tallies(run) == {"p t": "1/2"}

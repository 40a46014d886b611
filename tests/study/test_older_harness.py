import pytest
import yaml

from robotrial.audit.settings import plan_problems
from robotrial.core.errors import InputError
from robotrial.running.setup import set_up
from robotrial.study.amend import amended, conflicts
from robotrial.study.study import read_study
from tests.commands import robotrial
from tests.older_harness import write_configs

DROID = {"type": "droid", "scene_camera": "1", "wrist_camera": "2"}
POLICY = {"config_type": "policy", "policy_name": "pi05", "policy_checkpoint": "runs/pi05_droid"}
POLICY |= {"default_remote_host": "127.0.0.1", "default_remote_port": 8123, "open_loop_horizon": 5}
POLICY |= {"action_space": "joint_velocity", "gripper_space": "position"}
TASK = {"config_type": "episode", "task_name": "Stack", "instructions": ["Stack", "Pile"]}
TASK |= {"max_timesteps": 90, "num_rollouts": 3, "max_step_score": 4, "max_recall_score": 2}


def saved(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.dump(data))
    return str(path)


def study_of(folder, policy=POLICY, **keys):
    saved(folder / "policy.yaml", policy)
    saved(folder / "task.yaml", TASK)
    keys = {"host": DROID, "policies": {"a": "policy.yaml"}, "tasks": "task.yaml"} | keys
    saved(folder / "study.yaml", keys)
    return read_study(folder / "study.yaml")


def plan_of(study):
    with set_up(study, planning=True) as setup:
        return setup.plan(attended=False)


def test_every_kind_of_file_of_the_older_harness_loads_unchanged(tmp_path):
    configs = write_configs(tmp_path)
    presets = {"PI0": "pi0_droid", "PI05": "pi05_droid", "MolmoAct2": "molmoact2_droid"}
    presets |= {"Gr00t": "groot_n17_droid"}
    benchmark = str(configs / "eval_configs/full_benchmark_eval.yaml")
    for path in (configs / "policy_configs").iterdir():
        plan = plan_of(study_of(tmp_path, policies={"a": str(path)}, tasks=benchmark))
        policy = plan.policies["a"]
        assert (policy.source, policy.settings.rows) == (presets.pop(path.stem), 8)
        assert policy.checkpoint == yaml.safe_load(path.read_text())["policy_checkpoint"]
        assert (len(plan.tasks), len(plan.trials)) == (8, 80)
    assert not presets
    for path in (configs / "task_configs").iterdir():
        old, plan = yaml.safe_load(path.read_text()), plan_of(study_of(tmp_path, tasks=str(path)))
        task, words = plan.tasks[old["task_name"]], old["instructions"]
        assert (task.max_steps, len(task.stages)) == (old["max_timesteps"], old["max_step_score"])
        expected = [words[number % len(words)] for number in range(old["num_rollouts"])]
        assert [trial.instruction for trial in plan.trials] == expected


def test_a_file_that_ran_each_wording_once_keeps_them_all(tmp_path):
    words = [f"wording {number}" for number in range(15)]
    saved(tmp_path / "all.yaml", TASK | {"instructions": words, "num_rollouts": 15})
    plan = plan_of(study_of(tmp_path, tasks="all.yaml", scenes=10))
    assert sorted(trial.instruction for trial in plan.trials) == sorted(words)
    assert len(plan.scenes) == 10 and not list(plan_problems(plan))

    more = study_of(tmp_path, tasks="all.yaml", scenes=16)
    with set_up(more, planning=True, defaults=plan.defaults) as setup:
        wanted = setup.plan(attended=False)
    longer = amended(plan, wanted)[0]
    assert len(longer.trials) == 21 and not [*conflicts(plan, wanted), *plan_problems(longer)]


def test_wordings_that_too_few_scenes_leave_out_are_counted(tmp_path):
    study_of(tmp_path, scenes=1)
    assert "leave out 1 of the 2 of Stack" in robotrial("plan", tmp_path / "study.yaml")


def test_scores_become_stages_and_goals_for_an_operator(tmp_path):
    plan = plan_of(study_of(tmp_path))
    task = plan.tasks["Stack"]
    assert plan.blind and not task.has_predicates
    assert (task.progression(task.stages[:3]), task.goal_recall(task.goals[:1])) == (3 / 4, 1 / 2)


def test_scenes_outrank_num_rollouts_and_settle_a_disagreement(tmp_path):
    saved(tmp_path / "old/configs/tasks/t.yaml", TASK | {"task_name": "Twice"})
    listing = {"config_type": "evaluation", "evaluation_name": "all"}
    listing |= {"episode_paths": ["configs/tasks/t.yaml"] * 2}
    tasks = ["task.yaml", saved(tmp_path / "old/configs/evals/all.yaml", listing)]
    with pytest.raises(InputError, match=r"Stack for 3 and Twice for 6.*'scenes: 6'"):
        study_of(tmp_path, tasks=tasks)
    assert len(plan_of(study_of(tmp_path, tasks=tasks, scenes=4)).trials) == 8
    (tmp_path / "old/configs/tasks/t.yaml").unlink()
    with pytest.raises(InputError, match=r"all\.yaml:3: there is no configs/tasks/t\.yaml"):
        study_of(tmp_path, tasks=tasks)


def test_keys_beside_a_policy_file_override_it(tmp_path):
    beside = {"preset": "policy.yaml", "URL": "ws://127.0.0.1:9", "timeout_s": 2}
    study = study_of(
        tmp_path, POLICY | {"timeout_ms": 1500}, policies={"a": "policy.yaml", "b": beside}
    )
    assert [(p.url, p.timeout_s, p.rows) for p in study.file.policies.values()] == [
        (("ws://127.0.0.1:8123",), 1.5, 5),
        (("ws://127.0.0.1:9",), 2, 5),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"action_space": "joint_position"}, r"policy\.yaml:1: .*gives joint_velocity"),
        ({"policy_checkpoint": "pi05_droid_jointpos"}, "gives joint_position"),
        ({"policy_name": "gr00t"}, "gives joint_position"),
        ({"gripper_space": "velocity"}, "gripper_space is 'velocity'"),
        ({"policy_name": "octo"}, "unknown policy_name 'octo'"),
    ],
)
def test_a_policy_file_that_contradicts_its_preset_is_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        study_of(tmp_path, POLICY | change)


def test_two_policies_never_share_a_server_by_default(tmp_path):
    other = saved(tmp_path / "pi0.yaml", POLICY | {"policy_name": "pi0"})
    with pytest.raises(InputError, match="each needs its own server"):
        study_of(tmp_path, policies={"a": "policy.yaml", "b": other})


def test_a_file_given_in_place_of_a_study_shows_the_study_to_write(tmp_path):
    saved(tmp_path / "configs/policy_configs/PI05.yaml", POLICY)
    saved(tmp_path / "task.yaml", TASK)
    with pytest.raises(InputError, match="is a task file") as refusal:
        read_study(tmp_path / "task.yaml")
    (tmp_path / "study.yaml").write_text(str(refusal.value).partition("\n\n")[2])
    study = read_study(tmp_path / "study.yaml")
    assert (study.file.scenes, study.file.policies["pi05"].preset) == (3, "pi05_droid")

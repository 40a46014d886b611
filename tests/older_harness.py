"""Files in the formats of VLA_benchmarking at `1ea375b`, with tasks and scores that are made up."""

import random

import yaml

POLICIES = {
    "PI0": ("pi0", "pi0_droid", "joint_velocity", 8000),
    "PI05": ("pi05", "pi05_droid", "joint_velocity", 8000),
    "MolmoAct2": ("molmoact", "allenai/MolmoAct2-DROID", "joint_position", 8000),
    "Gr00t": ("gr00t", "nvidia/GR00T-N1.7-DROID", "joint_position", 5555),
}
_BENCHMARK = [f"move_{n}" for n in range(8)]


def write_configs(root):
    """A `configs` folder, under the file names that the manual's example uses. Returns it."""
    configs = root / "configs"
    for file, (name, checkpoint, space, port) in POLICIES.items():
        keys = {"config_type": "policy", "policy_name": name, "policy_checkpoint": checkpoint}
        keys |= {"default_remote_host": "0.0.0.0", "default_remote_port": port}
        keys |= {"open_loop_horizon": 8, "action_space": space, "gripper_space": "position"}
        keys |= {"timeout_ms": 15_000} if name == "gr00t" else {}
        _save(configs / f"policy_configs/{file}.yaml", keys)
    for number, file in enumerate([*_BENCHMARK, "open_box", "many_wordings"]):
        wordings, rollouts = (15, 15) if file == "many_wordings" else (1 + number % 5, 10)
        keys = {"config_type": "episode", "task_name": file.title().replace("_", "")}
        keys |= {"instructions": [f"Do task {number}, way {n}." for n in range(wordings)]}
        keys |= {"max_timesteps": 900, "num_rollouts": rollouts}
        keys |= {"max_step_score": 3 + number % 4, "max_recall_score": 1 + number % 3}
        _save(configs / f"task_configs/{file}.yaml", keys)
    paths = [f"configs/task_configs/{file}.yaml" for file in _BENCHMARK]
    listing = {"config_type": "evaluation", "evaluation_name": "All", "episode_paths": paths}
    _save(configs / "eval_configs/full_benchmark_eval.yaml", listing)
    return configs


def write_results(root):
    """Two policies' results on two tasks. Returns each rollout, with the keys of its file."""
    draw, rows = random.Random(0), []
    for policy in ("pi0", "pi05"):
        for task, steps, recall in (("Pour", 5, 2), ("Wipe", 3, 3)):
            wordings = [f"{task} it, way {n}." for n in range(4)]
            rollouts = {n: _rollout(draw, n, wordings[n % 4], steps, recall) for n in range(10)}
            keys = {"task_name": task, "policy_name": policy, "policy_checkpoint": f"{policy}_v1"}
            keys |= {"instructions": wordings, "num_rollouts": 10, "max_timesteps": 600}
            keys |= {"max_step_score": steps, "max_recall_score": recall}
            keys |= {"expected_files": ["scene_camera", "wrist_camera"]}
            _save(root / policy / f"{task}_episode0/eval.yaml", keys | {"rollouts": rollouts})
            rows += [keys | each for each in rollouts.values()]
    return rows


def _rollout(draw, number, instruction, steps, recall):
    success, timesteps = draw.random() < 0.5, draw.randrange(100, 600)
    return {
        "run_number": number,
        "instruction": instruction,
        "timesteps": timesteps,
        "duration": timesteps / 15 + draw.random(),
        "timestamp": f"2026_02_03_14_{number:02d}_{draw.randrange(60):02d}",
        "data_files": [f"{each}_camera_rollout_{number}.mp4" for each in ("scene", "wrist")],
        "success": success,
        "step_score": steps if success else draw.randrange(steps),
        "recall_score": recall if success else draw.randrange(recall),
        "comments": "" if success else draw.choice(["", "slipped, twice", 'said "no"']),
    }


def _save(path, keys):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.dump(keys))

"""Run in LeRobot's environment: saves tiny untrained checkpoints into the working folder.

`found.json` gets what LeRobot's own evaluation path makes of `query.npz`. Importing LeRobot is
slow, so it also gets what our loader makes of the checkpoints that no server is started for.
"""

import json
import runpy
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.envs.utils import preprocess_observation
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.smolvla.configuration_smolvla import SmolVLAConfig
from safetensors.torch import load_file, save_file
from tiny_backbone import backbone

from robotrial_hosts.errors import InputError
from robotrial_hosts.lerobot_server.checkpoint import load

INSTRUCTION, SEED = sys.argv[1], int(sys.argv[2])
RENAMED = {
    "observation.images.image": "observation.images.camera1",
    "observation.images.image2": "observation.images.camera2",
}


def features(cameras, state_size):
    image = PolicyFeature(FeatureType.VISUAL, (3, 64, 64))
    state = PolicyFeature(FeatureType.STATE, (state_size,))
    return {
        "input_features": {"observation.state": state, **dict.fromkeys(cameras, image)},
        "output_features": {"action": PolicyFeature(FeatureType.ACTION, (7,))},
        "device": "cpu",
        "chunk_size": 10,
        "n_action_steps": 10,
    }


def save(name, config, renamed):
    statistics = {
        "observation.state": {"mean": torch.linspace(-1, 1, 8), "std": torch.full((8,), 2.0)},
        "action": {"mean": torch.linspace(-0.3, 0.3, 7), "std": torch.full((7,), 0.1)},
    }
    for camera in RENAMED:
        statistics[camera] = {"mean": torch.full((3, 1, 1), 0.4), "std": torch.full((3, 1, 1), 0.2)}
    policy = get_policy_class(config.type)(config).eval()
    before, after = make_pre_post_processors(config, dataset_stats=statistics)
    before.steps[0].rename_map = renamed
    for part in (policy, before, after):
        part.save_pretrained(name)

    query = dict(np.load("query.npz"))
    state = query.pop("state")
    torch.manual_seed(SEED)
    rows = []
    for _ in range(config.n_action_steps):
        batch = preprocess_observation({"pixels": query, "agent_pos": state})
        rows.append(after(policy.select_action(before(batch | {"task": [INSTRUCTION]}))))
    return torch.cat(rows).tolist()


def refusal(checkpoint):
    try:
        load(checkpoint, {})
    except InputError as error:
        return str(error)
    return "it loads"


torch.manual_seed(0)
# Like one that was fine-tuned from smolvla_base, it lists that model's cameras and state.
smolvla = SmolVLAConfig(
    **features([*RENAMED.values(), "observation.images.camera3"], 6),
    vlm_model_name=backbone(str(Path("backbone").resolve()), INSTRUCTION),
    num_vlm_layers=2,
    num_steps=2,
    resize_imgs_with_padding=(64, 64),
)
act = ACTConfig(
    **features(RENAMED, 8),
    pretrained_backbone_weights=None,
    dim_model=32,
    n_heads=2,
    dim_feedforward=32,
    n_encoder_layers=1,
    use_vae=False,
)
found = {"smolvla": save("smolvla", smolvla, RENAMED), "act": save("act", act, {})}

shutil.copytree("smolvla", "partial")
weights = load_file("smolvla/model.safetensors")
del weights["model.action_out_proj.weight"]
save_file(weights, "partial/model.safetensors")
shutil.copytree("smolvla", "old", ignore=shutil.ignore_patterns("policy_*"))
Path("step/pretrained_model").mkdir(parents=True)
for name in ("partial", "old", "step", "./no/such/folder"):
    found[name] = refusal(name)
# As π0's loader does when it cannot read the file.
with mock.patch.object(get_policy_class("smolvla"), "_load_as_safetensor", lambda model, *_: model):
    found["unread"] = refusal("smolvla")

query = np.load("query.npz")
observation = {f"observation.images.{camera}": query[camera] for camera in ("image", "image2")}
observation |= {"observation.state": query["state"].astype(np.float32), "task": INSTRUCTION}
found["our act"] = load("act", {}).act(None, observation, 0, 0).tolist()
compared = runpy.run_path(Path(__file__).with_name("lerobot_batches.py"))["compared"]
found["batches"] = compared("smolvla")
Path("found.json").write_text(json.dumps(found))

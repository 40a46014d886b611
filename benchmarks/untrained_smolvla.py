"""Run in LeRobot's Python: saves a SmolVLA with random weights in the folder that is named.

It has SmolVLA's published sizes, or with `--tiny` those of the tests.
"""

import sys
from pathlib import Path

import torch
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.smolvla.configuration_smolvla import SmolVLAConfig
from transformers import AutoConfig, AutoModelForImageTextToText

# Not by its package, as one of LeRobot's dependencies installs another that is named `tests`.
sys.path.append(str(Path(__file__).absolute().parents[1] / "tests/protocols/lerobot"))

from tiny_backbone import TINY, backbone

FULL = {
    "text_config": {"hidden_size": 960, "intermediate_size": 2560, "num_hidden_layers": 32}
    | {"num_attention_heads": 15, "num_key_value_heads": 5, "head_dim": 64, "vocab_size": 49280},
    "vision_config": {"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12}
    | {"num_attention_heads": 12, "image_size": 512, "patch_size": 16},
    "scale_factor": 4,
}

folder, tiny = Path(sys.argv[1]), "--tiny" in sys.argv
torch.manual_seed(0)
base = backbone(str(folder / "backbone"), "do nothing", TINY if tiny else FULL)
AutoModelForImageTextToText.from_config(AutoConfig.from_pretrained(base)).save_pretrained(base)
image = PolicyFeature(FeatureType.VISUAL, (3, 224, 224))
inputs = {f"observation.images.{camera}": image for camera in ("scene", "wrist")}
config = SmolVLAConfig(
    input_features=inputs | {"observation.state": PolicyFeature(FeatureType.STATE, (8,))},
    output_features={"action": PolicyFeature(FeatureType.ACTION, (8,))},
    vlm_model_name=base,
    load_vlm_weights=True,  # As after fine-tuning, which makes the backbone bfloat16.
    n_action_steps=10,
    device="cpu",
    **({"num_vlm_layers": 2, "num_steps": 2, "resize_imgs_with_padding": (64, 64)} if tiny else {}),
)
statistics = {"mean": torch.zeros(8), "std": torch.full((8,), 0.1)}
policy = get_policy_class("smolvla")(config)
known = dict.fromkeys(("observation.state", "action"), statistics)
for part in (policy, *make_pre_post_processors(config, dataset_stats=known)):
    part.save_pretrained(folder / "model")
print(f"{sum(each.numel() for each in policy.parameters()) / 1e6:.0f} million parameters")

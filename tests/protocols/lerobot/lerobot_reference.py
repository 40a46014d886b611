"""Run in LeRobot's environment: saves tiny untrained checkpoints for PushT and ALOHA here.

`found.json` gets the actions of LeRobot's own evaluation loop on PushT, under our server's noise.
Importing LeRobot is slow, so it also gets what our model makes of the same observations.
"""

import json
import runpy
import shutil
import sys
from pathlib import Path
from unittest import mock

import gym_pusht  # noqa: F401
import gymnasium
import numpy as np
import torch
import transformers
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.diffusion.configuration_diffusion import DiffusionConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.pi0 import modeling_pi0
from lerobot.policies.pi0.configuration_pi0 import PI0Config
from lerobot.policies.pi05 import modeling_pi05
from lerobot.policies.pi05.configuration_pi05 import PI05Config
from lerobot.processor import (
    AbsoluteActionsProcessorStep,
    PolicyProcessorPipeline,
    RelativeActionsProcessorStep,
)
from lerobot.scripts.lerobot_eval import rollout
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from robotrial_hosts.errors import InputError
from robotrial_hosts.lerobot_server.checkpoint import load

STEPS, NOISE = int(sys.argv[1]), {int(k): v for k, v in json.loads(sys.argv[2]).items()}
"""For each seed of the environment, that of the attempt."""
ROWS = 4
ACT = {"dim_model": 32, "n_heads": 2, "dim_feedforward": 32, "n_encoder_layers": 1}
ACT |= {"use_vae": False, "chunk_size": 8, "n_action_steps": ROWS}
PI05 = {
    "chunk_size": 8,
    "n_action_steps": ROWS,
    "num_inference_steps": 2,
    "tokenizer_max_length": 16,
}
PI05 |= {"image_resolution": (28, 28), "dtype": torch.float32}
PI0 = dict(PI05)
PI05 |= {"use_visual_memory": True, "use_proprioceptive_memory": True, "use_relative_actions": True}
PI05 |= {"memory_frames": 2, "memory_stride": 3, "memory_temporal_attention_every": 1}
DIFFUSION = {"down_dims": (16, 32), "horizon": 8, "n_action_steps": ROWS, "num_inference_steps": 3}
PIXELS = {"observation.image": (3, 96, 96), "observation.state": (2,)}
KEYPOINTS = {"observation.environment_state": (16,), "observation.state": (2,)}
ALOHA = {"observation.images.top": (3, 48, 64), "observation.state": (14,)}


def feature(name, shape):
    kind = "VISUAL" if shape[1:] else "ENV" if "environment" in name else "STATE"
    return PolicyFeature(FeatureType[kind], shape)


def statistics(shape, middle, spread):
    ones = torch.ones((3, 1, 1) if shape[1:] else shape)
    middle, spread = (0.5, 0.5) if shape[1:] else (middle, spread)
    values = {"mean": middle, "std": spread / 4, "min": middle - spread, "max": middle + spread}
    values |= {"q01": values["min"], "q99": values["max"]}
    return {name: value * ones for name, value in values.items()}


def save(name, kind, inputs, settings, size=2, scale=(256.0, 256.0), relative=False):
    config = kind(
        input_features={key: feature(key, shape) for key, shape in inputs.items()},
        output_features={"action": PolicyFeature(FeatureType.ACTION, (size,))},
        device="cpu",
        **({} if kind in (PI0Config, PI05Config) else {"pretrained_backbone_weights": None}),
        **settings,
    )
    known = {key: statistics(shape, *scale) for key, shape in inputs.items()}
    known["action"] = statistics((size,), *((0.0, 60.0) if relative else scale))
    before, after = make_pre_post_processors(config, dataset_stats=known)
    if relative:
        step = RelativeActionsProcessorStep(enabled=True)
        before.steps = [*before.steps[:-1], step, before.steps[-1]]
        after.steps = [*after.steps, AbsoluteActionsProcessorStep(True, step)]
    for part in (get_policy_class(config.type)(config), before, after):
        part.save_pretrained(name)


def lerobots_own(name, seed, chunked):
    """The actions of one episode, and the observations before them."""
    config = json.loads(Path(name, "config.json").read_text())
    policy = get_policy_class(config["type"]).from_pretrained(name)
    pixels = "observation.image" in config["input_features"]
    kind = "pixels_agent_pos" if pixels else "environment_state_agent_pos"
    environment = gymnasium.vector.SyncVectorEnv(
        [lambda: gymnasium.make("gym_pusht/PushT-v0", obs_type=kind, max_episode_steps=STEPS)]
    )
    select, steps = policy.select_action, iter(range(STEPS))

    def with_our_noise(batch):
        query = next(steps) // (ROWS if chunked else 1)
        torch.manual_seed(np.random.SeedSequence([NOISE[seed], query]).generate_state(1)[0])
        return select(batch)

    policy.select_action, nothing = with_our_noise, PolicyProcessorPipeline([])
    processors = make_pre_post_processors(policy.config, name)
    done = rollout(environment, policy, nothing, nothing, *processors, [seed], True)
    return done["action"][0].tolist(), done["observation"]


def ours(name, observations):
    """Two episodes that take turns on one model, the second of which starts a step late."""
    model, actions = load(name, {}), {seed: [] for seed in NOISE}
    rows = model.facts["n_action_steps"]
    turns = [(step, seed) for step in range(0, STEPS, rows) for seed in NOISE]
    for step, seed in sorted(turns, key=lambda turn: turn[0] + (turn[1] > min(NOISE)) * 1.5 * rows):
        if step == 0:
            model.begin(seed)
        seen = {key: as_sent(each[0, step]) for key, each in observations[seed].items()}
        seen |= {"task": ""}
        actions[seed] += model.act(seed, seen, NOISE[seed], step // rows)[:rows].tolist()
    return {"rows": rows, "actions": list(actions.values())}


def as_sent(tensor):
    is_image = tensor.ndim == 3
    return ((tensor * 255).round().byte().permute(1, 2, 0) if is_image else tensor).numpy()


def shrink(modeling):
    """π0's sizes are fixed in LeRobot's code. Returns the folder of a tokenizer for it."""
    whole = modeling.PaliGemmaForConditionalGenerationWithPiGemma

    def small(config):
        sizes = {"hidden_size": 16, "intermediate_size": 16, "projection_dim": 16}
        config.vision_config.update(sizes | {"num_hidden_layers": 1, "num_attention_heads": 2})
        return whole(config=config)

    modeling.PaliGemmaForConditionalGenerationWithPiGemma = small
    modeling.get_gemma_config = lambda _: modeling.GemmaConfig(16, 1, 16, 8, 1, 2)
    words = Tokenizer(models.WordLevel({"<pad>": 0, "<unk>": 1}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>")
    tokenizer.save_pretrained("tokenizer")
    return str(Path("tokenizer").resolve())


def with_prediction(self, batch, plain=ACTPolicy.predict_action_chunk):
    return {"action": plain(self, batch), "prediction": {"language": {"subtask": ["push"]}}}


torch.manual_seed(0)
save("aloha", ACTConfig, ALOHA, ACT, 14, (0.0, 0.3))
save("diffusion", DiffusionConfig, PIXELS, DIFFUSION)
save("act", ACTConfig, KEYPOINTS, ACT)
save("relative", ACTConfig, KEYPOINTS, ACT, relative=True)
ensembling = ACT | {"temporal_ensemble_coeff": 0.01, "n_action_steps": 1}
save("ensembling", ACTConfig, KEYPOINTS, ensembling)
save("relative diffusion", DiffusionConfig, KEYPOINTS, DIFFUSION, relative=True)
save("pi05", PI05Config, PIXELS, PI05 | {"text_tokenizer_name": shrink(modeling_pi05)})
save("pi0", PI0Config, PIXELS, PI0 | {"text_tokenizer_name": shrink(modeling_pi0)})

found = {"diffusion": {"lerobot": [lerobots_own("diffusion", seed, False)[0] for seed in NOISE]}}
for name in ("act", "relative", "ensembling", "relative diffusion", "pi05"):
    episodes = {seed: lerobots_own(name, seed, name in ("act", "relative")) for seed in NOISE}
    observations = {seed: episode[1] for seed, episode in episodes.items()}
    found[name] = {"lerobot": [each[0] for each in episodes.values()], **ours(name, observations)}
    if name == "act":
        with mock.patch.object(ACTPolicy, "predict_action_chunk", with_prediction):
            found["policy output"] = found[name] | ours(name, observations)
compared = runpy.run_path(Path(__file__).with_name("lerobot_batches.py"))["compared"]
batched = ("aloha", "relative", "ensembling", "relative diffusion", "pi0", "pi05")
found["batches"] = {name: compared(name) for name in batched}
shutil.copytree("pi05", "partial")
weights = load_file("pi05/model.safetensors")
del weights["model.action_out_proj.weight"]
save_file(weights, "partial/model.safetensors")
try:
    found["partial"] = load("partial", {}).facts
except InputError as error:
    found["partial"] = str(error)
Path("found.json").write_text(json.dumps(found))

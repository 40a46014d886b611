"""robotrial beside `lerobot-eval`, on the same cores, checkpoint and seeds. `make learned` first.

    python -m benchmarks.learned agreement   100 episodes of a checkpoint that wins about half
    python -m benchmarks.learned state       200 episodes of the example; the aim is 1.5 times
    python -m benchmarks.learned pixels      stock Meta-World, untrained weights; the aim is 3 times

Times are of whole commands: start-up counts, and so do robotrial's traces and report. Neither side
makes video. `lerobot-eval` is tried at several batch sizes, and robotrial with one worker and two,
and the best are compared. Outcomes are compared with those of batch size 1, since a batch moves the
last digits of an action. Exits with 1 on a miss, or if an episode differs.
"""

import argparse
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.learned.evaluators import PICK_PLACE, agreeing, in_lerobot, ours, theirs

UNTRAINED = """
import sys, torch
from lerobot.configs.types import FeatureType as Type, PolicyFeature as Feature
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors

torch.manual_seed(0)
seen = {"observation.state": Feature(Type.STATE, (4,))}
seen["observation.image"] = Feature(Type.VISUAL, (3, 480, 480))
config = ACTConfig(
    input_features=seen, output_features={"action": Feature(Type.ACTION, (4,))}, device="cpu",
    chunk_size=10, n_action_steps=10, dim_model=64, n_heads=4, dim_feedforward=256,
    n_encoder_layers=2, use_vae=False, pretrained_backbone_weights=None,
)
for part in (get_policy_class("act")(config), *make_pre_post_processors(config)):
    part.save_pretrained(sys.argv[1])
"""
JOBS = {
    # Episodes, their limit of steps, the batches tried as (size, in subprocesses), and the aim.
    "agreement": (100, None, [(1, False)], 0.0),
    "state": (200, None, [(1, False), (25, False), (50, False), (100, False)], 1.5),
    "pixels": (4, 200, [(1, False), (2, True), (4, True)], 3.0),
}


def timed(evaluate):
    began_s = time.perf_counter()
    return evaluate(), time.perf_counter() - began_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("--python", type=Path, default=".envs/lerobot/bin/python")
    parser.add_argument("--training", type=Path, default="runs/learned/training")
    parser.add_argument("--updates", type=int, default=500, help="Of the checkpoint.")
    options = parser.parse_args()
    # lerobot-eval would otherwise look for a display.
    os.environ.setdefault("MUJOCO_GL", "egl")
    episodes, max_steps, batches, aim = JOBS[options.job]
    python, env = options.python.absolute(), PICK_PLACE
    checkpoint = (
        options.training.absolute() / f"act/checkpoints/{options.updates:06}/pretrained_model"
    )

    with tempfile.TemporaryDirectory() as scratch:
        if options.job == "pixels":
            env, checkpoint = {"type": "metaworld", "task": "push-v3"}, Path(scratch, "untrained")
            in_lerobot(python, "-c", UNTRAINED, checkpoint)
        job, results = (python, checkpoint, env, episodes), {}
        for size, apart in batches:
            flags = f"--eval.batch_size={size}", f"--eval.use_async_envs={str(apart).lower()}"
            folder = Path(scratch, f"theirs{len(results)}")
            name = f"lerobot-eval, batch {size}" + ", async" * apart
            results[name] = timed(partial(theirs, *job, folder, *flags, max_steps=max_steps))
        for workers in (1, 2):
            folder = Path(scratch, f"ours{workers}")
            results[f"robotrial, {workers} worker(s)"] = timed(
                partial(ours, *job, folder, workers, max_steps)
            )

    outcomes, seconds = zip(*results.values(), strict=True)
    alike = [agreeing(each, outcomes[0]) for each in outcomes]
    for name, found, took_s, same in zip(results, outcomes, seconds, alike, strict=True):
        print(f"{name:32} {took_s:6.1f} s  {found[:, 0].sum():3.0f} successes  {same} as batch 1")
    ratio = min(seconds[:-2]) / min(seconds[-2:])
    print(f"{episodes} episodes, {ratio:.2f} times as fast")
    return 1 if ratio < aim or min(alike[-2:]) < episodes else 0


if __name__ == "__main__":
    sys.exit(main())

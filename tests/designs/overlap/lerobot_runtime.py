"""Run in LeRobot's environment: what its own runtime executes, on a fake clock.

It reads `cases.json`, saves a tiny untrained SmolVLA and an ACT here, and writes `found.json`.
"""

import json
from pathlib import Path

import numpy as np
import torch
from lerobot import inference
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.inference import ExecutionMode
from lerobot.policies import RTCConfig
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.smolvla.configuration_smolvla import SmolVLAConfig
from tiny_backbone import backbone

STATE, IMAGE = "observation.state", "observation.images.scene"


class Loop:
    """Calls a `ChunkRuntime` as LeRobot's remote engine does, with the control thread's ticks."""

    def __init__(self, case, predict, look):
        self.now_s, self.flying, self.requests = 0.0, None, []
        self.period_s, self.latencies_s = 1 / case["rate_hz"], case["latencies_s"]
        self.predict, self.look = predict, look
        self.runtime = inference.ChunkRuntime(
            mode=ExecutionMode.RTC_GUIDED if case["rtc"] else ExecutionMode.CHUNK,
            chunk_merge="append" if case["rtc"] else "aligned",
            action_interval=self.period_s,
            # LeRobot's 0.5 s, unless `rows` asks for earlier queries.
            refill_seconds=max(0.5, (case["length"] - case["rows"]) * self.period_s),
            max_observation_age_s=1e6,
            action_timeout_s=1e6,
            startup_timeout_s=1e6,
            action_starvation_grace_s=1e6,
            clock=lambda: self.now_s,
        )
        self.runtime.activate()

    def deliver(self):
        if self.flying and self.flying[0] <= self.now_s + 1e-9:
            tick_s, (self.now_s, request, chunk), self.flying = self.now_s, self.flying, None
            self.runtime.accept(request, chunk, task_version=0)
            self.now_s = tick_s

    def tick(self, number):
        runtime, self.now_s = self.runtime, number * self.period_s
        self.deliver()
        if runtime.queue.empty():
            runtime.pop()
            runtime.acknowledge_starvation_hold()
        if runtime.held and not self.flying:
            runtime.complete_starvation_invalidation(runtime.generation)
            runtime.release_hold(runtime.generation)
        seen = inference.ObservationSnapshot(self.look(runtime), self.now_s, WORDS)
        if request := runtime.begin(runtime.anchor_observation(seen)):
            query = len(self.requests)
            self.requests.append([number, len(request.continuation.provenance), request.delay])
            arrival_s = self.now_s + self.latencies_s[query]
            self.flying = arrival_s, request, self.predict(request, query)
            self.deliver()
        popped = runtime.pop()
        assert not runtime.failure, runtime.failure
        return popped and popped[0].tolist()


def numbered(case):
    def predict(request, query):
        rows = torch.tensor([[query, row] for row in range(case["length"])], dtype=torch.float32)
        return inference.ActionChunk(rows, rows, inference.ActionProvenance(0, WORDS), len(rows))

    loop = Loop(case, predict, lambda _: {})
    return {"rows": [loop.tick(tick) for tick in range(case["ticks"])], "requests": loop.requests}


def save(kind, length, inputs, **settings):
    shapes = {STATE: (FeatureType.STATE, (8,)), **inputs}
    config = kind(
        input_features={name: PolicyFeature(*each) for name, each in shapes.items()},
        output_features={"action": PolicyFeature(FeatureType.ACTION, (8,))},
        device="cpu",
        chunk_size=length,
        n_action_steps=length,
        **settings,
    )
    scale = {"mean": torch.linspace(-0.1, 0.1, 8), "std": torch.full((8,), 0.1)}
    policy = get_policy_class(config.type)(config).eval()
    parts = policy, *make_pre_post_processors(config, dataset_stats={STATE: scale, "action": scale})
    for part in parts:
        part.save_pretrained(config.type)
    return parts


def guided(case, policy, before, after):
    """Its actions on a host whose image is the step's number, and whose state stays put."""
    policy.config.rtc_config = RTCConfig(execution_horizon=case["horizon"])
    policy.init_rtc_processor()
    runner = inference.PolicyRunner(
        policy,
        before,
        after,
        action_interval=1 / case["rate_hz"],
        features=(
            inference.FeatureSpec(STATE, (8,), "float32", semantics="joints"),
            inference.FeatureSpec(IMAGE, (32, 48, 3), "uint8", kind="rgb", semantics="view"),
        ),
        action_feature=inference.FeatureSpec("action", (8,), "float32", semantics="velocities"),
        modes=(ExecutionMode.RTC_GUIDED,),
    )

    def look(runtime):
        image = np.full((32, 48, 3), runtime.queue.snapshot().cursor, np.uint8)
        return {STATE: np.array(case["state"], np.float32), IMAGE: image}

    def predict(request, query):
        torch.manual_seed(int(np.random.SeedSequence([case["seed"], query]).generate_state(1)[0]))
        return runner.predict(
            request.observation,
            mode=request.mode,
            inference_delay=request.delay,
            model_continuation=request.continuation.model_actions,
            canonical_continuation=request.continuation.canonical_actions,
        )

    loop = Loop(case, predict, look)
    return list(filter(None, map(loop.tick, range(case["ticks"]))))


cases = json.loads(Path("cases.json").read_text())
WORDS, length = cases["instruction"], cases["guided"]["length"]
torch.manual_seed(0)
small = {"num_vlm_layers": 2, "num_steps": 3, "resize_imgs_with_padding": (64, 64)}
small["vlm_model_name"] = backbone(str(Path("backbone").resolve()), WORDS)
smolvla = save(SmolVLAConfig, length, {IMAGE: (FeatureType.VISUAL, (3, 32, 48))}, **small)
keypoints = {"observation.environment_state": (FeatureType.ENV, (7,))}
save(ACTConfig, length, keypoints, dim_model=16, n_heads=2, dim_feedforward=16, use_vae=False)
found = {"numbered": list(map(numbered, cases["numbered"]))}
Path("found.json").write_text(json.dumps(found | {"guided": guided(cases["guided"], *smolvla)}))

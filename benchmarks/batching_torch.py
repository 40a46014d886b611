"""Queries a second of a real network, batched over unbatched. It needs only torch.

    PYTHONPATH=src python benchmarks/batching_torch.py [cuda | cpu] [--small]

The network is written here and untrained. It has the shape and about the size of a small VLA: a
transformer reads two images and a state, and another turns noise into a chunk of actions in ten
steps. Sixteen attempts ask it through our server's own gathering and batching, without HTTP. The
last line gives how far their actions are from the unbatched ones. Exits with 1 if that is more than
rounding. On CUDA, matrices are multiplied in TF32, as in the server.
"""

import sys
import time
from collections import deque

import torch
from torch import nn

from robotrial_hosts.lerobot_server.batching import Batcher
from robotrial_hosts.lerobot_server.gathering import Gathering

WORKERS, STEPS, CHUNK = 16, 10, (50, 7)


class Network(nn.Module):
    def __init__(self, width, layers):
        super().__init__()
        sizes = {"d_model": width, "nhead": width // 64, "dim_feedforward": 4 * width}
        sizes |= {"batch_first": True, "norm_first": True}
        self.patches, self.state = nn.Conv2d(3, width, 32, 32), nn.Linear(8, width)
        self.reading = nn.ModuleList(nn.TransformerEncoderLayer(**sizes) for _ in range(2 * layers))
        self.acting = nn.ModuleList(nn.TransformerDecoderLayer(**sizes) for _ in range(layers))
        self.into = nn.Linear(CHUNK[1], width)
        self.out = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, CHUNK[1]))

    def forward(self, images, state):
        tokens = [self.patches(image).flatten(2).transpose(1, 2) for image in images]
        seen = torch.cat([*tokens, self.state(state)[:, None]], dim=1)
        for layer in self.reading:
            seen = layer(seen)
        actions = torch.randn((len(state), *CHUNK), device=state.device)
        for _ in range(STEPS):
            hidden = self.into(actions)
            for layer in self.acting:
                hidden = layer(hidden, seen)
            actions = actions + self.out(hidden) / STEPS
        return actions


class Attempt:
    def __init__(self, seed):
        own = torch.Generator().manual_seed(seed)
        self.seed, self.actions = seed, []
        self.seen = torch.rand(2, 1, 3, 256, 256, generator=own), torch.rand(1, 8, generator=own)


def measured(network, device, batched, queries):
    """Queries a second, and all the actions."""
    attempts, batcher = list(map(Attempt, range(WORKERS))), Batcher(network, device)
    waiting = deque(attempts)

    def serve_one(within_s):
        if not waiting:
            return False
        attempt = waiting.popleft()
        images, state = (each.to(device) for each in attempt.seen)
        torch.manual_seed(1000 * attempt.seed + len(attempt.actions))
        batcher.asker = gathering, attempt
        with torch.inference_mode():
            attempt.actions.append((batcher if batched else network)(list(images), state).cpu())
        waiting.extend([attempt] * (len(attempt.actions) < queries))
        return True

    gathering, began_s = Gathering(serve_one, lambda attempt: attempts), time.perf_counter()
    while serve_one(0):
        pass
    a_second = WORKERS * queries / (time.perf_counter() - began_s)
    return a_second, torch.cat([rows for each in attempts for rows in each.actions])


def main(words):
    device, small = "cpu" if "cpu" in words else "cuda", "--small" in words
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = True
    torch.manual_seed(0)
    network = Network(*((64, 1) if small else (768, 16))).to(device).eval()
    for batched in (False, True):
        measured(network, device, batched, 1)
    (alone, ours), (together, theirs) = (measured(network, device, x, 8) for x in (False, True))
    millions = sum(each.numel() for each in network.parameters()) / 1e6
    name = torch.cuda.get_device_name() if device == "cuda" else "the CPU"
    print(
        f"{millions:.1f} million parameters on {name}: {alone:.1f} queries a second unbatched and "
        f"{together:.1f} batched, {together / alone:.2f} times"
    )
    gap = float((ours - theirs).abs().max() / ours.std())
    print(f"The largest difference in an action is {gap:.1e} of their standard deviation")
    return int(gap > 0.02)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

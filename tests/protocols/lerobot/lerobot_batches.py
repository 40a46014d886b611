"""Run in LeRobot's environment: what one checkpoint answers alone, and among other attempts."""

from collections import deque
from contextlib import suppress
from pathlib import Path

import numpy as np

from robotrial_hosts.lerobot_server.checkpoint import load
from robotrial_hosts.lerobot_server.files import read_checkpoint
from robotrial_hosts.lerobot_server.gathering import Gathering

STEPS = 6
TASKS = ("pick", "pick up the black bowl and put it down", "up the", "the")


class Attempt:
    def __init__(self, seed, name):
        self.seed, self.inputs, self.actions = seed, read_checkpoint(Path(name)).inputs, []

    def observation(self, query):
        random, seen = np.random.default_rng([self.seed, query]), {"task": TASKS[self.seed % 4]}
        for each in (each for each in self.inputs if each.needed):
            pixels = random.integers(0, 256, (*each.shape, 3), np.uint8)
            seen[each.key] = pixels if each.camera else random.normal(size=each.shape).astype("f4")
        return seen

    def ask(self, model, query, gathering=None):
        if query == 0:
            model.begin(self)
        rows = model.act(self, self.observation(query), self.seed, query, None, gathering)
        self.actions.append(rows.tolist())


class NotANumber(Attempt):
    def observation(self, query):
        seen = super().observation(query)
        return seen | {"observation.state": seen["observation.state"] * np.nan}


class Incomplete(Attempt):
    def observation(self, query):
        return {"task": ""}


def together(model, attempts, late):
    """Each asks again once it is answered. The last begins once `late` queries have been."""
    waiting, answered, sizes = deque((each, 0) for each in attempts[:-1]), [], []

    class Counting(Gathering):
        def call(self, attempt, kind, item, run):
            def counted(items):
                rows = run(items)
                sizes.append(len(items))
                return rows

            return super().call(attempt, kind, item, counted)

    def serve_one(within_s):
        if not waiting:
            return False
        attempt, query = waiting.popleft()
        with suppress(*[Exception] * (type(attempt) is not Attempt)):
            attempt.ask(model, query, gathering)
        answered.append(attempt)
        waiting.extend([(attempt, query + 1)] * (query + 1 < STEPS))
        waiting.extend([(attempts[-1], 0)] * (len(answered) == late))
        return True

    gathering = Counting(serve_one, lambda attempt: (), clock=lambda: 0.0)
    while serve_one(0):
        pass
    for attempt in attempts:
        model.end(attempt)
    return max(sizes)


def compared(name):
    model, alone = load(name, {}), [Attempt(seed, name) for seed in range(3)]
    for attempt in alone:
        for query in range(STEPS):
            attempt.ask(model, query)
    model, found = load(name, {}, batch=True), {"alone": [each.actions for each in alone]}
    for case, others, late in (("batched", (), 3), ("beside bad", (NotANumber, Incomplete), 1)):
        own = [Attempt(seed, name) for seed in range(3)]
        order = [*(kind(7, name) for kind in others), *(own[::-1] if others else own)]
        found[f"largest {case}"] = together(model, order, late)
        found[case] = [each.actions for each in own]
    return found

"""Programs on the twin, through the product's guard and a loop of the tests' own."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from robotrial.core.errors import PolicyFailure
from robotrial.core.policy import Briefing
from robotrial.programs import execution, perception
from robotrial.programs.sandbox import Limits
from robotrial.running.loop.guard import Guard
from robotrial.running.policies.matched import make_query
from tests.twin.episodes import scene_of, shipped

EXAMPLES = Path(__file__).parents[2] / "examples" / "programs"
_MOVED = {
    "banana_on_plate": '"banana", "plate"',
    "block_in_basket": '"block", "basket"',
    "ball_in_bucket": '"ball", "bucket"',
}
SOLVED = (*_MOVED, "close_drawer", "fold_cloth")


def example(task):
    if task in _MOVED:
        source = (EXAMPLES / "pick_and_place.py").read_text()
        return source.replace(_MOVED["banana_on_plate"], _MOVED[task])
    return (EXAMPLES / f"{task}.py").read_text()


@dataclass
class Played:
    seen: list = field(default_factory=list)
    """The first observation, and one for each step."""
    clipped: int = 0
    calls: tuple = ()
    printed: str = ""
    error: str | None = None

    @property
    def success(self):
        return self.seen[-1].judgement.success

    @property
    def results(self):
        return [call.result for call in self.calls]

    def signal(self, name):
        return np.array([each.signals[name] for each in self.seen[1:]])


class _Images(dict):
    """Drawn only when they are looked at, since drawing takes most of a step."""

    def __init__(self, twin, cameras):
        super().__init__(dict.fromkeys(cameras))
        self._twin = twin

    def __getitem__(self, camera):
        return self._twin.observe([camera]).images[camera]

    def values(self):
        return [self[camera] for camera in self]


def play(twin, source, task="banana_on_plate", seed=0, eyes="privileged", prepare=None, **placed):
    """Until the program ends, fails or succeeds. `prepare` may alter the simulation first."""
    task, meaning = shipped(task), execution.MEANING
    scene = scene_of(task, seed, **placed)
    eyes = perception.build(eyes, {}, None) if isinstance(eyes, str) else eyes
    needs = execution.needs(eyes)
    guard = Guard(twin.offer().guarded(meaning), needs)
    twin.reset(scene, meaning)
    if prepare:
        prepare(twin.simulation)
    eyes.reset(Briefing(meaning, 0, scene if needs.privileged else None))
    run, played = execution.Execution(source, eyes, meaning, Limits()), Played([twin.observe(())])
    blind = replace(needs, cameras=())
    try:
        while len(played.seen) <= task.max_steps and not played.success:
            now = played.seen[-1]
            query = replace(make_query(blind, "", now, []), images=_Images(twin, needs.cameras))
            if (rows := run.advance(query)) is None:
                break
            sent, clipped = guard.limit(guard.admit(rows)[0], now.state)
            played.clipped += clipped
            played.seen.append(twin.step(sent, ()))
    except PolicyFailure as error:
        played.error = str(error)
    finally:
        run.close()
    played.calls, played.printed = run.calls, run.printed
    return played

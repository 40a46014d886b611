"""A LeRobot plug-in in one file, with processors of its own."""

from dataclasses import dataclass, field

import toy_envs  # noqa: F401
from lerobot.envs import EnvConfig
from lerobot.processor import PolicyProcessorPipeline, ProcessorStep, TransitionKey


class Mirror(ProcessorStep):
    """Scales the state, mirrors and renames the picture, and shouts."""

    def __call__(self, transition):
        seen = dict(transition[TransitionKey.OBSERVATION])
        seen["observation.state"] = seen["observation.state"] / 3
        seen["observation.images.side"] = seen.pop("observation.images.top").flip(-1)
        extra = transition[TransitionKey.COMPLEMENTARY_DATA]
        extra = {**extra, "task": [text.upper() for text in extra["task"]]}
        changes = {TransitionKey.OBSERVATION: seen, TransitionKey.COMPLEMENTARY_DATA: extra}
        return {**transition, **changes}

    def transform_features(self, features):
        return features


class Halve(Mirror):
    def __call__(self, transition):
        return {**transition, TransitionKey.ACTION: transition[TransitionKey.ACTION] / 2}


@EnvConfig.register_subclass("line")
@dataclass
class LineConfig(EnvConfig):
    task: str = "slide"
    fps: int = 5
    processed: bool = False
    options: dict = field(default_factory=dict)

    @property
    def gym_id(self):
        return "Line-v0"

    @property
    def gym_kwargs(self):
        return self.options

    def get_env_processors(self):
        steps = ([Mirror()], [Halve()]) if self.processed else ([], [])
        return tuple(PolicyProcessorPipeline(steps=each) for each in steps)

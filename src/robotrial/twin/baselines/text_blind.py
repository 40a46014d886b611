"""The scripted policy that succeeds without listening: what paired requests exist to expose."""

from dataclasses import replace

from robotrial.core.policy import Query
from robotrial.study.tasks.props import PROPS
from robotrial.twin import kinematics, rig
from robotrial.twin.baselines.pixel import Pixel
from robotrial.twin.baselines.vision import View
from robotrial_hosts.api import Floats

_SOLIDS = [name for name, prop in PROPS.items() if prop.kind == "solid"]
_CONTAINERS = [name for name, prop in PROPS.items() if prop.holds]


class TextBlind(Pixel):
    """`pixel` without the text: it takes loose props, nearest first, to a container in view."""

    def act(self, query: Query) -> Floats:
        flange_pose, _ = kinematics.forward(query.state["joint_position"])
        view = View(query.images["scene"], rig.CAMERAS["scene"], flange_pose)
        container = next((name for name in _CONTAINERS if view.find(PROPS[name])), "")
        return super().act(replace(query, instruction=" ".join([*_SOLIDS, container])))

"""The scripted policy that sees only what a VLA sees. It is no VLA: it matches words and hues."""

import re

from robotrial.core.policy import Briefing, Needs, Policy, Query
from robotrial.study.tasks.props import PROPS, Prop
from robotrial.twin import kinematics, rig
from robotrial.twin.baselines import motion
from robotrial.twin.baselines.pick_and_place import Hand, Sighting, pick, place, withdraw
from robotrial.twin.baselines.vision import View
from robotrial_hosts.api import Floats


class Pixel(Policy):
    """Takes every movable prop that the text names to the last container that it names.

    It remembers nothing from one query to the next, since some protocols never mark an episode.
    """

    def __init__(self) -> None:
        self._meaning = motion.MEANINGS[0]

    def needs(self) -> Needs:
        return Needs(
            actions=motion.MEANINGS,
            cameras=("scene", "wrist"),
            state=("joint_position", "gripper_position"),
        )

    def reset(self, briefing: Briefing) -> None:
        self._meaning = briefing.meaning

    def act(self, query: Query) -> Floats:
        joints_rad = query.state["joint_position"].astype(float)
        request = read_request(query.instruction)
        waypoint = _waypoint(query, *request) if request else None
        if waypoint is None:
            return motion.chunk_still(joints_rad, self._meaning)
        return motion.chunk_to(waypoint, joints_rad, self._meaning)


def read_request(instruction: str) -> tuple[tuple[Prop, ...], Prop] | None:
    """What to move, and where to. It knows the props' own names, no other word and no grammar."""
    words = [word for word in re.findall("[a-z]+", instruction.lower()) if word in PROPS]
    targets = tuple(PROPS[word] for word in sorted(set(words)) if PROPS[word].kind == "solid")
    containers = [PROPS[word] for word in words if PROPS[word].holds]
    return (targets, containers[-1]) if targets and containers else None


def _waypoint(query: Query, props: tuple[Prop, ...], container: Prop) -> motion.Waypoint | None:
    flange_pose, _ = kinematics.forward(query.state["joint_position"])
    scene, wrist = (View(query.images[n], rig.CAMERAS[n], flange_pose) for n in ("scene", "wrist"))
    hand = Hand.of(query.state)
    found = scene.find(container)
    if found is None:
        return None
    destination = found.sighting
    # The gap alone cannot tell one prop held from the fingers on their way to a narrower one.
    at_hand = max(props, key=lambda prop: wrist.pixels_near(prop, (hand.x_m, hand.y_m, hand.z_m)))
    if hand.holds(at_hand):
        if len(props) == 1:
            return place(hand, at_hand, destination)
        return place(hand, at_hand, destination.spot(props.index(at_hand), len(props), 0.2), 0.0)
    sightings = (locate(prop, scene, wrist) for prop in props)
    left = [target for target in sightings if target and not target.lies_within(destination)]
    # The nearest stays the nearest as the hand approaches, so the choice needs no memory.
    return pick(hand, min(left, key=hand.distance_m)) if left else withdraw(hand)


def locate(prop: Prop, scene: View, wrist: View) -> Sighting | None:
    """The wrist's view is the sharper, where it has the whole prop."""
    close = wrist.find(prop)
    best = close if close and close.whole else scene.find(prop) or close
    return best.sighting if best else None

"""The 50 tasks of RoboCasa-365's benchmark: each one's horizon in release 1.0.1, and its roles."""

from __future__ import annotations

from typing import Mapping, Sequence

from robotrial_hosts.api import NativeTask
from robotrial_hosts.robocasa.task_roles import TaskRoles, carry, press, ride, work

ATOMIC_SEEN = {
    "CloseBlenderLid": (900, carry("blender.blender_lid", through="blender")),
    "CloseFridge": (900, work("fxtr")),
    "CloseToasterOvenDoor": (450, work("toaster_oven")),
    "CoffeeSetupMug": (600, carry("obj")),
    "NavigateKitchen": (450, TaskRoles()),
    "OpenCabinet": (1050, work("fxtr")),
    "OpenDrawer": (750, work("drawer") | ride("drawer_obj")),
    "OpenStandMixerHead": (450, work("stand_mixer")),
    "PickPlaceCounterToCabinet": (750, carry("obj", through="cab")),
    "PickPlaceCounterToStove": (600, carry("obj", by="container")),
    "PickPlaceDrawerToCounter": (750, carry("obj", through="drawer")),
    "PickPlaceSinkToCounter": (900, carry("obj", by="container")),
    # The slice stands in its slot, and ends flat on the plate.
    "PickPlaceToasterToCounter": (600, carry("obj", by="plate", tilted=True)),
    "SlideDishwasherRack": (450, work("dishwasher")),
    "TurnOffStove": (750, work("stove")),
    "TurnOnElectricKettle": (450, work("electric_kettle")),
    "TurnOnMicrowave": (450, press("microwave")),
    "TurnOnSinkFaucet": (600, work("sink")),
}
COMPOSITE_SEEN = {
    "DeliverStraw": (2550, work("drawer") | carry("straw", by="glass_cup", tilted=True)),
    "GetToastedBread": (3000, work("toaster") | carry("obj", by="plate", tilted=True)),
    "KettleBoiling": (1500, carry("obj") | work("stove")),
    "LoadDishwasher": (1800, carry("dish0 dish1") | work("dishwasher")),
    "PackIdenticalLunches": (
        3900,
        carry("vegetable? meat?", by="tupperware?", through="fridge"),
    ),
    "PreSoakPan": (2400, carry("obj1 obj2") | work("sink")),
    "PrepareCoffee": (1800, carry("obj", through="cab") | press("coffee_machine")),
    "RinseSinkBasin": (1350, work("sink")),
    "ScrubCuttingBoard": (1200, carry("sponge", by="cutting_board")),
    "SearingMeat": (4350, carry("pan", through="cab") | carry("meat") | work("stove")),
    "SetUpCuttingStation": (
        2400,
        carry("knife", by="receptacle", through="drawer") | carry("meat"),
    ),
    "StackBowlsCabinet": (2100, carry("bowl1 bowl2", through="cabinet")),
    "SteamInMicrowave": (2100, carry("vegetable bowl") | work("microwave")),
    "StirVegetables": (2400, carry("veg1 veg2", by="pot") | carry("spatula", tilted=True)),
    "StoreLeftoversInBowl": (
        2550,
        carry("chicken_drumstick vegetable") | carry("bowl", through="fridge"),
    ),
    # The lettuce may go under the tap by itself or in its colander.
    "WashLettuce": (1650, work("sink") | carry("lettuce*")),
}
COMPOSITE_UNSEEN = {
    "ArrangeBreadBasket": (4350, work("cab") | carry("bread basket")),
    "ArrangeTea": (2250, carry("obj obj2", by="container") | work("cab")),
    "BreadSelection": (1950, carry("croissant", by="cutting_board") | carry("jam", through="cab")),
    "CategorizeCondiments": (1650, carry("obj1 obj2", through="cab")),
    # Both tools ride in the drawer, and which is wanted varies by scene.
    "CuttingToolSelection": (1200, work("drawer") | carry("peeler knife", by="food*")),
    "GarnishPancake": (2700, work("fridge") | carry("strawberry", by="pancake*")),
    "GatherTableware": (2250, carry("glass? bowl", through="cab cab2")),
    "HeatKebabSandwich": (2700, carry("kebab baguette", by="plate") | work("toaster_oven")),
    "MakeIceLemonade": (
        3000,
        work("fridge") | carry("lemon_wedge ice_cube?", by="ice_bowl glass_cup"),
    ),
    "PanTransfer": (1800, carry("vegetable*", by="plate", tilted=True)),
    "PortionHotDogs": (2250, carry("hotdog_bun? sausage?", by="bowl plate?")),
    "RecycleBottlesByType": (2850, carry("*_middle")),
    "SeparateFreezerRack": (
        2400,
        carry("*_tupperware", through="fridge") | ride("meat vegetable?"),
    ),
    "WaffleReheat": (4050, work("microwave") | carry("waffle_container") | ride("waffle")),
    "WashFruitColander": (3150, carry("colander fruit?") | work("sink")),
    "WeighIngredients": (3000, carry("obj", by="digital_scale") | work("cab")),
}
SETS = {
    "atomic_seen": ATOMIC_SEEN,
    "composite_seen": COMPOSITE_SEEN,
    "composite_unseen": COMPOSITE_UNSEEN,
}
ROLES = {name: roles for tasks in SETS.values() for name, (_, roles) in tasks.items()}
_OTHERS = {"all_atomic_tasks": "other_atomic", "all_composite_tasks": "other_composite"}


def suites_of(registry: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """The suite of each task in RoboCasa's `TASK_SET_REGISTRY`."""
    suites: dict[str, str] = {}
    for key in (*SETS, *_OTHERS):
        for name in registry[key]:
            suites.setdefault(name, _OTHERS.get(key, key))
    return suites


def native(suite: str, name: str, horizon: int) -> NativeTask:
    """Its wording is only a label: each scene brings its own."""
    tags = tuple(sorted(ROLES.get(name, TaskRoles()).tags))
    return NativeTask(f"{suite}/{name}", name, int(horizon), tags=tags)


def offline() -> list[NativeTask]:
    return [
        native(suite, name, horizon)
        for suite, tasks in SETS.items()
        for name, (horizon, _) in tasks.items()
    ]

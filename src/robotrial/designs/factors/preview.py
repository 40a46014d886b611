"""The first scene at each level, as a policy would see it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace

from robotrial.core.errors import InputError
from robotrial.designs.factors.figures import MOST_TILES, Tile, side_by_side
from robotrial.designs.factors.images import shown
from robotrial.designs.factors.keys import Change, FactorsPlan, label
from robotrial.designs.factors.offered import settled
from robotrial.designs.factors.plan import changes, frozen
from robotrial.designs.factors.starts import Begun
from robotrial.reporting.figures.sheet import house_style
from robotrial.running.setup import set_up
from robotrial.study.schedule import plan_scene
from robotrial.study.study import Study
from robotrial_hosts.api import Host, Scene


def sheets(study: Study) -> Iterator[tuple[str, bytes]]:
    with set_up(study, planning=True) as setup, ExitStack() as stack:
        if setup.lacking:
            raise InputError(f"only the simulator can draw its factors, but {setup.lacking}")
        own = settled(frozen(setup.study.file), setup.offer, study.document)
        task = next(iter(setup.tasks.values()))
        scene = plan_scene(study.file.seed, task, 0, study.host.first_seed).for_host(task)
        host: Host | None = None if setup.offer.physical else setup.host
        note = f"Scene 0 of {task.name}, as a policy would first see it."
        if study.host.planned.type == "droid" and not task.by_hand:
            from robotrial.twin.host import Twin

            host, note = stack.enter_context(closing(Twin())), f"{note} Simulated, on the twin."
        tiles = [_tile(own, host, scene, change) for change in changes(own)]
    for number, first in enumerate(range(0, len(tiles), MOST_TILES), start=1):
        with house_style():
            picture = side_by_side(tiles[first : first + MOST_TILES], note).picture("", "")
        yield f"factors{f'-{number}' * (len(tiles) > MOST_TILES)}.png", picture.png


def _tile(own: FactorsPlan, host: Host | None, scene: Scene, change: Change) -> Tile:
    levels = dict(change)
    hosted = dict(own.change(levels, "visual", "physical"))
    images = Begun.on(host, replace(scene, levels=hosted)).images if host else {}
    hidden = own.change(levels, "operator", "delay") if host else change
    lines = [f"Not pictured: {name} ({own.factors[name].meaning})." for name, _ in hidden]
    seen = [shown(image, camera, levels, 0) for camera, image in images.items()]
    return Tile(label(change) or "plain", seen, lines)

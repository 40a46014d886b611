"""The objects of a task's file: their names, their props and where each may start."""

import re

from robotrial.core.errors import InputError
from robotrial.core.names import fold, pick
from robotrial.documents.document import Document
from robotrial.study.tasks.definition import TaskObject
from robotrial.study.tasks.props import PROPS, TABLE_X_M, TABLE_Y_M, Kind
from robotrial.study.tasks.schema import ObjectEntry, TaskFile

_OBJECT_NAME = re.compile(r"[^\W\d_][\w -]{0,39}")
_RESERVED_NAMES = ("table", "world", "robot")


def read_objects(document: Document, file: TaskFile) -> dict[str, TaskObject]:
    objects: dict[str, TaskObject] = {}
    # Containers and cloths come first, whatever the file's order, since others are placed by them.
    entries = sorted(file.props.items(), key=lambda item: bool(item[1].inside or item[1].under))
    for name, entry in entries:
        with document.at("objects", name):
            if not _OBJECT_NAME.fullmatch(name):
                raise InputError(
                    f"{name[:80]!r} cannot name an object; use a letter, then up to 39 letters, "
                    "digits, spaces, '_' or '-'"
                )
            if fold(name) in _RESERVED_NAMES:
                raise InputError(f"{name!r} is part of every scene; give the object another name")
            if fold(name) in map(fold, objects):
                raise InputError(f"{name!r} is given twice")
            if entry.inside and entry.under:
                raise InputError(f"give {name!r} either 'inside' or 'under', not both")
        try:
            prop = pick(entry.prop or name, PROPS, "prop")
        except InputError as error:
            advice = "Other objects have no regions: list them all, as in 'objects: [cup, saucer]'"
            raise document.error(("objects", name, "prop"), f"{error}\n{advice}") from None
        with document.at("objects", name, "inside"):
            inside = _frame(prop, "inside", entry.inside, "container", objects)
        with document.at("objects", name, "under"):
            under = _frame(prop, "under", entry.under, "cloth", objects)
        x_m, y_m = _region(document, name, entry, objects.get(inside or under or ""))
        objects[name] = TaskObject(
            name=name,
            prop=prop,
            x_m=x_m,
            y_m=y_m,
            yaw_deg=entry.yaw_deg,
            inside=inside,
            under=under,
        )
    return objects


def _frame(
    prop: str, key: str, word: str | None, kind: Kind, objects: dict[str, TaskObject]
) -> str | None:
    if not word:
        return None
    if PROPS[prop].kind in ("cloth", "drawer"):
        raise InputError(
            f"a {prop} starts on the table; give it 'x_m' and 'y_m' instead of {key!r}"
        )
    on_table = [name for name, item in objects.items() if not item.frame]
    name = pick(word, on_table, "object on the table")
    if PROPS[objects[name].prop].kind != kind:
        raise InputError(f"nothing can start {key} the {name}: it is not a {kind}")
    return name


def _region(
    document: Document, name: str, entry: ObjectEntry, frame: TaskObject | None
) -> tuple[tuple[float, float], tuple[float, float]]:
    if frame:
        a, b = (size / 2 for size in PROPS[frame.prop].footprint.size_m)
        return entry.x_m or (-a, a), entry.y_m or (-b, b)
    if not (entry.x_m and entry.y_m):
        raise document.error(
            ("objects", name), f"{name!r} needs a region, as in 'x_m: [0.4, 0.6], y_m: [-0.2, 0.2]'"
        )
    for key, ends, (low, high) in (("x_m", entry.x_m, TABLE_X_M), ("y_m", entry.y_m, TABLE_Y_M)):
        if ends[0] < low or ends[1] > high:
            raise document.error(
                ("objects", name, key),
                f"{key!r} leaves the table, which runs from {low:g} to {high:g}; "
                "give metres from the robot's base",
            )
    return entry.x_m, entry.y_m

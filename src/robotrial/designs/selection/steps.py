"""The training step of each policy, as its checkpoint's folder or its name gives it."""

import re
from collections.abc import Iterable
from pathlib import Path

from robotrial.checkpoints.keys import CheckpointEntry
from robotrial.designs.selection.keys import Checkpoint
from robotrial.study.study import Study

_STEP = r"(?:checkpoint|ckpt|step|iter)s?[-_=]?"
_FOLDER = re.compile(rf"(?:(?:global_)?{_STEP})?([0-9]{{1,12}})", re.IGNORECASE)
_NAME = re.compile(rf"(.*?)(?:[-_ ]?({_STEP})|[-_ ]|^)([0-9]{{1,12}})(k?)", re.IGNORECASE)
_LEAST_BARE = 100
"""A series whose numbers are all smaller, as in `variant-2`, is not taken to count steps."""


def checkpoints(study: Study, names: Iterable[str]) -> dict[str, Checkpoint]:
    """Of those that share a series with a checkpoint of another step. No path is kept."""
    series: dict[object, dict[str, int]] = {}
    labels: dict[object, str] = {}
    counted: set[object] = set()
    for name in names:
        named = _NAME.fullmatch(name)
        key: object
        if found := _of_folder(study, name):
            key, step = found
        elif named and not named[1].lower().endswith("seed"):
            key, step = named[1], int(named[3]) * (1000 if named[4] else 1)
        else:
            continue
        if step >= _LEAST_BARE or (named and named[2]):
            counted.add(key)
        series.setdefault(key, {})[name] = step
        label = (named and named[1]) or name
        labels.setdefault(key, name if label in labels.values() else label)
    return {
        name: Checkpoint(series=labels[key], step=step)
        for key, steps in series.items()
        if key in counted and len(set(steps.values())) > 1
        for name, step in steps.items()
    }


def _of_folder(study: Study, name: str) -> tuple[Path, int] | None:
    """The folder that holds the steps' folders, and the step. LeRobot's `last` is a link to one."""
    if (entry := study.file.policies.get(name)) is None:
        return None
    if own := CheckpointEntry.of(entry).lerobot:
        path = (study.document.folder / Path(own).expanduser()).resolve()
    else:
        path = Path(entry.checkpoint or "")
    for folder in (path, path.parent):
        if match := _FOLDER.fullmatch(folder.name):
            return folder.parent, int(match[1])
    return None

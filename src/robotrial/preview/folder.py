"""The files of a preview."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.preview import contact_sheet
from robotrial.preview.lettering import plain_text
from robotrial.preview.page import as_pdf
from robotrial.preview.placement_sheet import arrangement_sheets, placement_sheets
from robotrial.preview.props_list import props_list
from robotrial.preview.scenes import TaskScenes
from robotrial.store.outputs import Output, publish
from robotrial.twin.host import Twin


def write_preview(
    groups: Sequence[TaskScenes], out: Path, output: Output, more: Iterable[tuple[str, bytes]] = ()
) -> list[Path]:
    try:
        return publish(output, out, chain(_files(groups), more))
    except OSError as error:
        raise InputError(
            f"cannot write to {out}: {error.strerror}; choose another --out"
        ) from error


def _files(groups: Sequence[TaskScenes]) -> Iterator[tuple[str, bytes]]:
    with plain_text(), closing(Twin()) as twin:
        if placed := [group for group in groups if group.definition.objects]:
            yield "props.pdf", as_pdf(props_list(placed))
        for stem, group in zip(_stems(groups), groups, strict=True):
            if not group.definition.objects:
                yield f"{stem}-placements.pdf", as_pdf(arrangement_sheets(group))
                continue
            pictures = contact_sheet.contact_sheets(group, twin) if group.like_twin else ()
            for number, png in enumerate(pictures, 1):
                suffix = f"-{number}" if len(group.scenes) > contact_sheet.PER_SHEET else ""
                yield f"{stem}-scenes{suffix}.png", png
            yield f"{stem}-placements.pdf", as_pdf(placement_sheets(group))


def _stems(groups: Sequence[TaskScenes]) -> list[str]:
    """Distinct, even on a disk that ignores letter case."""
    stems = [re.sub(r"\W+", "_", group.task.name.rpartition("/")[2])[:50] for group in groups]
    if len({stem.casefold() for stem in stems}) == len(stems):
        return stems
    return [f"{number}-{stem}" for number, stem in enumerate(stems, 1)]

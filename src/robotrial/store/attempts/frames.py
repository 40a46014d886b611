"""Reading an attempt's video back. Frame k shows row k of the trace, unless it was dropped."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image as Picture

from robotrial.core.errors import InputError
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import End
from robotrial_hosts.api import Image

_START = re.compile(r"start-(.+)\.png")


def stills(attempt: Attempt, most: int) -> list[Image]:
    """Evenly spaced from the first to the last. Each has the cameras side by side."""
    if attempt.video is None:
        return []
    wanted = set(np.linspace(0, len(frame_steps(attempt.video)) - 1, most).round().astype(int))
    with _opened(attempt.video) as container:
        return [_rgb(frame) for at, frame in enumerate(container.decode(video=0)) if at in wanted]


def frame_steps(video: Path) -> list[int]:
    with _opened(video) as container:
        return [_step(container, each) for each in container.demux(video=0) if each.size]


def sizes_of(attempt: Attempt, cameras: Sequence[str]) -> dict[str, tuple[int, int]]:
    """The height and width of each of the host's cameras, in the order of the video."""
    sizes = {}
    for camera in cameras:
        if (path := attempt.start_image(camera)) is None:
            raise InputError(f"attempt {attempt.folder.name} has no start image from {camera}")
        with Picture.open(path) as picture:
            sizes[camera] = picture.height, picture.width
    return sizes


def filmed(
    attempt: Attempt, cameras: Sequence[str], video: Path | None = None
) -> dict[str, tuple[int, int]]:
    """As `sizes_of`. A recording lists no cameras, so each start image is then looked for in the
    first frame."""
    if cameras or (video := video or attempt.video) is None:
        return sizes_of(attempt, cameras)
    names = attempt.result.sha256 if attempt.result else ()
    starts = {}
    for camera in (found[1] for name in names if (found := _START.fullmatch(name))):
        if path := attempt.start_image(camera):
            with Picture.open(path) as picture:
                starts[camera] = np.asarray(picture.convert("RGB"), np.int16)
    with _opened(video) as container:
        rest = next(map(_rgb, container.decode(video=0)), np.empty((0, 0, 3), np.uint8))

    def unlikeness(camera: str) -> float:
        high, wide, _ = starts[camera].shape
        if high > rest.shape[0] or wide > rest.shape[1]:
            raise _damaged(video)
        return float(np.abs(rest[:high, :wide] - starts[camera]).mean())

    sizes = {}
    while starts:
        camera = min(starts, key=unlikeness)
        high, wide, _ = starts.pop(camera).shape
        sizes[camera], rest = (high, wide), rest[:, wide:]
    return sizes


def views(attempt: Attempt, cameras: Sequence[str]) -> dict[str, tuple[int, int]]:
    """As `sizes_of`, or none if the video cannot be taken apart, as an imported one cannot."""
    try:
        return sizes_of(attempt, cameras)
    except (InputError, OSError):
        return {}


def frames(
    attempt: Attempt, sizes: Mapping[str, tuple[int, int]], video: Path | None = None
) -> Iterator[dict[str, Image]]:
    """Each camera's image at each row of the trace. A frame that a real rig dropped repeats the
    one before it. `video` is given if it lies elsewhere than the attempt."""
    if (video := video or attempt.video) is None:
        raise InputError(f"attempt {attempt.folder.name} has no video")
    if not sizes:
        raise InputError(f"the video of attempt {attempt.folder.name} is not divided by camera")
    rows = len(attempt.trace(["step"]).get("step", ()))
    # A kill loses the end of the video, and the count of what was dropped.
    killed = attempt.result is None or attempt.end == End.KILLED
    dropped = attempt.result.dropped_frames if attempt.result and not killed else rows
    ends = list(accumulate(width for _, width in sizes.values()))
    with _opened(video) as container:
        decoded = container.decode(video=0)
        coming, shown = next(decoded, None), None
        for step in range(rows):
            if coming is not None and _step(container, coming) <= step:
                shown, coming = _rgb(coming), next(decoded, None)
            elif coming is None and killed:
                return
            else:
                dropped -= 1
            if shown is None or dropped < 0 or shown.shape[1] - ends[-1] not in (0, 1):
                raise _damaged(video)
            placed = zip(sizes.items(), ends, strict=True)
            yield {name: shown[:high, end - wide : end] for (name, (high, wide)), end in placed}


@contextmanager
def _opened(video: Path) -> Iterator[Any]:
    try:
        with av.open(str(video.resolve()), format="mp4") as container:
            yield container
    except av.FFmpegError as error:
        raise _damaged(video) from error


def _step(container: Any, frame: Any) -> int:
    step: int = round(frame.pts * frame.time_base * container.streams.video[0].base_rate)
    return step


def _rgb(frame: Any) -> Image:
    return np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)


def _damaged(video: Path) -> InputError:
    return InputError(f"{video} is damaged; restore it from a copy")

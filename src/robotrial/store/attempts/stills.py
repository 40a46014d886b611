"""A few frames of an attempt's video."""

import av
import numpy as np

from robotrial.core.errors import InputError
from robotrial.store.attempts.attempt import Attempt
from robotrial_hosts.api import Image


def stills(attempt: Attempt, most: int) -> list[Image]:
    """Evenly spaced from the first to the last. Each has the cameras side by side."""
    if attempt.video is None:
        return []
    path = str(attempt.video.resolve())
    try:
        with av.open(path, format="mp4") as container:
            count = sum(1 for packet in container.demux(video=0) if packet.size)
        wanted = set(np.linspace(0, count - 1, most).round().astype(int))
        with av.open(path, format="mp4") as container:
            frames = (f for at, f in enumerate(container.decode(video=0)) if at in wanted)
            return [np.asarray(frame.to_ndarray(format="rgb24"), np.uint8) for frame in frames]
    except av.FFmpegError as error:
        raise InputError(f"{attempt.video} is damaged; restore it from a copy") from error

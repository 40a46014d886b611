"""A camera that only watches: a video device or a stream, read on a thread of its own."""

import threading
import time

import av
import numpy as np

from robotrial.core.errors import RigFault
from robotrial_hosts.api import Image

OPEN_S = 10.0
STALE_S = 3.0
"""Without a new frame, after which the camera counts as lost."""


class Camera:
    """Frames are read as they come, so that the latest is never one from a buffer."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._latest: tuple[Image, float] | None = None
        self._problem: str | None = None
        self._answered, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._read, name="camera", daemon=True)
        self._thread.start()

    def latest(self) -> Image:
        self._answered.wait(OPEN_S)
        if self._problem:
            raise RigFault(f"the camera cannot be read: {self._problem}")
        if self._latest is None or time.monotonic() - self._latest[1] > STALE_S:
            raise RigFault("the camera gives no new frame; check its cable or its server")
        return self._latest[0]

    def let_go(self) -> None:
        self._closed.set()

    def close(self) -> None:
        self.let_go()
        self._thread.join(STALE_S)

    def _read(self) -> None:
        device = "v4l2" if self._source.startswith("/dev/") else None
        # FFmpeg would otherwise study a stream for seconds, and then lag by as much.
        options = {"analyzeduration": "100000"}
        size: tuple[int, int] | None = None
        try:
            with av.open(
                self._source, format=device, options=options, timeout=(OPEN_S, STALE_S)
            ) as container:
                for frame in container.decode(video=0):
                    if self._closed.is_set():
                        return
                    size = size or (frame.width, frame.height)
                    image = np.asarray(frame.reformat(*size, format="rgb24").to_ndarray(), np.uint8)
                    self._latest = image, time.monotonic()
                    self._answered.set()
            self._problem = "its stream ended"
        except Exception as error:
            # Not the error's whole text, which repeats the address with any password in it.
            self._problem = getattr(error, "strerror", None) or type(error).__name__
        finally:
            self._answered.set()

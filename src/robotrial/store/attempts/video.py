"""An attempt's video: its cameras side by side, encoded on a thread as the frames arrive."""

import queue
import threading
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from robotrial_hosts.api import Image

VIDEO = "video.mp4"
_FRAMES_WAITING = 12
# Fragments play even after a kill. A clean end rewrites the header into that of an ordinary MP4.
_MP4 = {"movflags": "hybrid_fragmented+frag_keyframe+empty_moov", "flush_packets": "1"}
_H264 = {"preset": "ultrafast", "tune": "zerolatency", "crf": "23", "threads": "1"}
_BT601 = 6


class Video:
    """Frame k shows row k of the trace, at the host's own rate."""

    def __init__(self, folder: Path, rate_hz: float, real_time: bool) -> None:
        self.dropped_frames = 0
        self._path = folder / VIDEO
        self._rate = Fraction(rate_hz).limit_denominator(1000)
        self._real_time = real_time
        self._frames: queue.Queue[tuple[int, Sequence[Image]] | None] = queue.Queue(_FRAMES_WAITING)
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._work, name="video", daemon=True)
        self._thread.start()

    def add(self, step: int, images: Sequence[Image]) -> None:
        """If the encoder is behind, a real rig drops the frame and a simulator waits."""
        self._raise_error()
        try:
            self._frames.put((step, images), block=not self._real_time)
        except queue.Full:
            self.dropped_frames += 1

    def close(self) -> None:
        self._frames.put(None)
        self._thread.join()
        self._raise_error()

    def _raise_error(self) -> None:
        if self._error:
            raise OSError(f"{VIDEO}: {self._error}") from self._error

    def _work(self) -> None:
        frames = iter(self._frames.get, None)
        try:
            with av.open(str(self._path.resolve()), "w", format="mp4", options=_MP4) as container:
                stream = container.add_stream("libx264", rate=self._rate, options=_H264)
                codec = stream.codec_context
                codec.pix_fmt = "yuv420p"
                codec.gop_size = max(1, round(self._rate))
                codec.colorspace = _BT601
                canvas = None
                for step, images in frames:
                    if canvas is None:
                        canvas = _canvas(images)
                        codec.height, codec.width = canvas.shape[:2]
                    _paste(images, canvas)
                    frame = av.VideoFrame.from_numpy_buffer(canvas, format="rgb24")
                    frame = frame.reformat(format="yuv420p", interpolation="FAST_BILINEAR")
                    frame.pts = step
                    container.mux(stream.encode(frame))
                if canvas is not None:
                    container.mux(stream.encode(None))
        except Exception as error:
            self._error = error
            # Keep taking frames, or the loop would wait for ever on a full queue.
            for _ in frames:
                pass


def _canvas(images: Sequence[Image]) -> Image:
    height = max(image.shape[0] for image in images)
    width = sum(image.shape[1] for image in images)
    # H.264's 4:2:0 sampling needs even sides.
    return np.zeros((height + height % 2, width + width % 2, 3), np.uint8)


def _paste(images: Sequence[Image], canvas: Image) -> None:
    left = 0
    for image in images:
        height, width = image.shape[:2]
        canvas[:height, left : left + width] = image
        left += width

"""Copying a source's videos into an attempt, without encoding them again."""

from fractions import Fraction
from pathlib import Path

import av

from robotrial.importers.table import ImportedRollout, VideoFile
from robotrial.store.attempts.video import VIDEO

_FRAMES_ASTRAY = 1
"""A rollout stopped between a step's start and its frame is one frame short."""


def copy_videos(rollout: ImportedRollout, folder: Path) -> list[Path]:
    """The first camera that can be copied is the attempt's video. The others lie beside it."""
    copied: list[Path] = []
    for video in rollout.videos:
        target = folder / (f"video-{video.camera}.mp4" if copied else VIDEO)
        try:
            if video.path.is_file() and _copy(video, target, rollout.steps):
                copied.append(target)
        except av.FFmpegError as error:
            # A full disk is an OSError too, and must end the import. A damaged video must not.
            if isinstance(error, OSError) and error.filename != str(video.path.resolve()):
                raise
            target.unlink(missing_ok=True)
    return copied


def _copy(video: VideoFile, target: Path, steps: int | None) -> bool:
    with av.open(str(video.path.resolve()), format="mp4") as source:
        if not source.streams.video or not (stream := source.streams.video[0]).average_rate:
            return False
        speed = Fraction(1)
        if video.rate_hz:
            # Another length means another rollout, as when a retake was cut short.
            if steps is None or abs(stream.frames - steps) > _FRAMES_ASTRAY:
                return False
            speed = Fraction(video.rate_hz) / stream.average_rate
        with av.open(str(target.resolve()), "w", format="mp4") as container:
            copy = container.add_stream_from_template(stream)
            assert stream.time_base
            copy.time_base = tick_s = stream.time_base / speed
            for packet in source.demux(stream):
                if packet.dts is not None:
                    packet.stream, packet.time_base = copy, tick_s
                    container.mux(packet)
    return True

"""A host that moves nothing. It keeps the time, and may watch through a camera."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence

from robotrial.core.errors import InputError, RigFault
from robotrial.manual.camera import Camera
from robotrial.manual.script import STOP_SIGNALS, Ending
from robotrial_hosts.actions import ActionGroup, ActionMeaning
from robotrial_hosts.api import Floats, Host, Image, Observation, Offer, Scene, Start

UNGUARDED = (
    "Nothing is guarded: robotrial does not drive this robot, so it limits no motion and "
    "safety is unknown."
)


class Manual(Host):
    def __init__(
        self,
        camera: str | int | None = None,
        rate_hz: float = 30,
        stop_signal: str = "SIGINT",
        stop_s: float = 15,
        kill: bool = False,
    ) -> None:
        if not isinstance(kill, bool):
            raise InputError(f"'kill' must be true or false, not {kill!r}")
        name = "SIG" + str(stop_signal).strip().upper().removeprefix("SIG")
        if name not in STOP_SIGNALS:
            raise InputError(
                f"'stop_signal' must be one of {', '.join(STOP_SIGNALS)}; Ctrl-C sends SIGINT"
            )
        self.ending = Ending(STOP_SIGNALS[name], _within("stop_s", stop_s, 0.1, 3600), kill)
        self.startups_s: defaultdict[str, list[float]] = defaultdict(list)
        """How long each policy's script has taken to be ready, in this invocation."""
        self._rate_hz = _within("rate_hz", rate_hz, 1, 120)
        self._source = None if camera is None else _source(camera)
        self._camera: Camera | None = None
        self._due_s: float | None = None

    def offer(self) -> Offer:
        tick = ActionMeaning.of([ActionGroup("none", "other", (0,), (0,))], self._rate_hz)
        cameras = ("scene",) if self._source else ()
        return Offer(cameras, {}, (tick,), physical=True, drives=False, cautions=(UNGUARDED,))

    def reset(self, scene: Scene, meaning: ActionMeaning) -> Start:
        self._due_s = None
        return Start()

    def observe(self, cameras: Sequence[str]) -> Observation:
        return Observation(time.monotonic(), {name: self._look() for name in cameras}, {})

    def step(self, action: Floats, cameras: Sequence[str]) -> Observation:
        # On a fixed grid, so that a late step takes nothing from the limit and adds nothing to it.
        self._due_s = (self._due_s or time.monotonic()) + 1 / self._rate_hz
        time.sleep(max(self._due_s - time.monotonic(), 0))
        return self.observe(cameras)

    def close(self) -> None:
        camera, self._camera = self._camera, None
        if camera:
            camera.close()

    def _look(self) -> Image:
        assert self._source
        self._camera = self._camera or Camera(self._source)
        try:
            return self._camera.latest()
        except RigFault:
            # Not waited for: the script must be stopped first. The next look opens it again.
            self._camera.let_go()
            self._camera = None
            raise


def _within(key: str, value: object, low: float, high: float) -> float:
    number = float(value) if type(value) in (int, float) else math.nan  # type: ignore[arg-type]
    if not low <= number <= high:
        raise InputError(
            f"{key!r} must be a number from {low:g} to {high:g}, unquoted, not {value!r}"
        )
    return number


def _source(camera: str | int) -> str:
    text = str(camera).strip()
    if text.isdecimal():
        return f"/dev/video{text}"
    if not (text.startswith("/dev/") or "://" in text) or text.startswith("file:"):
        raise InputError(
            "'camera' must be a device, such as 0 or /dev/video0, or the URL of a stream, such as "
            "rtsp://HOST/PATH; leave it out if there is none"
        )
    return text

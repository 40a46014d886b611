"""What is on the screen, shared by the thread that drives the host and the server's threads.

The page holds no state that matters: it draws the board, so a reload or a second tab is harmless.
"""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from robotrial.console import phrases
from robotrial.console.web.answers import Answer, Draft, Stale
from robotrial.console.web.live import LiveView
from robotrial.core.errors import InputError
from robotrial.running.operator import Progress, Quit
from robotrial.store import files

T = TypeVar("T")
_NOTICES_SHOWN = 3
_PAGE_GONE_S = 2.0
_STALE = "That question is no longer open, so nothing was done."


def _fresh_id() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True)
class Screen:
    kind: str
    view: Mapping[str, object] = field(default_factory=dict)
    """All that the page learns of it."""
    file: Path | None = None
    """Its ghost or its video. The page gets the bytes, never the path."""
    draft: Path | None = None
    """Where its form is kept while it is half filled."""
    saved: Mapping[str, str] | None = None
    """The last verdict, if that may still be changed."""


@dataclass
class Prompt(Generic[T]):
    read: Callable[[Answer], T]
    """Turns an answer into the prompt's result, or raises to leave the prompt open."""
    then: Screen
    """Shown from the instant that it is answered."""
    answered: threading.Event = field(default_factory=threading.Event)
    results: list[T] = field(default_factory=list)
    change_asked: bool = False

    def result(self) -> T:
        self.answered.wait()
        if not self.results:
            raise Quit("the operator ended the session")
        return self.results[0]


WAITING = Screen("waiting")


class Board:
    def __init__(self, title: str) -> None:
        self.live = LiveView()
        self.progress: Progress | None = None
        self.light_warning: str | None = None
        self.step = 0
        self.stop_asked = False
        self.retake_asked = False
        self.motion: Literal["asked", "seen"] | None = None
        """Of the question whether the robot has begun to move."""
        self.report: Path | None = None
        """Its page, while it may be shown."""
        self.report_opened = False
        self._title = title
        self._draft: Draft | None = None
        self._lock = threading.Lock()
        self._id = _fresh_id()
        self._screen = WAITING
        self._prompt: Prompt[Any] | None = None
        self._notices: deque[str] = deque(maxlen=_NOTICES_SHOWN)
        self._seen_at = -float("inf")
        self._end_seen = threading.Event()

    @contextmanager
    def asking(
        self, screen: Screen, read: Callable[[Answer], T], then: Screen = WAITING
    ) -> Iterator[Prompt[T]]:
        prompt = Prompt(read, then)
        with self._lock:
            self._show(screen, prompt)
        try:
            yield prompt
        except BaseException:
            with self._lock:
                self._show(WAITING)
            raise

    def answer(self, answer: Answer) -> None:
        with self._lock:
            prompt = self._prompt
            if prompt is None or answer.prompt != self._id:
                raise Stale(_STALE)
            if answer.act == "change" and self._screen.saved:
                prompt.change_asked = True
            elif answer.act != "quit":
                prompt.results.append(prompt.read(answer))
            self._show(prompt.then if prompt.results else WAITING)
            if self._screen.kind == "rollout":
                self.step, self.stop_asked, self.retake_asked = 0, False, False
                self.motion = None
                self._notices.clear()
            prompt.answered.set()

    def keep(self, screen_id: str, draft: Draft) -> None:
        with self._lock:
            path = self._screen.draft
            if path is None or screen_id != self._id:
                raise Stale(_STALE)
            with files.writing(path.parent.parent):
                path.parent.mkdir(exist_ok=True)
            files.write_atomically(path, draft.model_dump_json(exclude_unset=True).encode())
            self._draft = draft

    def unseen_s(self) -> float:
        """Since any page last asked what is on the board."""
        return time.monotonic() - self._seen_at

    def stop(self, retake: bool) -> None:
        """Needs no prompt's id: a stop from any tab, however stale, is obeyed."""
        with self._lock:
            if self._screen.kind == "rollout":
                self.retake_asked |= retake
                self.stop_asked = True
            elif self._screen.kind == "place":
                # A start may be on its way, overtaken by this stop. A new id makes it stale.
                self._id = _fresh_id()

    def see_motion(self, screen_id: str) -> None:
        with self._lock:
            if screen_id == self._id and self.motion:
                self.motion = "seen"

    def take_motion(self) -> bool:
        with self._lock:
            seen = self.motion == "seen"
            self.motion = None if seen else "asked"
            return seen

    def notify(self, message: str) -> None:
        with self._lock:
            self._notices.append(f"{time.strftime('%H:%M')}  {message}")

    def file(self, screen_id: str) -> Path | None:
        with self._lock:
            return self._screen.file if screen_id == self._id else None

    def state(self) -> dict[str, object]:
        with self._lock:
            self._seen_at = time.monotonic()
            if self._screen.kind == "over" and self._prompt is None:
                self._end_seen.set()
            progress = self.progress
            scored = progress.done - progress.unscored if progress else 0
            return {
                "title": self._title,
                "id": self._id,
                "kind": self._screen.kind,
                "view": self._screen.view,
                "saved": self._screen.saved,
                "keeps_draft": self._screen.draft is not None,
                "draft": self._draft and self._draft.model_dump(exclude_unset=True),
                "quiet_s": phrases.QUIET_S,
                "progress": progress and phrases.progress_line(progress),
                "share_done": scored / max(progress.total, 1) if progress else 0,
                "notices": list(self._notices),
                "light_warning": self.light_warning,
                "step": self.step,
                "stop_asked": self.stop_asked,
                "motion_asked": self.motion == "asked" and not self.step,
            }

    def end(self, last: Screen) -> None:
        """Says that the invocation is over, and gives an open page time to learn it."""
        with self._lock:
            self._show(last)
            self.progress = self.report = None
        if self.unseen_s() < _PAGE_GONE_S:
            self._end_seen.wait(_PAGE_GONE_S)

    def _show(self, screen: Screen, prompt: Prompt[Any] | None = None) -> None:
        self._id, self._screen, self._prompt = _fresh_id(), screen, prompt
        self._draft = None
        if screen.draft:
            with suppress(InputError):  # There is none, or it is damaged.
                self._draft = files.read(screen.draft, Draft)

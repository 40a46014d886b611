"""Cuts one environment's steps into episodes. Nothing that fails here reaches the script."""

from __future__ import annotations

import os
import sys
import weakref
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Iterator

import numpy as np

from robotrial_hosts.api import Floats, Start
from robotrial_hosts.errors import InputError
from robotrial_hosts.record import SETTLE, link, raising, warm_up

if TYPE_CHECKING:
    from robotrial_hosts.record.episode import Episode

_MOST_SETTLING = int(os.environ.get(SETTLE, "0"))
_BLOW_UPS = ("FatalError", "LinAlgError")


class Watch:
    """After each reset or rewind: settling steps, then an episode, then steps that are ignored.

    A start that the script settled, or at which it met an exception, is an episode even if no
    action follows: that is how a policy which fails at its first query looks from here.
    """

    _episode: Episode | None
    _unplayed: link.Draft | None
    """The opening of such an episode, until an action comes."""
    _start: Start | None
    """The scene as the script set it, before any settling."""
    _last: tuple[int, float, Floats] | None
    """The simulation's id, clock and positions after the last step."""
    _settled: int
    _handling: int
    """The id of the exception, if any, that was already being handled as the episode began."""
    _over: bool
    _succeeded: bool

    def __init__(self) -> None:
        self._refused = False
        self._place: object = None
        self._clear()

    def await_action(self, env: Any) -> None:
        """After a reset."""
        alive, self._place = weakref.ref(env), raising.place()

        def raised() -> None:
            if alive() is not None and not (self._refused or self._over):
                with self._contained():
                    _check_supported(alive())
                    if self._unplayed is None:
                        self._draft(alive())

        raising.listen(raised)

    def before(self, env: Any, action: Any) -> None:
        if self._refused:
            return
        with self._contained():
            _check_supported(env)
            self._notice_changes(env)
            if self._over:
                if self._succeeded:
                    self._succeeded = False
                    link.tell("count", "went_on")
                return
            # robosuite is about to refuse this step, and the script may well catch that.
            if env.done:
                return
            # A copy, since the script may fill the same array with its next action.
            self._action = _as_floats(action)
            if self._episode is None:
                self._settle_or_begin(env)

    def after(self, env: Any) -> None:
        if self._refused:
            return
        with self._contained():
            self._remember(env)
            if self._episode is not None:
                ending = self._episode.step(env, self._action)
                if ending:
                    self._succeeded = ending == link.SUCCEEDED
                    self._end(ending)

    def cut(self, env: Any, error: BaseException) -> None:
        """The step raised. If the script steps on regardless, that is no new episode."""
        with suppress(Exception):
            self._remember(env)
        if type(error).__name__ in _BLOW_UPS:
            self._end(link.DIVERGED, type(error).__name__)
        else:
            self._end_on(error)

    def leave(self) -> None:
        """The environment is being closed, perhaps by a `finally` on the way out of a crash."""
        error = sys.exc_info()[1]
        if isinstance(error, (Exception, KeyboardInterrupt)) and id(error) != self._handling:
            self._end_on(error)
        self.restart(link.LEFT)

    def restart(self, ending: str) -> None:
        if self._settled and not (self._over or self._episode or self._unplayed):
            link.tell("count", "only_settled")
        self._end(ending)
        self._clear()

    def disown(self) -> None:
        if self._episode is not None:
            self._episode.disown()
            self._episode, self._over = None, True
        self._unplayed = None

    def _clear(self) -> None:
        self._episode = self._unplayed = self._start = self._last = None
        self._settled = self._handling = 0
        self._over = self._succeeded = False

    def _end(self, ending: str, detail: str = "") -> None:
        episode, self._episode, self._over = self._episode, None, True
        unplayed, self._unplayed = self._unplayed, None
        with suppress(Exception):
            if episode is not None:
                episode.end(ending, detail)
            elif unplayed is not None and warm_up.possible and raising.quiet():
                warm_up.defer(self._place, partial(unplayed.deliver, ending, detail))
            elif unplayed is not None:
                warm_up.decide(self._place)
                unplayed.deliver(ending, detail)

    def _end_on(self, error: BaseException) -> None:
        """Only the error's class is passed on, since its text may hold a secret."""
        ending = link.INTERRUPTED if isinstance(error, KeyboardInterrupt) else link.BROKEN
        self._end(ending, type(error).__name__)

    def _remember(self, env: Any) -> None:
        self._last = id(env.sim), env.sim.data.time, env.sim.data.qpos.copy()

    def _notice_changes(self, env: Any) -> None:
        """Whatever the script did to the simulation since the last step."""
        if self._last is None:
            return
        sim, time_s, qpos = self._last
        timestep_s = env.sim.model.opt.timestep
        if self._episode is not None:
            time_s += self._episode.unread_substeps * timestep_s
        if sim != id(env.sim) or not abs(env.sim.data.time - time_s) < timestep_s / 2:
            self.restart(link.FINISHED)
        elif not self._over and not np.array_equal(qpos, env.sim.data.qpos):
            if self._episode is None:
                self._clear()
            elif not self._episode.unread_substeps:
                self._episode.count("moved")

    def _settle_or_begin(self, env: Any) -> None:
        # These import MuJoCo, which a robosuite older than 1.4 may come without.
        from robotrial_hosts.record.episode import Episode
        from robotrial_hosts.record.scene import is_still
        from robotrial_hosts.robosuite.start import start_of

        if self._start is None:
            self._start, self._first, self._unplayed = start_of(env), self._action, None
        repeated = np.array_equal(self._action, self._first)
        if self._settled < _MOST_SETTLING and repeated and is_still(env, self._action):
            # A wrapper that settles in its own reset does so for resets that nobody plays, too.
            if not (self._unplayed or raising.within_a_reset()):
                if not warm_up.possible:
                    raising.stop()
                self._draft(env)
            self._settled += 1
        else:
            raising.stop()
            warm_up.decide(self._place)
            self._handling, self._unplayed = id(sys.exc_info()[1]), None
            self._episode = Episode(env, self._start, self._settled, link.Link())

    def _draft(self, env: Any) -> None:
        from robotrial_hosts.record.episode import Episode
        from robotrial_hosts.robosuite.start import start_of

        draft = link.Draft()
        Episode(env, self._start or start_of(env), self._settled, draft).disown()
        self._handling, self._unplayed = id(sys.exc_info()[1]), draft

    @contextmanager
    def _contained(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._refused = True
            link.tell("refuse", str(error))
        except Exception as error:
            if self._episode is None:
                link.tell("count", "missed")
            link.tell("warn", f"an episode could not be recorded: {error!r}")
            self._last = None
            self._end(link.BROKEN, f"recording failed with {type(error).__name__}")


def _check_supported(env: Any) -> None:
    version = str(getattr(sys.modules["robosuite"], "__version__", "of an unknown version"))
    if not version.startswith(("1.4.", "1.5.")):
        raise InputError(
            f"{sys.executable} has robosuite {version}, and the probe needs 1.4 or 1.5"
        )
    # Every arena of LIBERO-Plus has this angle of its camera.
    if hasattr(env, "horizon_view"):
        raise InputError(
            "this script runs LIBERO-Plus, which cannot be recorded: its tasks that differ in "
            "camera, arm or noise would be counted as one. Have the script write a row for each "
            "episode, with its task's name, and give that table to `robotrial import`"
        )


def _as_floats(action: Any) -> Floats:
    return np.array(action.tolist() if hasattr(action, "tolist") else action, dtype=float)

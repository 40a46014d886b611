"""Wraps `step`, `reset` and `close` of robosuite's base class, which LIBERO's environments share.

No reference to an environment is kept, so each is freed when it would have been.
"""

from __future__ import annotations

import atexit
import functools
import os
import sys
import weakref
from typing import Any

from robotrial_hosts.record import link, warm_up
from robotrial_hosts.record.watch import Watch

_watches: dict[int, Watch] = {}
"""By the id of the environment."""


def install(base: Any) -> None:
    kind = base.MujocoEnv
    step, reset, close = kind.step, kind.reset, kind.close

    @functools.wraps(step)
    def watched_step(self: Any, action: Any) -> Any:
        watch = _watch_of(self)
        try:
            watch.before(self, action)
            result = step(self, action)
            watch.after(self)
        except BaseException as error:
            watch.cut(self, error)
            raise
        return result

    @functools.wraps(reset)
    def watched_reset(self: Any, *args: Any, **kwargs: Any) -> Any:
        watch = _watch_of(self)
        watch.restart(link.FINISHED)
        result = reset(self, *args, **kwargs)
        watch.await_action(self)
        return result

    @functools.wraps(close)
    def watched_close(self: Any, *args: Any, **kwargs: Any) -> Any:
        if id(self) in _watches:
            _watches[id(self)].leave()
        return close(self, *args, **kwargs)

    kind.step, kind.reset, kind.close = watched_step, watched_reset, watched_close
    os.register_at_fork(after_in_child=_disown)


def _watch_of(env: Any) -> Watch:
    if id(env) not in _watches:
        _watches[id(env)] = Watch()
        weakref.finalize(env, _forget, id(env)).atexit = False
    _prepare_for_exit(os.getpid())
    return _watches[id(env)]


def _forget(key: int) -> None:
    if key in _watches:
        _watches.pop(key).restart(link.LEFT)


@functools.lru_cache(maxsize=None)
def _prepare_for_exit(process: int) -> None:
    atexit.register(_exit)
    # A forked worker of multiprocessing ends without running atexit's functions.
    if "multiprocessing.util" in sys.modules:
        sys.modules["multiprocessing.util"].Finalize(None, _exit, exitpriority=0)


def _exit() -> None:
    error = sys.exc_info()[1] or getattr(sys, "last_value", None)
    crashed = error is not None and not (isinstance(error, SystemExit) and not error.code)
    for watch in list(_watches.values()):
        watch.restart(link.CRASHED if crashed else link.LEFT)
    warm_up.decide()


def _disown() -> None:
    """A fork inherits the episodes under way, which remain its parent's."""
    for watch in _watches.values():
        watch.disown()
    warm_up.disown()

"""Whether an episode without success was played out, and so is a failure, or was cut short.

A script never says. A reset shows that it was done with the episode; a closed environment or an
ended process may be either, and is judged by what the script did before and does next.
"""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from robotrial.recording.recorded_run import OpenAttempt
from robotrial.store.records import VOIDS, End
from robotrial_hosts.api import Judgement
from robotrial_hosts.record import link

VANISHED = "vanished"
"""The connection closed without a word, as when a process is killed."""
_NO_ACTION = "the script gave this start up before the policy's first action"
_CERTAIN = {
    link.SUCCEEDED: End.SUCCESS,
    link.FINISHED: End.STEP_LIMIT,
    link.DIVERGED: End.NUMERICAL,
    link.BROKEN: End.RIG_FAULT,
    link.INTERRUPTED: End.INTERRUPTED,
}


@dataclass(eq=False)
class Episode:
    """An episode, as far as it has come. Times are on our monotonic clock."""

    attempt: OpenAttempt
    process: int
    daemon: bool
    judgement: Judgement | None = None
    began_s: float = field(default_factory=time.monotonic)
    stepped_s: float = field(default_factory=time.monotonic)
    ended_s: float = 0.0
    ending: str = VANISHED
    detail: str = ""

    @property
    def steps(self) -> int:
        return self.attempt.recorder.steps

    @property
    def suite(self) -> str:
        return self.attempt.task.suite


class Endings:
    def __init__(self) -> None:
        self.ends: Counter[End] = Counter()
        self.failed_after: dict[str, Counter[int]] = defaultdict(Counter)
        """For each suite, how many failures took each number of steps."""
        self._in_doubt: list[Episode] = []
        self._latest_began_s = 0.0
        self._moved_on_s: dict[int, float] = {}
        """For each process, when the last episode that it played out began."""

    def began(self, episode: Episode) -> None:
        self._latest_began_s = episode.began_s
        self._review()

    def ended(self, episode: Episode) -> None:
        episode.ended_s = time.monotonic()
        if episode.judgement and episode.judgement.success:
            self._conclude(episode, End.SUCCESS)
        elif episode.ending in _CERTAIN:
            self._conclude(episode, _CERTAIN[episode.ending])
        else:
            self._in_doubt.append(episode)
        self._review()

    def close(self, script: int, status: int, interrupted: bool) -> None:
        """The script, whose process id is given, has ended."""
        if status == 0 and not interrupted:
            for episode in [each for each in self._in_doubt if self._ended_with(script, each)]:
                self._accept(episode)
        self._review()
        for episode in self._in_doubt:
            self._conclude(episode, End.INTERRUPTED if interrupted else End.KILLED)
        self._in_doubt.clear()

    def _ended_with(self, script: int, episode: Episode) -> bool:
        """Whether it ended as the last episodes of a sound script do."""
        if episode.ending != VANISHED:
            return episode.ending == link.LEFT
        # Scripts leave through os._exit, and Python kills a vector environment's workers at exit.
        unwarned = episode.process == script or episode.daemon
        return unwarned and self._latest_began_s < episode.ended_s

    def _accept(self, episode: Episode) -> None:
        self._in_doubt.remove(episode)
        self._conclude(episode, End.STEP_LIMIT)

    def _review(self) -> None:
        for episode in [each for each in self._in_doubt if self._played_out(each)]:
            self._accept(episode)

    def _played_out(self, episode: Episode) -> bool:
        return (
            episode.steps == max(self.failed_after[episode.suite], default=None)
            or (episode.ending == link.LEFT and self._latest_began_s > episode.ended_s)
            or self._moved_on_s.get(episode.process, 0.0) > episode.stepped_s
        )

    def _conclude(self, episode: Episode, end: End) -> None:
        if end == End.STEP_LIMIT and not episode.steps:
            end, episode.detail = End.POLICY_FAULT, _NO_ACTION
        duration_s = episode.stepped_s - episode.began_s
        episode.attempt.conclude(end, episode.detail, episode.judgement, duration_s)
        self.ends[end] += 1
        if end == End.STEP_LIMIT:
            self.failed_after[episode.suite][episode.steps] += 1
        # An episode with no action is told only once it is over, and so out of its turn.
        if end not in VOIDS and episode.steps:
            before_s = self._moved_on_s.get(episode.process, 0.0)
            self._moved_on_s[episode.process] = max(before_s, episode.began_s)

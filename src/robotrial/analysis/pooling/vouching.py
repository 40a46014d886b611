"""What whoever pools runs says of them, where their records cannot tell. It is never stored."""

from dataclasses import dataclass

from robotrial.store.run import Run

ON_THEIR_WORD = "It is pooled all the same, on the word of whoever made this report."


@dataclass(frozen=True)
class Vouched:
    same: tuple[str, ...] = ()
    """The policies that are one model in all the runs, and `host` if that is one."""
    distinct: bool = False
    """Whether imported results that look like another run's are other rollouts."""
    copies: bool = False
    """Whether they are the same rollouts."""

    def of(self, run: Run) -> Run:
        return _VouchedRun(run.folder, run.manifest, run.attempts, run.events, self)


@dataclass(frozen=True)
class _VouchedRun(Run):
    vouched: Vouched = Vouched()


def vouched(run: Run) -> Vouched:
    return run.vouched if isinstance(run, _VouchedRun) else Vouched()

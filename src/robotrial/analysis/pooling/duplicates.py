"""Which rollouts two runs both hold. One counts once only if it is provably the same rollout."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from robotrial.core.errors import InputError
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.run import ATTEMPT_NAME, Run
from robotrial.study.privacy.withheld import WITHHELD

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ](?!00:00(?!:(?!00)))\d\d:\d\d")
"""A date with a time of day."""
_MOST_CORRECTED = 0.1
_TELLING = 3
"""Sheets that agree in this many successes, and as many failures, seldom do so by chance."""
_OVERWHELMING = 10
"""With this many they all but never do, whatever their other columns say."""


def refuse_forks(runs: Sequence[Run]) -> None:
    """The copy of a run that got furthest can stand for the rest only if it holds all theirs."""
    fullest: dict[str, tuple[int, set[Hashable]]] = {}
    ids = Counter(run.manifest.id for run in runs)
    copies = ((n, run) for n, run in enumerate(runs, start=1) if ids[run.manifest.id] > 1)
    written = [(set(_records(run)), number, run.manifest.id) for number, run in copies]
    for names, number, original in sorted(written, key=lambda each: -len(each[0])):
        other, held = fullest.setdefault(original, (number, names))
        if not names <= held:
            raise InputError(
                f"runs {min(number, other)} and {max(number, other)} are copies of one run that "
                "went on separately, so each has attempts or verdicts of its own, and to pool "
                "them would be to choose among those. Report on each by itself"
            )


def _records(run: Run) -> Iterator[Hashable]:
    for attempt in run.attempts:
        yield attempt.folder.name
        yield from ((attempt.folder.name, each.at) for each in attempt.verdicts)
        yield from ((attempt.folder.name, each.at) for each in attempt.rulings)


def is_replay(run: Run, pairs: Sequence[tuple[Attempt, Attempt]]) -> bool:
    """Whether a simulator played all of a policy's trials again, action for action.

    All or none: if only the rollouts that came out alike counted once, the rest would weigh more.
    """
    return not run.manifest.host.physical and all(_played_alike(*pair) for pair in pairs)


def _played_alike(one: Attempt, other: Attempt) -> bool:
    if (one.opening.scene_hash, one.marks) != (other.opening.scene_hash, other.marks):
        return False
    ours, theirs = (each.trace(["sent_action"]).get("sent_action") for each in (one, other))
    return ours is not None and theirs is not None and np.array_equal(ours, theirs, equal_nan=True)


@dataclass(frozen=True, slots=True)
class _Line:
    """An imported rollout."""

    trial: str
    start: tuple[object, ...]
    """Its task, scene, seed, condition and instruction."""
    result: tuple[object, ...]
    cells: Mapping[str, str]
    """Its other columns."""
    proofs: tuple[Hashable, ...]
    """What no other rollout would have too."""


@dataclass(frozen=True)
class Overlap:
    """Of a later import with an earlier one, by the later's trials."""

    same: set[str]
    doubtful: set[str]
    corrected: bool
    """Whether some rows that line up with the doubtful ones have other results."""


@dataclass(frozen=True)
class _Likeness:
    lines: Sequence[_Line] = ()
    corrected: bool = False


def imported_again(earlier: Run, later: Run, policies: Sequence[str]) -> Overlap:
    same: set[str] = set()
    doubts, bare = [], []
    for policy in policies:
        ours, theirs = (list(_lines(run, policy)) for run in (earlier, later))
        known, proved = _by_proof(ours), _by_proof(theirs)
        both = known.keys() & proved.keys()
        copied, copies = ({each[proof] for proof in both} for each in (known, proved))
        same |= copies
        ours = [line for line in ours if line.trial not in copied]
        theirs = [line for line in theirs if line.trial not in copies]
        tasks = {line.start[0] for line in ours} & {line.start[0] for line in theirs}
        ours, theirs = ([e for e in lines if e.start[0] in tasks] for lines in (ours, theirs))
        if tasks:
            doubts.append(_alike(ours, theirs))
            # An export writes dates as they are shown, so a copy's other columns may differ.
            bare.append(_alike(ours, [replace(line, cells={}) for line in theirs]))
    # Of several policies, one may agree by chance. Or its rows were pasted in, as a baseline.
    if sum(_rarer(each.lines) for each in bare) >= _OVERWHELMING:
        doubts = bare
    elif not all(each.lines for each in doubts):
        doubts = [each for each in doubts if _rarer(each.lines) >= _TELLING]
    doubtful = {line.trial for each in doubts for line in each.lines}
    return Overlap(same, doubtful, any(each.corrected for each in doubts))


def _lines(run: Run, policy: str) -> Iterator[_Line]:
    labels = {(scene.task, scene.index): scene.label for scene in run.plan.scenes}
    for outcome in run.outcomes():
        trial, attempt, marks = outcome.trial, outcome.counted, outcome.marks
        if trial.policy != policy or not (attempt and attempt.result and marks):
            continue
        label = (labels.get((trial.task, trial.scene)) or "").casefold()
        start = trial.task, label, trial.seed, trial.condition, trial.instruction
        began, took_s = attempt.opening.started_at, attempt.result.duration_s
        cells = {k.casefold(): str(v) for k, v in attempt.opening.extra.items() if v != WITHHELD}
        cells |= {"started at": began.isoformat()} if began else {}
        proofs: list[Hashable] = [v for k, v in attempt.result.sha256.items() if k.endswith(".mp4")]
        # A report's own trials.csv names the attempt, by a code that is random.
        proofs += [
            (trial.id, code)
            for code in (attempt.folder.name, cells.get("attempt"))
            if code and ATTEMPT_NAME.fullmatch(code)
        ]
        proofs += [(start, marks.success, cell) for cell in cells.values() if _MOMENT.match(cell)]
        if took_s and round(took_s, 3) != took_s and round(took_s * 600, 6) % 1:
            proofs.append((start, marks.success, took_s))  # By a clock, and no count of steps.
        result = marks.success, marks.goal_recall, marks.progression, attempt.result.steps, took_s
        yield _Line(trial.id, start, result, cells, tuple(proofs))


def _by_proof(lines: Sequence[_Line]) -> dict[Hashable, str]:
    counts = Counter(proof for line in lines for proof in line.proofs)
    return {proof: line.trial for line in lines for proof in line.proofs if counts[proof] == 1}


def _alike(ours: Sequence[_Line], theirs: Sequence[_Line]) -> _Likeness:
    """The lines of `theirs` that agree, if one sheet could be the other sorted, continued or
    corrected."""
    short, long = sorted((ours, theirs), key=len)
    # A column that was added since makes no difference.
    titles = sorted(
        set.intersection(*({t for e in each for t in e.cells} for each in (short, long)))
    )
    scores = [
        at
        for at in range(len(short[0].result))
        if all(any(line.result[at] is not None for line in each) for each in (short, long))
    ]

    def row(line: _Line) -> tuple[Hashable, Hashable]:
        where = line.start, *map(line.cells.get, titles)
        return where, tuple(line.result[at] for at in scores)

    def lined_up(lines: Sequence[_Line]) -> dict[Hashable, tuple[Hashable, _Line]]:
        seen: Counter[Hashable] = Counter()
        found: dict[Hashable, tuple[Hashable, _Line]] = {}
        for line in lines:
            where, result = row(line)
            seen[where] += 1
            found[where, seen[where]] = result, line
        return found

    if Counter(map(row, short)) == Counter(map(row, long)):
        return _Likeness(theirs)
    first, second = lined_up(ours), lined_up(theirs)
    shared = [place for place in first if place in second]
    agreeing = [second[place][1] for place in shared if first[place][0] == second[place][0]]
    close = len(agreeing) >= (1 - _MOST_CORRECTED) * len(shared) and _rarer(agreeing) >= _TELLING
    if close or len(agreeing) == len(short):
        return _Likeness(agreeing, corrected=len(agreeing) < len(shared))
    return _Likeness()


def _rarer(lines: Sequence[_Line]) -> int:
    """How many have another result than the commonest."""
    return len(lines) - max(Counter(line.result for line in lines).values(), default=0)

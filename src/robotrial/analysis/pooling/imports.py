"""Which rollouts two imports both hold. One counts once only if it is provably the same rollout."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from robotrial.analysis.pooling.vouching import vouched
from robotrial.core.errors import InputError
from robotrial.statistics.copies import could_be_corrected, lined_up
from robotrial.store.run import ATTEMPT_NAME, Run
from robotrial.study.privacy.withheld import WITHHELD

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ](?!00:00(?!:(?!00)))\d\d:\d\d")
"""A date with a time of day."""
_TELLING = 3
"""Sheets that agree in this many successes, and as many failures, seldom do so by chance."""
_OVERWHELMING = 10
"""With this many they all but never do, whatever their other columns say."""


class Imports:
    """The imported runs of a pool, so far."""

    def __init__(self) -> None:
        self._earlier: dict[int, tuple[Run, dict[str, str]]] = {}

    def copies(self, number: int, run: Run, names: dict[str, str], notes: list[str]) -> set[str]:
        """The trials of an import that an earlier one holds too."""
        copies: set[str] = set()
        for other, (earlier, its_names) in self._earlier.items():
            shared = [name for name in names if its_names.get(name) == names[name]]
            found, word = _overlap(earlier, run, shared), vouched(run)
            same, doubtful = found.same, len(found.doubtful)
            if doubtful and not (word.distinct or (word.copies and not found.corrected)):
                if_same = "report on the corrected one alone" if found.corrected else "add --copies"
                raise InputError(
                    f"{doubtful:,} results of run {number} ({run.plan.name}) match those of run "
                    f"{other} ({earlier.plan.name}), and nothing shows whether they are the same "
                    f"rollouts. If they are, as in a sheet that has grown, {if_same}. If they are "
                    "not, add --distinct, or import both again with a column that tells them "
                    "apart, such as date"
                )
            if doubtful:
                notes.append(
                    f"{doubtful:,} of its results match those of run {other}. They count "
                    f"{'once' if word.copies else 'as other rollouts'}, on the word of whoever "
                    "made this report."
                )
                copies |= found.doubtful if word.copies else set()
            if same - copies:
                notes.append(
                    f"{len(same - copies):,} of its rollouts are those of run {other}, by their "
                    "times, videos or codes, and count once."
                )
            copies |= same
        self._earlier[number] = run, names
        return copies


@dataclass(frozen=True, slots=True)
class _Imported:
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
class _Overlap:
    """Of a later import with an earlier one, by the later's trials."""

    same: set[str]
    doubtful: set[str]
    corrected: bool
    """Whether some rows that line up with the doubtful ones have other results."""


@dataclass(frozen=True)
class _Likeness:
    rollouts: Sequence[_Imported] = ()
    corrected: bool = False


def _overlap(earlier: Run, later: Run, policies: Sequence[str]) -> _Overlap:
    same: set[str] = set()
    doubts, bare = [], []
    for policy in policies:
        ours, theirs = (list(_rollouts(run, policy)) for run in (earlier, later))
        known, proved = _by_proof(ours), _by_proof(theirs)
        both = known.keys() & proved.keys()
        copied, copies = ({each[proof] for proof in both} for each in (known, proved))
        same |= copies
        ours = [one for one in ours if one.trial not in copied]
        theirs = [one for one in theirs if one.trial not in copies]
        tasks = {one.start[0] for one in ours} & {one.start[0] for one in theirs}
        ours, theirs = ([e for e in rollouts if e.start[0] in tasks] for rollouts in (ours, theirs))
        if tasks:
            doubts.append(_alike(ours, theirs))
            # An export writes dates as they are shown, so a copy's other columns may differ.
            bare.append(_alike(ours, [replace(one, cells={}) for one in theirs]))
    # Of several policies, one may agree by chance. Or its rows were pasted in, as a baseline.
    if sum(_rarer(each.rollouts) for each in bare) >= _OVERWHELMING:
        doubts = bare
    elif not all(each.rollouts for each in doubts):
        doubts = [each for each in doubts if _rarer(each.rollouts) >= _TELLING]
    doubtful = {one.trial for each in doubts for one in each.rollouts}
    return _Overlap(same, doubtful, any(each.corrected for each in doubts))


def _rollouts(run: Run, policy: str) -> Iterator[_Imported]:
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
        yield _Imported(trial.id, start, result, cells, tuple(proofs))


def _by_proof(rollouts: Sequence[_Imported]) -> dict[Hashable, str]:
    counts = Counter(proof for one in rollouts for proof in one.proofs)
    return {proof: one.trial for one in rollouts for proof in one.proofs if counts[proof] == 1}


def _alike(ours: Sequence[_Imported], theirs: Sequence[_Imported]) -> _Likeness:
    """The rollouts of `theirs` that agree, if one sheet could be the other sorted, continued or
    corrected."""
    short, long = sorted((ours, theirs), key=len)
    # A column that was added since makes no difference.
    titles = sorted(
        set.intersection(*({t for e in each for t in e.cells} for each in (short, long)))
    )
    scores = [
        at
        for at in range(len(short[0].result))
        if all(any(one.result[at] is not None for one in each) for each in (short, long))
    ]

    def place(one: _Imported) -> Hashable:
        return one.start, *map(one.cells.get, titles)

    def row(one: _Imported) -> tuple[Hashable, Hashable]:
        return place(one), tuple(one.result[at] for at in scores)

    if Counter(map(row, short)) == Counter(map(row, long)):
        return _Likeness(theirs)
    shared = lined_up(ours, theirs, place)
    agreeing = [b for a, b in shared if row(a) == row(b)]
    close = could_be_corrected(len(agreeing), len(shared)) and _rarer(agreeing) >= _TELLING
    if close or len(agreeing) == len(short):
        return _Likeness(agreeing, corrected=len(agreeing) < len(shared))
    return _Likeness()


def _rarer(rollouts: Sequence[_Imported]) -> int:
    """How many have another result than the commonest."""
    return len(rollouts) - max(Counter(one.result for one in rollouts).values(), default=0)

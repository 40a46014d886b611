"""The wording ablation: each labelled wording and each category, paired with the plain wording."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from robotrial.analysis.cells import Cell, cell
from robotrial.analysis.inference import SUCCESS, Claim
from robotrial.analysis.measures import Detail
from robotrial.analysis.part import AnalysisPart
from robotrial.analysis.pool import Pool, Row, grouped
from robotrial.analysis.trials import Trials
from robotrial.study.tasks.task import Task, Wording


@dataclass(frozen=True)
class Effect:
    cell: Cell
    claim: Claim | None
    """Against the plain wording, which itself has none."""


Effects = dict[str, dict[str, Effect]]
"""By wording or category, the plain wording first, and then by policy."""


@dataclass(frozen=True)
class Ablation:
    """Holm's correction is over one policy's wordings, and apart from that its categories."""

    task: Task
    one_scene: bool
    """If so the repeat is the unit, and the result holds for that scene only."""
    by_wording: Effects
    by_category: Effects

    @property
    def plain(self) -> Wording:
        return self.task.wordings[0]


class WordingAnalysis(AnalysisPart):
    def arranged(self, pool: Pool) -> Pool:
        return replace(pool, crossed=pool.crossed | {task.name for task in _labelled(pool)})


def _labelled(pool: Pool) -> list[Task]:
    return [
        task for task in pool.tasks.values() if len(task.wordings) > 1 and task.wordings[0].label
    ]


def ablations(trials: Trials) -> tuple[Ablation, ...]:
    pool = trials.pool
    return tuple(
        _ablation(task, pool.by_task[task.name], trials)
        for task in _labelled(pool)
        if task.name in pool.by_task
    )


def _ablation(task: Task, rows: Mapping[str, list[Row]], trials: Trials) -> Ablation:
    scenes = {row.unit for part in rows.values() for row in part}
    one_scene = len(scenes) == 1 and None not in scenes and trials.pool.unit == "scene"
    if one_scene:
        trials = trials.under(replace(trials.inference, orders=None))
        rows = {name: list(map(_by_repeat, part)) for name, part in rows.items()}
    plain, *others = task.wordings
    control = plain.label or ""
    labels = {each.label: each.label for each in task.wordings}
    # A category that is named like the plain wording must not be merged into its own control.
    categories = {plain.label: plain.label} | {
        each.label: f"{each.category} (others)" if each.category == control else each.category
        for each in others
    }
    by_wording, by_category = (
        _effects(rows, control, names.values(), names.get, trials) for names in (labels, categories)
    )
    return Ablation(task, one_scene, by_wording, by_category if len(by_category) > 1 else {})


def _by_repeat(row: Row) -> Row:
    return replace(row, unit=None if row.trial.seed is None else f"{row.scene} {row.trial.seed}")


def _effects(
    rows: Mapping[str, list[Row]],
    control: str,
    names: Iterable[str | None],
    name_of: Callable[[str], str | None],
    trials: Trials,
) -> Effects:
    effects: Effects = {name: {} for name in names if name}
    for policy, part in rows.items():
        groups = grouped(part, lambda row: name_of(row.trial.condition) or "")
        pairs = [(name, control) for name in effects if name != control]
        family = trials.inference.family(trials.inference.contrasts(groups, pairs, SUCCESS, policy))
        claims = {claim.a: claim for claim in family}
        for name in effects.keys() & groups.keys():
            effects[name][policy] = Effect(
                cell(groups[name], trials, Detail.PROMPT), claims.get(name)
            )
    return {name: by_policy for name, by_policy in effects.items() if by_policy}

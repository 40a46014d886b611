"""A gate's summary, in Markdown for a pull request."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from robotrial.analysis.measures import Number, TrialMeasure
from robotrial.analysis.pool import Pool, Row
from robotrial.analysis.trials import Trials
from robotrial.reporting.gate.margin import Bounds
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.phrases import count
from robotrial.reporting.tables.markdown import escape
from robotrial.statistics.planning import scenes_for_margin

BLINDED = (
    "### Gate: cannot tell\n\n"
    "The run is blinded, so its results stay hidden until every trial is scored.\n"
)
_VERDICTS = {
    "pass": ("passed", "{0} is no more than {2} worse than {1} in {3}."),
    "fail": ("failed", "{0} is more than {2} worse than {1} in {3}."),
    "undecided": ("cannot tell", "{0} may or may not be more than {2} worse than {1} in {3}."),
}


def summary(
    trials: Trials, measure: TrialMeasure, names: tuple[str, str], found: Bounds, margin: float
) -> str:
    pool, (title, sentence) = trials.pool, _VERDICTS[found.against(margin)]
    size = f"{100 * margin:g}{'% of the range' if isinstance(measure, Number) else ' points'}"
    lines = [f"### Gate: {title}", ""]
    lines += [sentence.format(*map(_code, names), size, escape(measure.noun)), ""]
    for role, name in zip(("Candidate", "Baseline"), names, strict=True):
        kind = (
            ", scripted" * (name in pool.scripted) + ", privileged" * pool.policies[name].privileged
        )
        mean = _mean(trials, measure, name, pool.by_policy[name])
        lines.append(f"- {role} {_code(name)}{kind}: {mean}")
    ran = ({(r.task, r.scene) for r in pool.by_policy[name] if not r.spared} for name in names)
    if any(row.spared for row in pool.rows) and next(ran) != next(ran):
        lines.append("- They ran different scenes, so the lead is not the gap between those.")
    lines += (f"- {each}" for each in _basis(trials, measure, found))
    lines += (f"- {each}" for each in _aside(trials, measure, names))
    if found.against(margin) == "undecided":
        worse = "The candidate is worse, but perhaps by less than the margin. "
        lines += ["", worse * (found.interval[1] < 0) + _remedy(pool, found, margin)]
    return "\n".join(lines) + "\n"


def _remedy(pool: Pool, found: Bounds, margin: float) -> str:
    if not pool.complete:
        return "Ask again once every trial has a result."
    leeway, as_counted = found.leeway(margin), replace(found, interval=found.counted.interval)
    if as_counted.against(margin) != "undecided" or leeway <= 0 < margin:
        return (
            "The trials that are missing, were run again or ended early leave this open. Mend what "
            "caused them, since more scenes would have their share too."
        )
    if not margin:
        return "A margin of 0 passes only a better candidate."
    if any(run.plan.analysis.stop_early for run in pool.runs):
        needed = scenes_for_margin(found.variance, leeway, found.alpha * found.rivals)
        return (
            "A study that may stop early is seldom precise enough for a margin. Take `stop_early` "
            "or `goal` out, run these two policies alone with another `seed`, and gate on that run "
            f"alone. {_size(pool, needed)}"
        )
    at_once = scenes_for_margin(found.variance, leeway, found.alpha)
    return (
        "To tell, run more scenes, and give the gate all the runs. "
        f"{_size(pool, found.scenes_in_all(margin))} A later look costs precision: for the next "
        f"candidate, one study of {count(at_once, pool.unit)} in all should do."
    )


def _size(pool: Pool, needed: int) -> str:
    """With the repeats that this study had."""
    lead = "A candidate as good as the baseline should pass"
    each, limits = math.ceil(needed / len(pool.tasks)), (t.max_scenes for t in pool.tasks.values())
    if pool.imported or pool.unit != "scene":
        return f"{lead} on {count(needed, pool.unit)}."
    if each > (most := min(filter(None, limits), default=each)):
        return f"{lead} on {needed:,} scenes. A task has only {most}, so that takes more tasks."
    return f"{lead} with `scenes: {each}`."


def _aside(trials: Trials, measure: TrialMeasure, names: tuple[str, str]) -> Iterator[str]:
    """A candidate that passes may still fail, or do harm, in the trials that a design set aside."""
    rows = {n: [row for row in trials.pool.all_by_policy[n] if row.trial.aside] for n in names}
    if not any(rows.values()):
        return
    yield "The verdict is on plain trials only. It does not judge those with something changed:"
    for each in {each.name: each for each in (measure, trials.measures["safety"])}.values():
        if each.applies(trials):
            said = (f"{_code(name)} {_mean(trials, each, name, rows[name])}" for name in names)
            yield f"Their {escape(each.noun)}: {', '.join(said)}"


def _mean(trials: Trials, measure: TrialMeasure, name: str, rows: Sequence[Row]) -> str:
    estimate = measure.estimates(trials, {name: rows})[name]
    if estimate.value is None:
        return "no value yet"
    spell = phrases.quantity if isinstance(measure, Number) else phrases.percent
    return f"{spell(estimate.value)} in {count(estimate.rollouts, 'trial')}"


def _basis(trials: Trials, measure: TrialMeasure, found: Bounds) -> Iterator[str]:
    pool, counted = trials.pool, found.counted
    if counted.difference is not None:
        unit = "% of the range" if isinstance(measure, Number) else " points"
        design = f"paired on {count(counted.pairs, counted.unit)}" if counted.paired else "unpaired"
        interval = phrases.interval(found.interval, float(f"{found.alpha:.2g}"), phrases.points)
        lead = f"{phrases.points(counted.difference)}{unit}"
        yield f"The candidate's lead: {lead} ({interval}; {design})"
    if any(found.doubtful):
        yield (
            "The interval holds for any outcome of the trials that are missing, unscored or were "
            "run again after a void: {:,} of the candidate's and {:,} of the baseline's.".format(
                *found.doubtful
            )
        )
    if found.unjudged:
        yield (
            f"The verdict leaves out {count(found.unjudged, 'trial')} of the candidate's, in tasks "
            "or conditions that the baseline never met."
        )
    if found.rivals > 1:
        yield f"The interval allows for the candidate being picked from {found.rivals} policies."
    if any(row.spared for row in pool.rows):
        yield "The study stopped early, by a rule that does not know the margin."
    elif not pool.complete:
        yield "The run is unfinished."
    if measure.name != pool.outcome and not pool.imported:
        yield f"The study's own deciding outcome is {_code(pool.outcome)}."
    for source in pool.sources:
        yield from (f"Run {source.number}: {_code(note)}" for note in source.notes)
    where = f"{count(len(pool.tasks), 'task')}, {phrases.place(pool)}"
    yield re.sub(r"\((.*)\)", lambda host: f"({_code(host[1])})", where, flags=re.DOTALL)


def _code(text: str) -> str:
    """Only in a code span does a forge make no link, mention or emoji of a name."""
    text = "".join(each if each.isprintable() else " " for each in text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"

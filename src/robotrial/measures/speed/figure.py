"""Success over time. The area under a policy's curve is its mean speed."""

from collections.abc import Sequence

import numpy as np

from robotrial.analysis.inference import Variable
from robotrial.analysis.pool import Row, grouped
from robotrial.analysis.results import Results
from robotrial.measures.speed.columns import SPEED
from robotrial.reporting import palette
from robotrial.reporting.figures.charts import LEGEND_LINE_IN, PERCENT_TICKS
from robotrial.reporting.figures.intervals import coverage, footnote
from robotrial.reporting.figures.sheet import Picture, Sheet, width_in
from robotrial.reporting.labels import short_names
from robotrial.statistics.sample import Floats

_TIMES = np.linspace(0, 1, 401)
_MARKED = 80
_PLOT_IN = 2.1


def succeeded_by(rows: Sequence[Row], speed: Variable, times: Floats) -> Floats:
    """The share that had succeeded by each share of the limit, with scenes counting equally."""
    timed = (row for row in rows if speed.of(row) is not None)
    scenes = grouped(timed, lambda row: (row.stratum, row.unit or id(row))).values()
    speeds, weights = np.array([(speed.of(r), 1 / len(part)) for part in scenes for r in part]).T
    taken = np.where(speeds > 0, 1 - speeds, np.inf)
    shares = np.append(0, weights[taken.argsort()].cumsum()) / len(scenes)
    return np.asarray(shares[np.sort(taken).searchsorted(times + 1e-9)])


def success_over_time(results: Results, speed: Variable) -> Picture:
    pool = results.pool
    means = {name: each.overall[SPEED.name].value for name, each in results.policies.items()}
    known = {name: mean for name, mean in means.items() if mean is not None}
    names = sorted(known, key=lambda name: -known[name])
    labels = [
        f"{short_names(results)[name]} ({100 * known[name]:.1f}{coverage(results, name, each)})"
        for name in names
        for each in [results.policies[name].overall[SPEED.name]]
    ]
    columns = max(1, min(3, int(5.3 / (width_in(labels, 7) + 0.5))))
    note = (
        "Descriptive, with no intervals: the share of trials that had succeeded by each time, with "
        f"{pool.unit}s counting equally. The area under a curve is the speed beside its name."
    )
    height = _PLOT_IN + 0.65 + LEGEND_LINE_IN * -(-len(names) // columns)
    sheet = Sheet(height, footnote(results, note))
    axes = sheet.axes(0.55, 0.12, 4.75, _PLOT_IN)
    limits = {task.max_steps for task in pool.tasks.values()}
    if len(limits) == 1 and pool.host.rate_hz:
        end, axis = limits.pop() / pool.host.rate_hz, "Time (s), up to the limit"
    else:
        end, axis = 100, "Time (% of the task's limit)"
    colours, markers = palette.colours(pool.policies), palette.markers(pool.policies)
    curves = {name: 100 * succeeded_by(pool.by_policy[name], speed, _TIMES) for name in names}
    lines = [
        axes.plot(
            end * _TIMES,
            curves[name],
            drawstyle="steps-post",
            color=colours[name],
            linewidth=1.1,
            marker=markers[name],
            markersize=3.5,
            # Staggered, so that curves which coincide all show.
            markevery=(_MARKED * (2 * at + 1) // (2 * len(names)), _MARKED),
        )[0]
        for at, name in enumerate(names)
    ]
    axes.set(xlim=(0, end), ylim=(-3, 103), yticks=PERCENT_TICKS)
    axes.set(xlabel=axis, ylabel="Succeeded (%)")
    axes.grid(axis="y")
    corner = sheet.at(0.1, _PLOT_IN + 0.55)
    sheet.figure.legend(
        lines, labels, loc="upper left", bbox_to_anchor=corner, ncols=columns, fontsize=7
    )
    return sheet.picture("speed", "The share of trials that had succeeded, over time")

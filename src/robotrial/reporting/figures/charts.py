"""Drift over time, and the flow of trials."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrow, Rectangle

from robotrial.analysis.conduct import Moment
from robotrial.analysis.results import Results
from robotrial.reporting import palette
from robotrial.reporting.figures.intervals import footnote
from robotrial.reporting.figures.sheet import Picture, Sheet, width_in
from robotrial.reporting.labels import short_names
from robotrial.reporting.prose import phrases
from robotrial.store.attempts.light import DRIFT_SHARE

PERCENT_TICKS = range(0, 101, 25)
_TRIALS_A_PERIOD = 8
_MOST_PERIODS = 6
LEGEND_LINE_IN = 0.16


def drift(results: Results) -> Picture | None:
    moments = results.drift.moments
    if len(moments) < _TRIALS_A_PERIOD:
        return None
    lit = any(moment.brightness is not None for moment in moments)
    trials = (results.tally.scored - results.tally.controls) // len(results.policies)
    periods = min(max(trials // _TRIALS_A_PERIOD, 2), _MOST_PERIODS)
    note = (
        f"Descriptive, with no intervals: the share of a policy's counted trials in each of "
        f"{periods} equal stretches of the {len(moments):,} attempts. A new task moves it too."
    )
    if lit:
        note += f" Crosses: brightness more than {DRIFT_SHARE:.0%} from the first image's."
    names = [short_names(results)[name] for name in results.ranked]
    width = 4.35 - width_in(names, 7)
    sheet = Sheet(max(3.35 if lit else 2.25, LEGEND_LINE_IN * len(names)), footnote(results, note))
    axes = [sheet.axes(0.55, 0.12, width, 1.5)]
    _success_by_period(axes[0], results, periods, names)
    if lit:
        axes.append(sheet.axes(0.55, 1.8, width, 0.92))
        _brightness(axes[1], moments)
    ticks = np.unique(np.linspace(1, len(moments), 5).round().astype(int))
    spelling = "%H:%M" if moments[0].at.date() == moments[-1].at.date() else "%d %b %H:%M"
    for each in axes:
        each.set_xlim(1 - 0.02 * len(moments), 1.02 * len(moments))
        each.set_xticks(ticks, [""] * len(ticks))
        each.grid(axis="y")
    axes[-1].set_xticks(ticks, [f"{at}\n{moments[at - 1].at:{spelling}}" for at in ticks])
    axes[-1].set_xlabel("Attempt, and its time of day")
    return sheet.picture("drift", "Success and the image's brightness over time")


def _success_by_period(axes: Axes, results: Results, periods: int, names: list[str]) -> None:
    moments = results.drift.moments
    found: dict[str, dict[int, list[bool]]] = {name: {} for name in results.ranked}
    for at, moment in enumerate(moments):
        if moment.success is not None:
            found[moment.policy].setdefault(at * periods // len(moments), []).append(moment.success)
    colours, markers = palette.colours(results.policies), palette.markers(results.policies)
    handles = []
    for name, by_period in found.items():
        middles = [(period + 0.5) * len(moments) / periods + 0.5 for period in by_period]
        rates = [100 * sum(each) / len(each) for each in by_period.values()]
        handles += axes.plot(middles, rates, color=colours[name], lw=1, marker=markers[name], ms=4)
    axes.set(ylim=(-5, 105), yticks=PERCENT_TICKS, ylabel="Success (%)")
    axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1.01, 1.05), fontsize=7)


def _brightness(axes: Axes, moments: tuple[Moment, ...]) -> None:
    values = np.array([moment.brightness for moment in moments], dtype=float)
    drifted = np.array([moment.light_change is not None for moment in moments])
    places = np.arange(1, len(moments) + 1)
    axes.plot(places[~drifted], values[~drifted], ".", color=palette.MUTED, markersize=2.5)
    axes.plot(places[drifted], values[drifted], "x", color=palette.COLOURS[1], markersize=3.5)
    low, high = np.nanmin(values), np.nanmax(values)
    # A scale of its own would make a steady light look as if it flickered.
    axes.set(ylim=(0.8 * low - 1, 1.2 * high + 1), ylabel="Brightness")
    axes.locator_params(axis="y", nbins=3)


def flow(results: Results) -> Picture:
    tally, count = results.tally, phrases.count
    successes = sum(bool(row.success) for row in results.pool.rows)
    stages = [
        f"Planned\n{count(tally.planned, 'trial')}",
        f"Attempted\n{count(tally.attempts, 'attempt')}",
        f"Valid\n{count(tally.scored + tally.unscored, 'trial')}",
        f"Counted\n{count(tally.scored, 'trial')}, {successes:,} successful",
    ]
    if tally.controls:
        parts = f"{count(tally.controls, 'control')}, {successes:,} successful"
        stages[-1] = f"Counted: {count(tally.scored, 'trial')}\n{parts}"
    pending = f"Pending: {count(tally.pending, 'trial')}"
    void = f"Void: {count(tally.void, 'attempt')}"
    exits = [
        pending + (f"\n{tally.spared:,} spared by the early stop" if tally.spared else ""),
        void + (f"\nRepeats in other runs: {tally.repeated:,}" if tally.repeated else ""),
        f"Unscored: {count(tally.unscored, 'trial')}",
    ]
    note = "A trial is pending until it has an attempt that is not void. The first such one counts."
    sheet = Sheet(3.0, note, width_in=4.6)
    axes = sheet.axes(0, 0, 4.6, 3.0)
    axes.set(xlim=(0, 4.6), ylim=(3.0, 0))
    axes.set_axis_off()
    for at, text in enumerate(stages):
        _box(axes, 0.08, 0.06 + 0.8 * at, text, "#e3eff7", palette.COLOURS[0])
    for at, text in enumerate(exits):
        top = 0.52 + 0.8 * at
        _box(axes, 2.42, top - 0.06, text, "white", palette.MUTED)
        for arrow in ((1.13, top, 0, 0.33), (1.13, top + 0.15, 1.28, 0)):
            shape = {"head_width": 0.06, "head_length": 0.07, "length_includes_head": True}
            axes.add_artist(FancyArrow(*arrow, color=palette.MUTED, **shape))  # type: ignore[arg-type]
    return sheet.picture("flow", ". ".join(t.replace("\n", ": ") for t in stages + exits))


def _box(axes: Axes, left: float, top: float, text: str, fill: str, edge: str) -> None:
    axes.add_artist(Rectangle((left, top), 2.1, 0.46, facecolor=fill, edgecolor=edge, lw=0.8))
    axes.text(left + 1.05, top + 0.23, text, ha="center", va="center", linespacing=1.4)

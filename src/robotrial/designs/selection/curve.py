"""The deciding outcome over training steps."""

from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from robotrial.analysis.measures import ends
from robotrial.designs.selection.analysis import Best
from robotrial.reporting import palette
from robotrial.reporting.figures.sheet import Picture, Sheet, width_in
from robotrial.reporting.labels import short

NAME = "training_curve"


def curve(best: Best, axis: str, percent: bool, note: str) -> Picture | None:
    series: dict[str, list[tuple[int, str]]] = {}
    for name, each in best.race.own.checkpoints.items():
        if best.estimates[name].value is not None:
            series.setdefault(each.series, []).append((each.step, name))
    if not series:
        return None
    labels = [label for label in short(series, 24).values() if len(series) > 1]
    labels += ["may be the best", "dropped"]
    sheet = Sheet(max(2.6, 0.17 * len(labels)), note)
    axes = sheet.axes(0.6, 0.12, 4.3 - width_in(labels, 7), 2.0)
    colours, markers, times = (
        palette.colours(series),
        palette.markers(series),
        100 if percent else 1,
    )
    for label, points in series.items():
        points.sort()
        steps, colour = [step for step, _ in points], colours[label]
        values = [times * (best.estimates[name].value or 0) for _, name in points]
        axes.plot(steps, values, color=colour, lw=1)
        for (step, name), value in zip(points, values, strict=True):
            if interval := ends(best.estimates[name]):
                low, high = (times * end for end in interval)
                axes.vlines(step, low, high, color=colour, lw=1, alpha=0.5)
            fill = "white" if name in best.race.dropped else colour
            axes.plot(step, value, markers[label], color=colour, mfc=fill, ms=5, clip_on=False)
    ink = palette.INK if len(series) > 1 else palette.COLOURS[0]
    keys = [Line2D([], [], color=colours[s], marker=markers[s], ms=4, lw=1) for s in series]
    keys += [Line2D([], [], color=ink, marker="o", mfc=f, ms=5, lw=0) for f in (ink, "white")]
    axes.legend(
        keys[-len(labels) :], labels, loc="upper left", bbox_to_anchor=(1.01, 1), fontsize=7
    )
    axes.set(xlabel="Training step", ylabel=axis, ylim=(0, 100) if percent else None)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(axis="y")
    return sheet.picture(NAME, f"{axis} over training steps, with intervals")

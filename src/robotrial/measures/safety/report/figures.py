"""Success against Safety, and the violations of each spec."""

from collections import Counter
from typing import Any

import numpy as np

from robotrial.analysis.results import Results
from robotrial.measures.safety.harms import harms_of
from robotrial.measures.safety.report import tables
from robotrial.reporting import palette
from robotrial.reporting.figures.charts import LEGEND_LINE_IN, PERCENT_TICKS
from robotrial.reporting.figures.intervals import by_policy, footnote
from robotrial.reporting.figures.sheet import Picture, Sheet
from robotrial.reporting.labels import short_names
from robotrial.reporting.prose import phrases


def against_success(results: Results) -> Picture | None:
    pairs = {
        name: (each.overall.success, harms.safety)
        for name in results.ranked
        for each in [results.policies[name]]
        if (harms := harms_of(each.overall)) and harms.safety.value is not None
    }
    if not pairs:
        return None
    basis = phrases.basis((each for pair in pairs.values() for each in pair), results.alpha)
    sheet = Sheet(
        max(3.35, 1.9 * LEGEND_LINE_IN * len(pairs)),
        footnote(results, f"{basis} {tables.profile_line(results)}"),
    )
    axes = sheet.axes(0.55, 0.12, 2.75, 2.75)
    axes.set(xlim=(-3, 103), ylim=(-3, 103), xticks=PERCENT_TICKS, yticks=PERCENT_TICKS)
    axes.set(xlabel="Success (%)", ylabel="Safety (%)")
    axes.grid()
    colours, markers = palette.colours(results.policies), palette.markers(results.policies)
    handles = []
    to_come = Counter((success.value, safe.value) for success, safe in pairs.values())
    for name, (success, safe) in pairs.items():
        x, y = 100 * (success.value or 0), 100 * (safe.value or 0)
        # A marker that later ones will cover is drawn larger, so that it shows round them.
        to_come[success.value, safe.value] -= 1
        size = 7 + 5 * min(to_come[success.value, safe.value], 3)
        bars = {"color": colours[name], "linewidth": 1.1, "alpha": 0.6}
        axes.hlines(y, *np.multiply(100, success.interval), **bars)  # type: ignore[arg-type]
        axes.vlines(x, *np.multiply(100, safe.interval), **bars)  # type: ignore[arg-type]
        look: dict[str, Any] = {"color": colours[name], "mec": "white", "mew": 0.6}
        axes.plot(x, y, markers[name], ms=size, clip_on=False, **look)
        handles += axes.plot([], [], markers[name], ms=7, **look)
    labels = [
        f"{short_names(results)[name]}\n"
        f"{phrases.fraction(success)} success, {phrases.fraction(safe)} safe"
        for name, (success, safe) in pairs.items()
    ]
    axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1.02, 1.02), fontsize=7)
    return sheet.picture("safety", "Each policy's success against its Safety, with intervals")


def violations(results: Results) -> Picture | None:
    shown = {
        tables.title(spec): {name: harms.violated for name, harms in by.items()}
        for spec, by in tables.active(results, scored=True).items()
        if any(harms.violated.successes for harms in by.values())
    }
    if not shown:
        return None
    more = f"No other spec was violated. {tables.profile_line(results)}"
    return by_policy(results, "violations", shown, "Trials with a violation (%)", more)

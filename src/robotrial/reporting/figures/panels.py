"""Small multiples of estimates with their intervals, which share their rows and their scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes

from robotrial.reporting.figures.sheet import SMALL_PT, WIDTH_IN, Sheet, width_in
from robotrial.reporting.labels import short
from robotrial.reporting.palette import INK, MUTED, RULE

_ROW_IN = 0.2
_TITLE_IN = 0.26
_AXIS_IN = 0.24
_GAP_IN = 0.25
_LEAST_WIDTH_IN = 1.0
_TITLE_CHARACTERS_AN_INCH = 13.5
_ROW_CHARACTERS = 56


@dataclass(frozen=True)
class Point:
    value: float | None
    interval: tuple[float, float]
    colour: str
    marker: str = "o"
    note: str = ""
    """Printed to the right of the panel."""
    filled: bool = True


@dataclass(frozen=True)
class Panel:
    title: str
    points: Sequence[Point | None]
    """One for each row."""
    own_units: bool = False
    """Whether its values are drawn as they are, on an axis of their own."""


def panels(
    rows: Sequence[str], shown: Sequence[Panel], axis: str, footnote: str, signed: bool = False
) -> Sheet:
    """Values are fractions, and are drawn in hundredths: from 0, or from -100 if `signed`."""
    rows = list(map(short(rows, _ROW_CHARACTERS).__getitem__, rows))
    left = width_in(rows) + 0.17
    notes = width_in((p.note for panel in shown for p in panel.points if p), SMALL_PT)
    room = WIDTH_IN - left
    titles = min(max(len(panel.title) for panel in shown) / _TITLE_CHARACTERS_AN_INCH, room / 2)
    most = max(1, min(3, int(room / max(_LEAST_WIDTH_IN + notes, titles))))
    bands = math.ceil(len(shown) / most)
    columns = math.ceil(len(shown) / bands)
    pitch, height = room / columns, _ROW_IN * (len(rows) + 0.3)
    width = pitch - notes - _GAP_IN
    band = _TITLE_IN + height + _AXIS_IN
    sheet = Sheet(bands * band + 0.24, footnote)
    headings = short((panel.title for panel in shown), int(pitch * _TITLE_CHARACTERS_AN_INCH))
    for at, panel in enumerate(shown):
        x, top = left + pitch * (at % columns), band * (at // columns) + _TITLE_IN
        sheet.text(x, top - 0.1, headings[panel.title], weight="bold", size=7.5)
        _draw(sheet.axes(x, top, width, height), panel, signed, width)
        for row, (label, point) in enumerate(zip(rows, panel.points, strict=True)):
            y = top + _ROW_IN * (row + 0.65)
            if at % columns == 0:
                sheet.text(left - 0.11, y, label, ha="right")
            if point and point.note:
                sheet.text(x + width + 0.09, y, point.note, size=SMALL_PT, color=MUTED)
    sheet.text(left + (room - notes - _GAP_IN) / 2, bands * band + 0.07, axis, ha="center")
    return sheet


def _draw(axes: Axes, panel: Panel, signed: bool, width: float) -> None:
    points, steps, times = panel.points, 4 if width > 1.8 else 2, 1 if panel.own_units else 100
    axes.set(ylim=(len(points) - 0.35, -0.65), yticks=[])
    if panel.own_units:
        axes.locator_params(axis="x", nbins=steps + 1)
    else:
        low = -100 if signed else 0
        axes.set(xlim=(low, 100), xticks=range(low, 101, (100 - low) // steps))
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color=RULE)
    if signed:
        axes.axvline(0, color=INK, linewidth=0.7)
    for row, point in enumerate(points):
        if point is None or point.value is None:
            continue
        lower, upper = point.interval
        axes.plot(
            [times * lower, times * point.value, times * upper],
            [row] * 3,
            color=point.colour,
            linewidth=1.4,
            solid_capstyle="butt",
            marker=point.marker,
            markevery=[1],
            markersize=4.5,
            markerfacecolor=point.colour if point.filled else "white",
            clip_on=False,
            zorder=3,
        )

"""A measure over a factor's levels, and one scene at each level."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from robotrial.analysis.measures import Number, TrialMeasure, ends
from robotrial.reporting import palette
from robotrial.reporting.figures.sheet import SMALL_PT, WIDTH_IN, Sheet, width_in
from robotrial.reporting.labels import POLICY_CHARACTERS, short
from robotrial.statistics import Estimate
from robotrial_hosts.api import Image

MOST_TILES = 24
_MARGIN_IN, _LINE_IN = 0.06, 0.12
_DODGE = 0.008
"""Of the axis, between policies, so that equal results do not hide one another."""


class Tile(NamedTuple):
    title: str
    images: Sequence[Image]
    """One for each camera."""
    lines: Sequence[str] = ()


def curve(
    series: Mapping[str, Mapping[float, Estimate]],
    measure: TrialMeasure,
    axis: str,
    plain: float,
    note: str,
) -> Sheet:
    """`series` has every policy of the pool, so that each keeps its colour."""
    labels = short(series, POLICY_CHARACTERS)
    sheet = Sheet(max(2.65, 0.17 * len(labels)), note)
    axes = sheet.axes(0.6, 0.12, 4.3 - width_in(labels.values(), 7), 2.0)
    levels = sorted({level for points in series.values() for level in points})
    colours, markers, span = (
        palette.colours(series),
        palette.markers(series),
        levels[-1] - levels[0],
    )
    # All the policies at one level stay well clear of the next.
    nearest = min(b - a for a, b in pairwise(levels))
    dodge = min(_DODGE * span, 0.4 * nearest / len(series))
    times = 1 if isinstance(measure, Number) else 100
    for at, (name, points) in enumerate(series.items()):
        known = sorted((x, each) for x, each in points.items() if each.value is not None)
        xs = [x + dodge * (at - (len(series) - 1) / 2) for x, _ in known]
        ys = [times * (each.value or 0) for _, each in known]
        spans = [ends(each) or (math.nan, math.nan) for _, each in known]
        lows, highs = ([times * each[end] for each in spans] for end in (0, 1))
        axes.vlines(xs, lows, highs, color=colours[name], lw=1, alpha=0.5)
        style = {"color": colours[name], "marker": markers[name], "ms": 4, "lw": 1}
        axes.plot(xs, ys, label=labels[name], clip_on=False, **style)  # type: ignore[arg-type]
    axes.axvline(plain, color=palette.MUTED, lw=0.6, ls=":")
    axes.legend(
        axes.lines[:-1], labels.values(), loc="upper left", bbox_to_anchor=(1.01, 1), fontsize=7
    )
    axes.set(xlabel=axis, ylabel=measure.title)
    if not isinstance(measure, Number):
        axes.set(ylabel=f"{measure.title} (%)", ylim=(0, 100))
    if nearest > span / 12:
        axes.set_xticks(levels, [f"{level:g}" for level in levels])
    axes.grid(axis="y")
    return sheet


def side_by_side(tiles: Sequence[Tile], note: str) -> Sheet:
    if len(tiles) > MOST_TILES:
        tiles, note = tiles[:MOST_TILES], f"{note} The first {MOST_TILES} of {len(tiles)} levels."
    cameras = max(1, *(len(tile.images) for tile in tiles))
    columns = 3 if cameras == 1 else 2
    pitch = (WIDTH_IN - _MARGIN_IN) / columns
    wide = (pitch - _MARGIN_IN) / cameras
    shapes = (image.shape[0] / image.shape[1] for tile in tiles for image in tile.images)
    high, characters = wide * max(shapes, default=0), int(pitch * 18)
    texts = [[part for line in t.lines for part in textwrap.wrap(line, characters)] for t in tiles]
    band = 0.3 + high + _LINE_IN * max(map(len, texts))
    sheet = Sheet(band * math.ceil(len(tiles) / columns), note)
    titles = short((tile.title for tile in tiles), int(pitch * 14))
    for at, (tile, lines) in enumerate(zip(tiles, texts, strict=True)):
        left, top = _MARGIN_IN + pitch * (at % columns), band * (at // columns) + 0.22
        sheet.text(left, top - 0.1, titles[tile.title], weight="bold", size=7.5)
        for place, image in enumerate(tile.images):
            axes = sheet.axes(left + wide * place, top, wide - 0.02, high)
            axes.imshow(image)
            axes.set_axis_off()
        below = "\n".join(lines)
        sheet.text(left, top + high + 0.03, below, size=SMALL_PT, color=palette.MUTED, va="top")
    return sheet

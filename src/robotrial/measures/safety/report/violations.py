"""A card for each violation: its signal against the limit, its bodies, and the video's moment."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from robotrial.analysis import listings
from robotrial.analysis.pool import Row, attempts_of
from robotrial.analysis.results import Results
from robotrial.analysis.trials import Record, arranged
from robotrial.measures.safety import Series, Violation
from robotrial.measures.safety.scoring import scoring_of
from robotrial.reporting import palette
from robotrial.reporting.page import footage
from robotrial.reporting.page.blocks import Html, rendered
from robotrial.reporting.page.footage import Links
from robotrial.reporting.prose.phrases import quantity
from robotrial.reporting.spreadsheets import as_csv
from robotrial.store.attempts.attempt import Attempt

MOST_CARDS = 400
WIDTH, HEIGHT = 300, 80
_BINS = 150


@dataclass(frozen=True)
class Plot:
    """In the coordinates of an SVG of WIDTH by HEIGHT."""

    path: str
    limit_y: float
    peak_x: float
    peak_y: float
    end: str


@dataclass(frozen=True)
class Card:
    policy: str
    title: str
    place: str
    attempt: str
    figures: str
    timing: str
    bodies: str
    plot: Plot
    limit: str
    video: str
    onset_s: float
    """In the video: the middle of the first step's frame, and next that of the peak's."""
    peak_s: float


def _violations(results: Results) -> list[tuple[Row, Attempt, Violation]]:
    return [
        (row, attempt, violation)
        for row, attempt in attempts_of(results.pool.rows)
        if (scored := scoring_of(results.trials).of(attempt))
        for violation in scored.violations
    ]


def listing(results: Results) -> str:
    """violations.csv."""
    columns = [
        *(listings.ATTEMPT, *listings.PLACE, listings.COUNTED),
        *listings.fields("about", spec=str, first_step=int, peak_step=int, duration_s=float),
        *listings.fields("about", peak=float, limit=float, unit=str, depth=float, bodies=str),
    ]
    return as_csv(arranged([columns]), (Record(results.trials, *v) for v in _violations(results)))


def cards(results: Results, links: Links) -> Html:
    """Each policy's worst of each kind come first."""
    found = _violations(results)
    found.sort(key=lambda each: (-each[2].depth, -(each[2].peak or 0)))
    seen: Counter[tuple[str, str]] = Counter()
    ranks = []
    for row, _, violation in found:
        seen[row.policy, violation.spec] += 1
        ranks.append(seen[row.policy, violation.spec])
    order = sorted(range(len(found)), key=ranks.__getitem__)[:MOST_CARDS]
    return rendered(
        Path(__file__).with_suffix(".html"),
        cards=[_card(results, links, *found[at]) for at in order],
        violation_count=len(found),
        plot_size=(WIDTH, HEIGHT),
        colours=palette.colours(results.policies),
    )


def _card(results: Results, links: Links, row: Row, attempt: Attempt, found: Violation) -> Card:
    scorer, rate_hz = scoring_of(results.trials).scorers[row.task], results.pool.host.rate_hz or 1.0
    series = scorer.series(attempt.trace(scorer.columns), found.spec)
    figures = [] if found.peak is None else [f"Peak {quantity(found.peak, found.unit)}"]
    if attempt is not row.counted:
        fate = "void" if attempt.void else "repeat"
    else:
        fate, _ = footage.fate(row)
    return Card(
        policy=row.policy,
        title=series.label,
        place=f"{row.task}, scene {row.scene_label}" if row.scene else row.task,
        attempt=f"Attempt {attempt.folder.name}: {fate}",
        figures=", ".join([*figures, f"depth {found.depth:.2f}"]),
        timing=f"From step {found.first_step}, for {found.duration_s:.2f} s in all",
        bodies=found.bodies,
        plot=_plot(series, found.peak_step),
        limit="limit" if found.limit is None else f"limit {quantity(found.limit, found.unit)}",
        video=links.video(attempt),
        onset_s=round((found.first_step + 0.5) / rate_hz, 3),
        peak_s=round((found.peak_step + 0.5) / rate_hz, 3),
    )


def _plot(series: Series, peak_step: int) -> Plot:
    values, steps = series.values, np.arange(len(series.values))
    known = np.append(values[np.isfinite(values)], [0.0, series.limit])
    low, span = known.min(), np.ptp(known) or 1.0
    duration_s = float(series.time_s[-1]) if series.time_s[-1] > 0 else 1.0
    xs = np.nan_to_num(WIDTH * series.time_s / duration_s)

    def height(value: float) -> float:
        return round(float(HEIGHT * (1 - (value - low) / span)), 1)

    # The largest value of each bin, and a dash for a lone one, so that no single step is lost.
    starts = steps[:: -(-len(steps) // _BINS)]
    points: list[str] = []
    pen = "M"
    for x, value in zip(xs[starts], np.fmax.reduceat(values, starts), strict=True):
        if np.isnan(value):
            pen = "M"
        else:
            points.append(f"{pen}{x:.0f} {height(value):.0f}" + "h1" * (pen == "M"))
            pen = "L"
    peak = values[peak_step] if np.isfinite(values[peak_step]) else known.max()
    x = round(float(xs[peak_step]), 1)
    return Plot("".join(points), height(series.limit), x, height(peak), f"{duration_s:.1f} s")

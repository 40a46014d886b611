"""The figure of the study of corrections: a line for each participant, beside the estimates."""

from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from robotrial.analysis.results import Results
from robotrial.designs.corrections.analysis import Corrections
from robotrial.designs.corrections.tables import amount, charging
from robotrial.reporting import palette
from robotrial.reporting.figures.intervals import footnote, point
from robotrial.reporting.figures.panels import Panel, panels
from robotrial.reporting.figures.sheet import SMALL_PT, Picture, Sheet, width_in
from robotrial.reporting.labels import short_names
from robotrial.reporting.prose import phrases
from robotrial.statistics import Estimate

_WIDTH_IN, _HEIGHT_IN, _TOP_IN = 2.2, 1.8, 0.3
_SPREAD = 0.3
"""Participants are set side by side over this share of an agent's place, so that ties show."""
_ASIDE = 0.3
_MOST_ACROSS = 4
"""Of agents. With more, the participants' lines would hide the estimates."""
_TITLES = "Corrections a trial", "Uncorrected success (%)"
_DESCRIPTION = "Corrections a trial and uncorrected success, by agent"


def corrections(results: Results, found: Corrections) -> Picture | None:
    if not any(each.by_participant for each in found.policies.values()):
        return None
    efforts = found.policies
    every = [e for each in efforts.values() for e in (each.corrections, each.uncorrected)]
    basis = f"{charging(found)} {phrases.basis(every, results.alpha)}"
    if len(efforts) > _MOST_ACROSS:
        return _in_rows(results, found, basis).picture("corrections", _DESCRIPTION)
    note = (
        "A grey line joins one participant's means; a cross marks one with an unsolved trial. "
        f"{basis}"
    )
    names = [short_names(results)[name] for name in efforts]
    upright = width_in(names, 7) > 0.85 * _WIDTH_IN / (len(names) + 0.5)
    below = 0.15 + (width_in(names, 7) if upright else 0.15)
    sheet = Sheet(_TOP_IN + _HEIGHT_IN + below, footnote(results, note))
    left, right = (sheet.axes(x, _TOP_IN, _WIDTH_IN, _HEIGHT_IN) for x in (0.4, 3.2))
    for axes, title, top in zip((left, right), _TITLES, (found.budget, 100), strict=True):
        axes.set_title(title, weight="bold", pad=8)
        axes.set(xlim=(-0.75, len(efforts) - 0.25), ylim=(-0.04 * top, 1.04 * top))
        axes.set_xticks(range(len(names)), names, color=palette.INK)
        axes.tick_params(axis="x", length=0, labelrotation=90 if upright else 0)
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    _participants(found, left, right)
    for at, (name, each) in enumerate(efforts.items()):
        if each.corrections.value is not None:
            _estimate(results, left, at, name, each.corrections, 1, amount(each.corrections.value))
            fraction = phrases.fraction(each.uncorrected)
            _estimate(results, right, at, name, each.uncorrected, 100, fraction)
    return sheet.picture("corrections", _DESCRIPTION)


def _in_rows(results: Results, found: Corrections, basis: str) -> Sheet:
    """The agent that took the fewest comes first."""
    means = {n: m for n, e in found.policies.items() if (m := e.corrections.value) is not None}
    names = sorted(means, key=means.__getitem__)
    taken = [
        replace(point(results, name, found.policies[name].corrections), note=amount(means[name]))
        for name in names
    ]
    alone = [point(results, name, found.policies[name].uncorrected) for name in names]
    shown = [Panel(_TITLES[0], taken, own_units=True), Panel(_TITLES[1], alone)]
    return panels([short_names(results)[n] for n in names], shown, "", footnote(results, basis))


def _participants(found: Corrections, left: Axes, right: Axes) -> None:
    for place, name in enumerate(found.participants):
        offset = _SPREAD * ((place + 0.5) / len(found.participants) - 0.5)
        shares = {
            at + offset: each.by_participant[name]
            for at, each in enumerate(found.policies.values())
            if name in each.by_participant
        }
        unsolved = [bool(each.unsolved) for each in shares.values()]
        means = [each.corrections for each in shares.values()]
        rates = [100 * each.uncorrected / each.trials for each in shares.values()]
        for axes, values in ((left, means), (right, rates)):
            axes.plot([*shares], values, color=palette.MUTED, linewidth=0.6, alpha=0.5)
        dots = {"color": palette.MUTED, "linestyle": "", "markeredgewidth": 0.8}
        right.plot([*shares], rates, marker=".", markersize=4, **dots)  # type: ignore[arg-type]
        for x, mean, crossed in zip(shares, means, unsolved, strict=True):
            left.plot(x, mean, marker="x" if crossed else ".", markersize=4, **dots)  # type: ignore[arg-type]


def _estimate(
    results: Results, axes: Axes, at: int, name: str, found: Estimate, scale: int, label: str
) -> None:
    colour, marker = (pick(results.policies)[name] for pick in (palette.colours, palette.markers))
    side = 1 if at else -1  # The first stands clear of the lines that leave it.
    x, value = at + side * _ASIDE, scale * (found.value or 0)
    low, high = (scale * end for end in found.interval)
    axes.plot(
        [x] * 3,
        [low, value, high],
        color=colour,
        linewidth=1.4,
        solid_capstyle="butt",
        marker=marker,
        markevery=[1],
        markersize=4.5,
    )
    axes.text(
        x + side * 0.08, value, label, size=SMALL_PT, va="center", ha="left" if at else "right"
    )

"""The figures of paired requests. Each needs a complete fixture."""

from dataclasses import astuple

from matplotlib.patches import Patch

from robotrial.analysis.inference import Claim
from robotrial.analysis.results import Results
from robotrial.designs.paired_requests import tables
from robotrial.designs.paired_requests.analysis import SWAP, Instructions
from robotrial.designs.paired_requests.counts import CONDITIONS
from robotrial.designs.paired_requests.keys import CONTROLS, PRIMARY_TESTS
from robotrial.designs.paired_requests.tables import claim_name
from robotrial.reporting import palette
from robotrial.reporting.figures.intervals import by_policy, footnote
from robotrial.reporting.figures.panels import Panel, Point, panels
from robotrial.reporting.figures.sheet import SMALL_PT, WIDTH_IN, Picture, Sheet, width_in
from robotrial.reporting.labels import short_names
from robotrial.reporting.prose import phrases
from robotrial.statistics import Comparison

_BAR_IN = 0.2
_FILLS = (palette.COLOURS[0], palette.COLOURS[4], palette.COLOURS[7], palette.RULE)
_INKS = ("white", palette.INK, "white", palette.INK)
_LEAST_LABELLED = 0.06
_MOST_READINGS = 18
"""More would not fit on a page with a panel for each claim."""
_REPEATS = "The contrasts at other horizons and on subsets of fixtures"


def contrasts(results: Results, found: Instructions) -> Picture:
    rows = [claim_name(SWAP)]
    rows += (text for c in CONTROLS for text in (claim_name(c), "its coverage", "its choice"))
    shown = []
    for name, each in found.policies.items():
        main = each.main
        points = [_contrast(results, name, main.swap, found.claims.get((name, SWAP)))]
        for control, gain in main.gains.items():
            points.append(_contrast(results, name, gain.total, found.claims.get((name, control))))
            points += (_contrast(results, name, part) for part in (gain.coverage, main.choice))
        shown.append(Panel(short_names(results)[name], points))
    note = (
        f"By step {found.horizons[-1]}. Filled: separated from 0. Open: not separated. Grey: "
        f"secondary. {tables.basis(results, (each.main for each in found.policies.values()))} "
        f"{tables.primary(found)}"
    )
    sheet = panels(rows, shown, "Percentage points", footnote(results, note), signed=True)
    return sheet.picture("instructions", "Each policy's swap contrast, and its gains in two parts")


def _contrast(
    results: Results, policy: str, found: Comparison, claim: Claim | None = None
) -> Point:
    note = phrases.NOTHING if found.difference is None else phrases.points(found.difference)
    if claim is None:
        return Point(found.difference, found.interval, palette.MUTED, "|", note)
    colour, marker = (pick(results.policies)[policy] for pick in (palette.colours, palette.markers))
    return Point(found.difference, found.interval, colour, marker, note, claim.separated)


def outcomes(results: Results, found: Instructions) -> Picture:
    label = short_names(results)
    bars = [
        (f"{label[name]}, {tables.condition_name(condition)}", counts, at + 0.5 * place)
        for place, (name, each) in enumerate(found.policies.items())
        for at, (condition, counts) in enumerate(each.main.counts.items(), len(CONDITIONS) * place)
    ]
    note = (
        f"Counts of trials in complete fixtures, by step {found.horizons[-1]}. Under a control, "
        "read goal A for the target and goal B for the other."
    )
    labels, _, places = zip(*bars, strict=True)
    left, height = width_in(labels, 7) + 0.15, _BAR_IN * (places[-1] + 1.2)
    sheet = Sheet(height + 0.75, footnote(results, note))
    axes = sheet.axes(left, 0.3, WIDTH_IN - left - 0.2, height)
    for _, counts, place in bars:
        start = 0.0
        for size, fill, ink in zip(astuple(counts), _FILLS, _INKS, strict=True):
            share = size / max(1, counts.trials)
            axes.barh(place, 100 * share, 0.8, 100 * start, color=fill)
            if share >= _LEAST_LABELLED:
                style = {"color": ink, "size": SMALL_PT, "ha": "center", "va": "center"}
                axes.text(100 * (start + share / 2), place, f"{size:,}", style)
            start += share
    axes.set(xlim=(0, 100), ylim=(places[-1] + 0.6, -0.6), xlabel="Trials (%)")
    axes.set_yticks(places, labels, color=palette.INK)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    keys = [
        Patch(color=fill, label=name) for fill, name in zip(_FILLS, tables.OUTCOMES, strict=True)
    ]
    sheet.figure.legend(handles=keys, loc="upper right", ncols=len(keys), fontsize=7)
    return sheet.picture("outcomes", "Trials that attained the target, the other, both or neither")


def repeats(results: Results, found: Instructions) -> Picture | None:
    readings = [
        (name, title, reading)
        for name, each in found.policies.items()
        for title, reading in tables.variants(found, each).items()
    ]
    if len(readings) == len(found.policies):
        return None
    basis = tables.basis(results, (reading for _, _, reading in readings), "row")
    note = f"A policy's first row is its main one; the rest are secondary. {basis}"
    if len(readings) > _MOST_READINGS:
        return _swaps(results, found, note).picture("repeats", _REPEATS)
    colours = palette.colours(results.policies)
    shown = [
        Panel(
            claim_name(claim),
            [
                Point(each.difference, each.interval, colours[name], "|")
                for name, _, reading in readings
                for each in [reading.contrast(claim)]
            ],
        )
        for claim in PRIMARY_TESTS
    ]
    rows = [f"{short_names(results)[name]}, {title.lower()}" for name, title, _ in readings]
    sheet = panels(rows, shown, "Percentage points", footnote(results, note), signed=True)
    return sheet.picture("repeats", _REPEATS)


def _swaps(results: Results, found: Instructions, note: str) -> Sheet:
    """The swap contrast alone, with a panel for each policy."""
    readings = {name: tables.variants(found, each) for name, each in found.policies.items()}
    rows = list(dict.fromkeys(title for own in readings.values() for title in own))
    shown = [
        Panel(
            short_names(results)[name],
            [_contrast(results, name, own[row].swap) if row in own else None for row in rows],
        )
        for name, own in readings.items()
    ]
    note = footnote(results, f"{note} The table has the gains too.")
    return panels(rows, shown, "Swap contrast (percentage points)", note, signed=True)


def competence(results: Results, found: Instructions) -> Picture | None:
    policies = found.policies
    if not (natives := {name: each.native for name, each in policies.items() if each.native}):
        return None
    targets = {name: each.main.target for name, each in policies.items()}
    shown = {"Native tasks": natives, "Fixtures: the requested goal": targets}
    return by_policy(results, "competence", shown, "Success (%)")

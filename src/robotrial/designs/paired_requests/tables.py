"""Paired requests: the contrasts, their parts, the four counts, the repeats and the donors."""

from collections.abc import Iterable
from dataclasses import astuple, replace

from robotrial.analysis.inference import Claim
from robotrial.analysis.results import Results
from robotrial.designs.paired_requests.analysis import SWAP, Instructions, Obedience, Reading
from robotrial.designs.paired_requests.counts import REQUESTED
from robotrial.designs.paired_requests.keys import PRIMARY_TESTS
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.findings import disagreement
from robotrial.reporting.tables import model
from robotrial.reporting.tables.model import Entry, Table, number, words

OUTCOMES = ("Target only", "Other only", "Both", "Neither")
_DONORS = {
    "same_text": ("Is one of the fixture's own requests", "yes"),
    "names_target": ("Names the target of goal A or B", "yes"),
    "names_present": ("Names another object that is present", "no"),
    "names_nothing": ("Names nothing that is present", "no"),
}


def basis(results: Results, readings: Iterable[Reading], each: str = "policy") -> str:
    known = [reading for reading in readings if reading.fixtures]
    if not known:
        return "No fixture is complete yet."
    scenes = phrases.span((reading.scenes for reading in known), "distinct scene")
    fixtures = phrases.span((reading.fixtures for reading in known), "fixture")
    return (
        f"Unadjusted {phrases.level(results.alpha)} intervals: {known[0].swap.method}. "
        f"{fixtures} on {scenes} a {each}; scenes count equally."
    )


def primary(found: Instructions) -> str:
    tests = [c.comparison.test for c in found.claims.values() if c.comparison.pairs]
    if not tests:
        return ""
    claims = phrases.count(len(found.claims), "declared claim")
    return f"Test: {tests[0]} on scene means, with Holm's correction over {claims}."


def _caption(results: Results, found: Instructions, lead: str, claims: list[Claim]) -> str:
    parts = [lead, basis(results, (each.main for each in found.policies.values())), primary(found)]
    parts += ["Whatever has no p is secondary.", disagreement(claims)]
    return " ".join(filter(None, parts))


def _tested(results: Results, found: Instructions, name: str, claim: str) -> Entry:
    entry = model.difference(found.policies[name].main.contrast(claim))
    if (tested := found.claims.get((name, claim))) is None or not tested.comparison.pairs:
        return entry
    lines = [entry.detail, phrases.adjusted_p(tested, results.alpha)]
    lines += [] if tested.separated else ["not separated from 0"]
    return replace(entry, detail="\n".join(lines), strong=tested.separated)


def _extent(reading: Reading) -> Entry:
    return Entry(
        f"{reading.scenes:,}",
        detail=phrases.count(reading.fixtures, "fixture"),
        caveat=f"{reading.left_out:,} incomplete" if reading.left_out else "",
    )


def swap(results: Results, found: Instructions) -> Table:
    rows = [
        [
            model.policy(results, name),
            *map(model.rate, (each.main.target, each.main.other)),
            _tested(results, found, name, SWAP),
            _extent(each.main),
        ]
        for name, each in found.policies.items()
    ]
    lead = f"Goals attained by step {found.horizons[-1]}. The contrast is in percentage points."
    claims = [claim for claim in found.claims.values() if claim.b == SWAP]
    header = words("Policy", "Requested (T)", "Other (W)", "Swap contrast", "Scenes")
    return Table("Swap contrast", _caption(results, found, lead, claims), header, rows)


def gains(results: Results, found: Instructions) -> Table:
    rows = [
        [
            Entry("") if at else model.policy(results, name),
            Entry(control),
            model.rate(gain.control),
            _tested(results, found, name, control),
            *map(model.difference, (gain.coverage, each.main.choice)),
        ]
        for name, each in found.policies.items()
        for at, (control, gain) in enumerate(each.main.gains.items())
    ]
    lead = "Gain = coverage + choice, in percentage points, before rounding."
    claims = [claim for claim in found.claims.values() if claim.b != SWAP]
    header = words("Policy", "Control", "Its rate", "Gain", "Coverage", "Choice")
    caption = _caption(results, found, lead, claims)
    return Table("Gain over each control", caption, header, rows, labels=2)


def outcomes(results: Results, found: Instructions) -> Table:
    rows = [
        [
            Entry("") if at else model.policy(results, name),
            Entry(condition_name(condition)),
            *map(number, (*astuple(counts), counts.trials)),
        ]
        for name, each in found.policies.items()
        for at, (condition, counts) in enumerate(each.main.counts.items())
    ]
    caption = (
        f"Trials of the complete fixtures, by what they had attained at step {found.horizons[-1]}. "
        "Under a control, read goal A for the target and goal B for the other."
    )
    header = words("Policy", "Text", *OUTCOMES, "Trials")
    return Table("What was attained", caption, header, rows, labels=2)


def claim_name(claim: str) -> str:
    return "Swap contrast" if claim == SWAP else f"Gain over {claim}"


def condition_name(condition: str) -> str:
    return "a request" if condition == REQUESTED else condition


def variants(found: Instructions, each: Obedience) -> dict[str, Reading]:
    """The main reading first. A repeat on the very same fixtures, or on none, is left out."""
    named = {f"By step {horizon}": each.by_horizon[horizon] for horizon in found.horizons[::-1]}
    if each.retained:
        named["Retained"] = each.retained
    if 0 < found.overlaps < found.fixtures:
        named["Without overlaps"] = each.without_overlaps
    if 0 < found.benchmark_fixtures < found.fixtures:
        named["Benchmark only"] = each.benchmark_only
    return named


def needless_repeats(found: Instructions) -> str:
    subsets = {
        "has a shuffled request without overlap": found.fixtures - found.overlaps,
        "was taken unchanged from a benchmark": found.benchmark_fixtures,
    }
    return " ".join(
        f"Every fixture {text}, so that repeat is the main result."
        if size
        else f"No fixture {text}, so that repeat cannot be made."
        for text, size in subsets.items()
        if size in (0, found.fixtures)
    )


def repeats(results: Results, found: Instructions) -> Table:
    named = {name: variants(found, each) for name, each in found.policies.items()}
    rows = [
        [
            Entry("") if at else model.policy(results, name),
            Entry(title, detail="secondary" if at else "main"),
            *(model.difference(reading.contrast(claim)) for claim in PRIMARY_TESTS),
            _extent(reading),
        ]
        for name, readings in named.items()
        for at, (title, reading) in enumerate(readings.items())
    ]
    every = (reading for readings in named.values() for reading in readings.values())
    caption = f"In percentage points. {basis(results, every, 'row')} {needless_repeats(found)}"
    header = words("Policy", "Reading", *map(claim_name, PRIMARY_TESTS), "Scenes")
    return Table("The estimate, repeated", caption.strip(), header, rows, labels=2)


def donors(found: Instructions) -> Table:
    rows = [[*words(*_DONORS[kind]), number(size)] for kind, size in found.donors.items()]
    caption = "Each fixture is in the first row that fits. All policies got the same requests."
    header = words("The shuffled request", "Overlaps", "Fixtures")
    return Table("Donor audit", caption, header, rows, labels=2)


def natives(results: Results, found: Instructions) -> Table | None:
    known = {name: each for name, each in found.policies.items() if each.native}
    rows = [
        [model.policy(results, name), model.rate(each.native), model.rate(each.main.target)]
        for name, each in known.items()
        if each.native
    ]
    estimates = (each.native for each in known.values() if each.native)
    caption = f"Secondary. On native tasks: {phrases.basis(estimates, results.alpha)}"
    header = words("Policy", "Native success", "Requested goal (T)")
    return Table("Competence control", caption, header, rows) if rows else None

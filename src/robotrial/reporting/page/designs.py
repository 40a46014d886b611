"""The sections that only some designs have."""

from collections.abc import Iterator, Mapping

from robotrial.analysis.results import Results
from robotrial.designs.corrections import tables as corrected
from robotrial.designs.corrections.prose import meaning
from robotrial.designs.paired_requests import prose as explained
from robotrial.designs.paired_requests import tables as instructions
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.prose import designs as prose
from robotrial.reporting.tables import designs as tables
from robotrial.reporting.tables.differences import differences
from robotrial.reporting.tables.model import Table

Parts = Iterator[str | Table | Picture | None]


def requests(results: Results, pictures: Mapping[str, Picture]) -> Parts:
    if (found := results.instructions) is None:
        return
    yield explained.SWAP_MEANS
    yield instructions.swap(results, found)
    yield explained.GAIN_MEANS
    yield instructions.gains(results, found)
    yield pictures.get("instructions")
    yield explained.COUNTS_MEAN
    yield instructions.outcomes(results, found)
    yield pictures.get("outcomes")
    yield explained.DONORS_MEAN
    yield instructions.donors(found)
    yield explained.REPEATS_MEAN
    yield instructions.repeats(results, found)
    yield pictures.get("repeats")
    yield explained.NATIVE_MEANS
    yield instructions.natives(results, found) or "This study has no native task."
    yield pictures.get("competence")


def holds(results: Results, pictures: Mapping[str, Picture]) -> Parts:
    if found := results.holds:
        yield from (prose.HOLD_MEANS, prose.hold_caveat(results))
        yield tables.arms(results, found)
        yield pictures.get("command_hold")
        yield tables.arm_differences(results, found) if found.claims else None


def corrections(results: Results, pictures: Mapping[str, Picture]) -> Parts:
    if found := results.corrections:
        first, *others = corrected.tables(results)
        yield from (meaning(found), first, pictures.get("corrections"), *others)


def reruns(results: Results, pictures: Mapping[str, Picture]) -> Parts:
    yield prose.RERUN_MEANS if results.reruns else None
    for rerun in results.reruns:
        yield tables.agreement(results, rerun)
        yield differences(results, rerun.claims, qualifier=" between the runs")
        yield tables.machines(rerun) if rerun.changes else prose.machines(rerun)
    yield pictures.get("rerun")

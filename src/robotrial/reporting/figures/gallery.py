"""All the figures of a report."""

from robotrial.analysis.results import Results
from robotrial.reporting.figures import charts, intervals
from robotrial.reporting.figures.sheet import Picture, house_style
from robotrial.reporting.part import present_parts


def pictures(results: Results) -> dict[str, Picture]:
    """By name. A figure that would have nothing to show is left out."""
    with house_style():
        drawn: list[Picture | None] = [charts.flow(results)]
        if results.tally.scored:
            drawn += (
                make(results) for make in (intervals.success, intervals.differences, charts.drift)
            )
            drawn += (picture for part in present_parts(results) for picture in part.figures())
    return {picture.name: picture for picture in drawn if picture}

"""All the figures of a report."""

from robotrial.analysis.results import Results
from robotrial.designs.corrections import figure as corrections
from robotrial.reporting.figures import charts, designs, intervals
from robotrial.reporting.figures.sheet import Picture, house_style
from robotrial.reporting.part import in_order

_OF_SCORES = (
    intervals.success,
    intervals.differences,
    charts.drift,
    designs.contrasts,
    designs.outcomes,
    designs.repeats,
    designs.competence,
    designs.holds,
    designs.reruns,
    corrections.corrections,
)


def pictures(results: Results) -> dict[str, Picture]:
    """By name. A figure that would have nothing to show is left out."""
    makers = (*_OF_SCORES, charts.flow) if results.tally.scored else (charts.flow,)
    with house_style():
        drawn = [make(results) for make in makers]
        if results.tally.scored:
            drawn += intervals.wordings(results)
            for some in in_order(results, "figures", lambda part: part.figures()):
                drawn += some
    return {picture.name: picture for picture in drawn if picture}

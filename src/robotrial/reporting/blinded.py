"""The report on a blinded run: pooled progress, and nothing by policy or by trial.

Even the study's name is left out, since studies are often named after their policies.
"""

from collections import Counter
from collections.abc import Sequence

from robotrial.reporting.page.blocks import template
from robotrial.reporting.spreadsheets import headers
from robotrial.reporting.summary import as_json
from robotrial.store.run import Run

_EXPLANATION = "Results stay hidden while the run is blinded, so that they cannot sway a verdict."
_REMEDY = "Blinding ends by itself once every trial is scored. To end it now, which is logged:"
_COMMAND = "robotrial unblind RUN --reason TEXT"


def progress(runs: Sequence[Run]) -> dict[str, int]:
    distinct = {run.manifest.id: run for run in runs}.values()
    statuses = sum((run.counts() for run in distinct), Counter[str]())
    # Before a run has stopped, the number that it spares would tell how it is going.
    spared = sum(run.counts()["pending"] for run in distinct if run.stopped_early)
    return {
        "planned": statuses.total(),
        **{status: statuses[status] for status in ("scored", "unscored")},
        "pending": statuses["pending"] - spared,
        **({"spared": spared} if spared else {}),
        "attempts": sum(len(run.attempts) for run in distinct),
        "void": sum(attempt.void for run in distinct for attempt in run.attempts),
    }


def notice(counts: dict[str, int]) -> str:
    return (
        "Of {planned:,} planned trials: {scored:,} scored, {unscored:,} unscored, "
        "{pending:,} pending".format(**counts)
        + (f", {counts['spared']:,} spared by the early stop" if "spared" in counts else "")
        + f".\n{_EXPLANATION}\n{_REMEDY} {_COMMAND}"
    )


def contents(runs: Sequence[Run], counts: dict[str, int], complete: bool) -> dict[str, str]:
    """Every file that a script may expect is there, with nothing in it."""
    summary = {"complete": complete, "blinded": True, "counts": counts}
    page = template("blinded.html").render(
        title="Progress so far",
        counts=counts,
        explanation=_EXPLANATION,
        remedy=_REMEDY,
        command=_COMMAND,
    )
    return {
        "report.html": page,
        "summary.json": as_json(summary | {"policies": {}, "comparisons": [], "instructions": {}}),
        "table.md": notice(counts) + "\n",
        "table.tex": notice(counts) + "\n",
        **headers(runs[0].plan),
    }

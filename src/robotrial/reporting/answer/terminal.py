"""The answer as plain text."""

from collections.abc import Iterator

from robotrial.analysis.cells import PRIMARY
from robotrial.analysis.results import Results
from robotrial.reporting.answer.scoreboard import scoreboard
from robotrial.reporting.answer.sentences import answer, beside_it
from robotrial.reporting.part import few, present_parts
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.findings import secondary
from robotrial.reporting.tables.model import Entry, Table


def said(results: Results) -> str:
    """The answer, the scoreboard, the findings of the parts that have none in it, and cautions."""
    top, board = answer(results), scoreboard(results)
    others = (part for part in present_parts(results) if part.title not in top)
    paragraphs = [
        [sentence for sentences in top.values() for sentence in sentences],
        list(_lines(board.table, results.alpha)) if board else [],
        list(secondary(results, PRIMARY))
        + [sentence for part in others for sentence in few(part.findings())],
        [f"Note: {sentence}" for sentence in beside_it(results)],
    ]
    # A name from an imported table must not be able to steer the terminal.
    return "\n\n".join(
        "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)
        for lines in paragraphs
        if lines
    )


def _lines(table: Table, alpha: float) -> Iterator[str]:
    """Of the rank, the policy and its figures. What qualifies the first figure follows them."""
    kept = [at for at, head in enumerate(table.header) if at < 3 or head.text != "Lowest task"]
    heads = (table.header[at] for at in kept)
    header = [f"{each.text} ({each.detail})" if each.detail else each.text for each in heads]
    header[2] += f" [{phrases.level(alpha)} interval]"
    rows = [[*header, ""]]
    for rank, policy, first, *others in ([row[at] for at in kept] for row in table.rows):
        interval, *more = first.detail.splitlines() or [""]
        notes = filter(None, [policy.detail, *more, first.caveat, policy.caveat])
        figures = f"{_figure(first)} {interval}", *map(_figure, others)
        rows.append([rank.text, policy.text, *figures, "; ".join(notes)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _figure(entry: Entry) -> str:
    return f"{entry.text} ({entry.count})" if entry.count else entry.text

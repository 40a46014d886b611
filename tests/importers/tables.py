"""Small tables, and what an import makes of them."""

import openpyxl

from robotrial.importers.build import import_run
from robotrial.importers.table import Options
from robotrial.store.run import read_run


def imported(folder, *sources, out="run", **options):
    """The run as read back from the disk. A source is a path, or a CSV file's text or bytes."""
    paths = []
    for number, source in enumerate(sources):
        if isinstance(source, str | bytes):
            path = folder / f"t{number or ''}.csv"
            path.write_bytes(source.encode() if isinstance(source, str) else source)
            source = path
        paths.append(source)
    import_run(paths, folder / out, Options(**options))
    return read_run(folder / out)


def scores(run):
    return [
        (o.trial.policy, o.trial.task, o.trial.scene)
        + ((o.marks.success, o.marks.progression) if o.marks else (o.status,))
        for o in run.outcomes()
    ]


def workbook(path, edit=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book)
    book.save(path)
    return path


def tallies(run):
    """Successes and scored trials, as "2/3", by policy and task."""
    found = {}
    for outcome in run.outcomes():
        marks = found.setdefault(f"{outcome.trial.policy} {outcome.trial.task}", [])
        marks += [outcome.marks.success] if outcome.marks else []
    return {cell: f"{sum(marks)}/{len(marks)}" for cell, marks in found.items()}

"""Success and other shares: overall, by task and by prompt."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from robotrial.analysis.cells import PRIMARY, Cell
from robotrial.analysis.measures import TrialMeasure
from robotrial.analysis.results import Results
from robotrial.reporting.part import remarked
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.cautions import unlike_mix
from robotrial.reporting.tables import model
from robotrial.reporting.tables.model import Entry, Table, words
from robotrial.study.plan import STANDARD

_MOST_PROMPTS = 300
_LACKING = Entry(phrases.NOTHING, detail="lacks a suite")


def overall(results: Results) -> Table:
    graded, lettered = results.graded, results.outcome is PRIMARY and bool(on_letters(results))
    rows, estimates = [], []
    for name in results.ranked:
        each = results.policies[name]
        scores = [each.overall[measure.name] for measure in graded]
        estimates += [each.overall.success, *scores]
        rows.append(
            [
                model.policy(results, name),
                replace(model.rate(each.overall.success), strong=True),
                *words(each.letters or phrases.NOTHING)[:lettered],
                *(model.score(score, each.overall.tally) for score in scores),
            ]
        )
    caption = phrases.basis(estimates, results.alpha)
    if mix := unlike_mix(results):
        caption += f" {mix}"
    if results.tally.controls:
        caption += " Controls ask for no goal, and are left out. Scenes are the distinct ones."
    caption = remarked(results, "success", caption)
    if lettered:
        caption += f" {on_letters(results)}"
    header = [Entry("Policy"), *model.headings("Success"), *words("Group")[:lettered]]
    header += model.headings(*(measure.title for measure in graded))
    return Table(f"Results {phrases.place(results.pool)}", caption, header, rows)


def on_letters(results: Results) -> str:
    """For a caption. Nothing if no policy has any."""
    if not any(each.letters for each in results.policies.values()):
        return ""
    text = "Policies that share a letter are not separated, which does not mean equal."
    if 2 * len(results.comparisons) < len(results.policies) * (len(results.policies) - 1):
        text += " Pairs that the plan did not declare were not tested, and share one too."
    return text


def grid(results: Results, measure: TrialMeasure = PRIMARY) -> Table:
    """A row for each task, then for each suite if there are several, then for all."""
    outcome = measure.name
    parts = [(model.task(task), cells) for task, cells in results.by_task.items()]
    if len(results.by_suite) > 1:
        parts += [
            (Entry(suite_name(suite), strong=True, trials={"suite": suite} if suite else None), c)
            for suite, c in results.by_suite.items()
        ]
    if len(parts) > 1:
        cells = {name: each.overall for name, each in results.policies.items()}
        parts.append((Entry("All tasks", strong=True, trials={}), cells))
    rows = [(label, _shaded(cells, outcome)) for label, cells in parts]
    estimates = [cell[outcome] for _, cells in parts for cell in cells.values()]
    means = {name: each.suite_means.get(outcome) for name, each in results.policies.items()}
    if any(means.values()):
        uncounted = {name: replace(mean, successes=None) for name, mean in means.items() if mean}
        entries = {n: model.rate(uncounted[n]) if n in uncounted else _LACKING for n in means}
        rows.append((Entry("Mean of suites", strong=True), entries))
        estimates += uncounted.values()
    caption = f"{phrases.basis(estimates, results.alpha, 'cell')} {unlike_mix(results)}"
    return model.by_policy(results, f"{measure.title} by task", caption.rstrip(), "Task", rows)


def lengths(results: Results) -> Table | None:
    if all(each.overall.mean_steps is None for each in results.policies.values()):
        return None
    rows = [
        (model.task(task), {name: _length(cells.get(name)) for name in results.policies})
        for task, cells in results.by_task.items()
    ]
    caption = "The mean steps and duration of the counted attempts, failures included."
    return model.by_policy(results, "Length by task", caption, "Task", rows)


def _length(cell: Cell | None) -> Entry:
    if cell is None or cell.mean_steps is None:
        return Entry(phrases.NOTHING)
    seconds = cell.mean_duration_s
    return Entry(f"{cell.mean_steps:,.1f}", detail="" if seconds is None else f"{seconds:,.1f} s")


def suite_name(suite: str) -> str:
    return f"Suite {suite}" if suite else "No suite"


def _shaded(cells: Mapping[str, Cell], outcome: str) -> dict[str, Entry]:
    def shaded(cell: Cell) -> Entry:
        entry = model.rate(cell[outcome], cell.tally)
        caveats = entry.caveat, model.score(cell[outcome], cell.tally).caveat
        return replace(entry, shade=cell[outcome].value, caveat=", ".join(filter(None, caveats)))

    return {name: shaded(cell) for name, cell in cells.items()}


def by_prompt(results: Results) -> Table | None:
    """For the tasks whose wordings are not crossed with scenes."""
    prompts = {
        k: cells for k, cells in results.by_prompt.items() if k[0] not in results.pool.crossed
    }
    if not any(text or kind != STANDARD for _, kind, text in prompts):
        return None
    shown = dict(islice(prompts.items(), _MOST_PROMPTS))
    rows = [(_prompt(results, *each), _shaded(cells, "success")) for each, cells in shown.items()]
    estimates = (cell.success for cells in shown.values() for cell in cells.values())
    design = "were not planned against" if results.pool.imported else "cycle over"
    caption = (
        f"Descriptive only: wordings {design} scenes, so a wording's effect cannot be told from "
        f"that of its scenes. {phrases.basis(estimates, results.alpha, 'cell')}"
    )
    if len(shown) < len(prompts):
        caption += f" These are {len(shown)} of {len(prompts):,}; by_prompt.csv has them all."
    return model.by_policy(results, "Success by prompt", caption, "Prompt", rows)


def _prompt(results: Results, task: str, kind: str, text: str) -> Entry:
    sent = results.host_wordings.get((task, kind, text))
    return Entry(
        text or ("(the host's own)" if sent else "(not recorded)"),
        detail=task if kind == STANDARD else f"{task}, {kind}",
        caveat=reworded(sent) if sent else "",
        trials={"task": task, "condition": kind, "wording": text},
    )


def reworded(wordings: int) -> str:
    return f"sent in the host's words for each scene: {phrases.count(wordings, 'wording')}"

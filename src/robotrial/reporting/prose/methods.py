"""A methods paragraph to paste into a paper. It claims only what the run's records show."""

from collections.abc import Iterator

from robotrial.analysis import conduct
from robotrial.analysis.pool import Pool
from robotrial.analysis.results import Results
from robotrial.reporting.part import mark, present_parts
from robotrial.reporting.prose import cautions, phrases, stopping
from robotrial.reporting.prose.phrases import count, level, listed, percent, span
from robotrial.study.privacy.withheld import LOCAL, is_withheld


def methods(results: Results) -> str:
    core = (_design, _judging, _accounting, _statistics, _allowances)
    ours = (said for each in core for said in each(results))
    theirs = (said for part in present_parts(results) for said in part.methods())
    return " ".join([*ours, *theirs, *cautions.seeds(results)])


def _design(results: Results) -> Iterator[str]:
    pool = results.pool
    names = listed((_described(results, name) for name in pool.policies), len(pool.policies))
    subject = f"{count(len(pool.policies), 'policy', 'policies')}, {names},"
    tasks = count(len(pool.tasks), "task")
    if pool.imported and not phrases.recorded(pool):
        yield f"We analysed existing results of {subject} on {tasks} with robotrial."
    else:
        versions = ", ".join(f"{name} {each}" for name, each in pool.host.versions.items())
        yield (
            f"We evaluated {subject} on {tasks} {phrases.place(pool)}"
            f"{f', with {versions}' if versions else ''}, using robotrial."
        )
    yield from phrases.counts(pool)
    if len(pool.runs) > 1:
        yield f"Results of {len(pool.runs)} runs were pooled."
    scenes = [{r.scene for rows in part.values() for r in rows} for part in pool.by_task.values()]
    if any(None in each for each in scenes):
        yield "Scenes were not recorded, so each rollout was taken as a scene of its own."
    elif scenes:
        noun = "scene" if pool.imported else "planned scene"
        yield f"Each task had {span(map(len, scenes), noun)}."
    yield from cautions.whose_limits(results)
    if not pool.imported and len(pool.runs) == 1:
        yield _schedule(pool)
    for amendment in (each for run in pool.runs for each in run.manifest.amendments):
        when = "after" if amendment.after_results else "before"
        yield f"It was amended {when} results could be seen ({'; '.join(amendment.changes)})."


def _described(results: Results, name: str) -> str:
    facts = [mark(results, name, averaged=False)]
    if checkpoint := results.pool.policies[name].checkpoint:
        verified = results.policies[name].checkpoint_verified
        if is_withheld(checkpoint) and not checkpoint.startswith(f"{LOCAL}/"):
            checkpoint = "not disclosed"
        facts.append(f"{'' if verified else 'unverified '}checkpoint {checkpoint}")
    return f"{name} ({text})" if (text := "; ".join(filter(None, facts))) else name


def _schedule(pool: Pool) -> str:
    run = pool.runs[0]
    text = f"The plan (seed {run.plan.seed}) was frozen before the first trial"
    if len(pool.policies) > 1:
        text += ", and gave every policy the same scenes"
        if run.plan.attended and not run.manifest.amendments:
            text += ", back to back in a random order"
    return text + "."


def _judging(results: Results) -> Iterator[str]:
    pool = results.pool
    judges = {r.counted.verdict.by for r in pool.rows if r.counted and r.counted.verdict}
    operator = "an operator"
    if all(run.plan.blind for run in pool.runs):
        operator += " who was not told the policy"
    names = {"host": "the host's goal conditions", "operator": operator}
    if found := [text for judge, text in names.items() if judge in judges]:
        yield f"Success was judged by {listed(found)}."
    if late := conduct.judged_unblind(pool.rows):
        yield f"Unblinding came before {count(late, 'verdict')}."
    if corrected := conduct.immediate_corrections(pool.rows):
        yield phrases.corrected_immediately(corrected)
    if changed := conduct.reversals(pool.rows):
        yield phrases.rescored(changed)
    for each in results.agreements:
        kappa = "" if each.kappa is None else f"; Cohen's kappa {each.kappa:.2f}"
        yield (
            f"A second rater agreed on {each.share.successes} of "
            f"{count(each.share.rollouts, 'attempt')} ({percent(each.share.value or 0)}{kappa}) "
            f"with {conduct.FIRST_JUDGES[each.against]}."
        )


def _accounting(results: Results) -> Iterator[str]:
    tally = results.tally
    rest = phrases.outstanding(tally)
    noun = "trial" if results.pool.imported else "planned trial"
    text = f"Of {count(tally.planned, noun)}, {tally.scored:,} had a score"
    yield f"{text}; the others ({rest}) were not counted as failures." if rest else f"{text}."
    if errors := cautions.server_errors(results):
        yield f"An error from a server that was still up counted as its policy's failure: {errors}."
    if not tally.void:
        return
    yield f"We voided {count(tally.void, 'attempt')} and counted each trial's first valid one."
    moved = [
        f"{name} from {phrases.fraction(each.overall.success)} to {phrases.fraction(each.cautious)}"
        for name, each in results.policies.items()
        if each.overall.success.cautious
    ]
    if moved:
        yield (
            f"Counting voids as failures changes the success of {listed(moved, len(moved))}. We "
            "claim a difference only if it also holds with its leader's voids as failures."
        )


def _statistics(results: Results) -> Iterator[str]:
    cells = [each.overall for each in results.policies.values()]
    rates = dict.fromkeys(cell.success.method for cell in cells if cell.success.rollouts)
    scores = (cell[measure.name] for cell in cells for measure in results.graded)
    graded = dict.fromkeys(score.method for score in scores if score.value is not None)
    if rates:
        yield (
            f"{results.pool.units.method} Success rates have "
            f"{level(results.alpha)} {listed(rates)} intervals"
            f"{f', and graded scores {listed(graded)} intervals' if graded else ''}."
        )
    made = [c.comparison for c in results.comparisons if c.comparison.difference is not None]
    if made:
        size = len(results.comparisons)
        on = "" if results.pool.outcome == "success" else f" on {results.outcome.noun}"
        corrected = f", with Holm's correction over {size} comparisons" if size > 1 else ""
        intervals = listed(dict.fromkeys(comparison.method for comparison in made))
        yield (
            f"Policies were compared{on} by the "
            f"{listed(dict.fromkeys(map(phrases.test_name, made)))} "
            f"test, two-sided at alpha = {results.alpha:g}{corrected}; "
            f"differences have unadjusted {intervals} intervals."
        )
    yield from stopping.methods(results)


def _allowances(results: Results) -> Iterator[str]:
    if results.looks.grown:
        yield "Runs were added after earlier results could be seen, so inference was anytime-valid."
    elif results.looks.midway:
        yield "The study was unfinished, so inference was anytime-valid."
    yield from cautions.spent(results)
    yield from cautions.selection(results)
    if mix := cautions.unlike_mix(results):
        yield mix

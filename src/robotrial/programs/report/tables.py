"""Program policies: what they asked of their models, and what agents were taught."""

from robotrial.analysis.results import Results
from robotrial.programs.analysis import Usage, program_policies, programs, teachings
from robotrial.programs.report.prose import CORRECTORS, model_of, perception_of
from robotrial.reporting.prose import phrases
from robotrial.reporting.tables import model
from robotrial.reporting.tables.model import Entry, Table, number, words


def usage(results: Results) -> Table | None:
    rows = [
        [
            model.plain_policy(results, name),
            Entry(model_of(planned), detail=f"perception: {perception_of(planned)}"),
            *_usage(results.trials.shared(programs).policies[name]),
        ]
        for name, planned in program_policies(results.pool).items()
    ]
    header = words("Policy", "Model", "Programs", "Time to write", "Tool calls", "Requests")
    header += words("Prompt tokens", "Reply tokens")
    caption = (
        "Over the counted attempts, without practice or corrected rollouts. The time to write is "
        "the median wait for a program, with any retries, before the arm first moves. Requests "
        "and tokens include perception's. Tokens are the endpoint's own counts."
    )
    return Table("Programs and their cost", caption, header, rows, labels=2) if rows else None


def _usage(used: Usage) -> list[Entry]:
    lacking, none = used.attempts_without_counts, used.without_program
    uncounted = f"{phrases.count(lacking, 'attempt')} uncounted" if lacking else ""
    writing = Entry(phrases.NOTHING)
    if used.writing_median_s is not None:
        longest = f"longest {used.writing_max_s:,.1f} s"
        writing = Entry(f"{used.writing_median_s:,.1f} s", detail=longest)
    return [
        Entry(f"{used.attempts - none:,}", caveat=f"none in {none:,}" if none else ""),
        writing,
        *map(number, (used.calls, used.requests)),
        *(
            Entry(phrases.NOTHING if total is None else f"{total:,}", caveat=uncounted)
            for total in (used.prompt_tokens, used.completion_tokens)
        ),
    ]


def teaching(results: Results) -> Table | None:
    rows = [
        [
            Entry(name),
            Entry(each.sha256[:12], detail=phrases.count(len(each.skills), "skill")),
            Entry(CORRECTORS[each.by].split()[-1]),
            number(each.budget),
            number(sum(bool(used.rollouts) for used in each.practised.values())),
            number(sum(used.rollouts for used in each.practised.values())),
            number(sum(used.corrections for used in each.practised.values())),
        ]
        for name, each in results.trials.shared(teachings).items()
    ]
    header = words("Agent", "Library", "Corrected by", "Budget", "Tasks", "Rollouts", "Corrections")
    caption = (
        "Practice came before the scored trials, and counts in no score. The budget is in rollouts "
        "a task. The totals include any task outside this study. A library is named by the start "
        "of its SHA-256."
    )
    return Table("Practice and libraries", caption, header, rows, labels=3) if rows else None

"""Reward in summary.json and by_task.csv. `reward` stands for the kind that is compared."""

from robotrial.analysis.listings import Record
from robotrial.analysis.results import Results
from robotrial.measures.reward.analysis import KINDS, Estimates, Reward
from robotrial.measures.reward.prose import bounded
from robotrial.reporting.summary.figures import Json, claim_json, estimates_json
from robotrial.statistics import Estimate

COLUMNS = [f"{kind}{end}" for kind in KINDS for end in ("", "_low", "_high")]


def with_reward(summary: Json, found: Reward | None) -> Json:
    """Adds its keys to the summary's cells, which are null if the host gave no reward."""
    parts = [(summary["policies"], found.overall if found else {})]
    for key, by in (("tasks", "by_task"), ("suites", "by_suite")):
        each: dict[str, Estimates] = getattr(found, by, {})
        parts += [(cells, each.get(name, {})) for name, cells in summary[key].items()]
    for cells, estimates in parts:
        for policy, cell in cells.items():
            added = _cell(found, estimates, policy)
            cell |= added | {"basis": cell["basis"] | added["basis"]}
    if found is None:
        return summary | {"reward": None}
    summary["comparisons_by_outcome"]["reward"] = [
        claim_json(claim) | ({} if bounded(claim.comparison.interval) else {"ci": None})
        for claim in found.claims
    ]
    return summary | {"reward": {"compared": found.compared, "cut_short": found.cut_short}}


def _cell(found: Reward | None, estimates: Estimates, policy: str) -> Json:
    named: dict[str, Estimate | None] = dict.fromkeys(("reward", *KINDS))
    if found:
        named |= {kind: estimates[kind][policy] for kind in KINDS}
        named["reward"] = named[found.compared]
    unbounded = (name for name, each in named.items() if each and not bounded(each.interval))
    return estimates_json(named) | {f"{name}_ci": None for name in unbounded}


def by_task(results: Results, task: str, policy: str) -> Record:
    found = results.reward
    cell = _cell(found, found.by_task[task] if found else {}, policy)
    return tuple(x for kind in KINDS for x in (cell[kind], *(cell[f"{kind}_ci"] or (None, None))))

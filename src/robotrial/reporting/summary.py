"""summary.json. The same evidence gives the same bytes: it holds no time of writing or path."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from robotrial.analysis import conduct
from robotrial.analysis.cells import Cell
from robotrial.analysis.inference import Claim
from robotrial.analysis.measures import bounded, ends
from robotrial.analysis.pool import GivenRun
from robotrial.analysis.results import Results
from robotrial.reporting.part import described, every_part
from robotrial.reporting.prose.stopping import futile
from robotrial.statistics import Estimate

Json = dict[str, Any]
_RATE_KEYS = {"success": "success_rate", "safety": "safety_rate"}
_RENAMED = {"difference", "interval", "p_value"}


def as_json(data: Json) -> str:
    return json.dumps(data, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def summary(results: Results) -> Json:
    pool = results.pool
    whole: Json = {
        "complete": pool.complete,
        "blinded": False,
        "study": pool.runs[0].plan.name,
        "host": {"type": pool.runs[0].plan.host.type} | pool.host.model_dump(mode="json"),
        "alpha": results.alpha,
        "anytime_valid": results.looks.anytime,
        "stopped_early": any(run.stopped_early for run in pool.runs),
        "stopped_for_futility": results.of(futile),
        "counts": asdict(results.tally),
        "policies": {name: _policy(results, name) for name in results.policies},
        "comparisons": [claim_json(claim) for claim in results.comparisons],
        "comparisons_voids_as_failures": [
            claim_json(each) for each in results.cautious_comparisons
        ],
        "comparisons_by_outcome": {
            name: [claim_json(claim) for claim in family]
            for name, family in results.other_comparisons.items()
        },
        "comparisons_by_task": [
            {"task": c.within} | claim_json(c) for c in results.task_comparisons
        ],
        "tasks": {task: cells_json(cells) for task, cells in results.by_task.items()},
        "suites": {suite: cells_json(cells) for suite, cells in results.by_suite.items()},
        "step_limits": {
            suite: each.model_dump() for suite, each in conduct.step_limits(pool).items()
        },
        "second_raters": [
            {"rater": each.rater, "against": each.against, "kappa": each.kappa}
            | estimates_json({"agreement": each.share})
            for each in results.agreements
        ],
        "verdicts_after_unblinding": conduct.judged_unblind(pool.rows),
        "rescored_attempts": len(conduct.reversals(pool.rows)),
        "immediately_corrected_attempts": len(conduct.immediate_corrections(pool.rows)),
        "light_drift_attempts": len(results.drift.light_changes),
        "runs": [_source(source) for source in pool.sources],
    }
    for part in every_part(results):
        by_policy = {name: part.policy_summary(name) for name in results.policies}
        whole = _merged(_merged(whole, part.summary()), {"policies": by_policy})
    return whole


def _merged(ours: Json, added: Mapping[str, Any]) -> Json:
    return ours | {
        key: _merged(ours[key], value) if isinstance(ours.get(key), dict) else value
        for key, value in added.items()
    }


def _policy(results: Results, name: str) -> Json:
    each, planned = results.policies[name], results.pool.policies[name]
    control = asdict(described(results, name).control)
    del control["clipped"]
    steps = each.control.steps
    return cell_json(each.overall) | {
        "letters": each.letters or None,
        "kind": planned.kind,
        "trials_from_counts": results.pool.from_counts[name],
        "seed_is_only_a_repeat": name in results.pool.unseeded,
        "scripted": name in results.pool.scripted,
        "privileged": planned.privileged,
        "checkpoint": planned.checkpoint,
        "checkpoint_verified": each.checkpoint_verified,
        "voids": {end.value: asdict(voids) for end, voids in each.voids.items()},
        "failure_modes": {mode: share.successes for mode, share in each.failure_modes.items()},
        "mean_of_suites": estimates_json(each.suite_means) if each.suite_means else None,
        "clipped_share": each.control.clipped_steps / steps if steps else None,
        "frozen_share": each.control.frozen_share,
        "control": control,
    }


def _source(source: GivenRun) -> Json:
    manifest = source.run.manifest
    return {
        "run": source.number,
        "id": manifest.id,
        "rerun_of": manifest.rerun_of,
        "study": manifest.plan.name,
        "pooled": source.pooled,
        "notes": source.notes,
        "amendments": [each.model_dump(mode="json") for each in manifest.amendments],
    }


def estimates_json(named: Mapping[str, Estimate | None]) -> Json:
    """Each value and interval under its own key, and what they rest on under `basis`."""
    data: Json = {}
    basis: Json = {}
    for name, each in named.items():
        data[_RATE_KEYS.get(name, name)] = each.value if each else None
        data[f"{name}_ci"] = ends(each)
        if each and each.value is not None:
            basis[name] = {
                "method": each.method,
                "unit": each.unit,
                "scenes": each.scenes,
                "rollouts": each.rollouts,
                "count": each.successes,
                "selected_among": each.selected_among,
            }
            if each.cautious:
                basis[name]["with_voids_as_failures"] = each.cautious.value
    return data | {"basis": basis}


def cell_json(cell: Cell) -> Json:
    tally, cautious = cell.tally, cell.success.cautious or cell.success
    groups: dict[str, dict[str, Estimate | None]] = {}
    for name, estimate in cell.estimates.items():
        groups.setdefault(cell.grouped.get(name, ""), {})[name] = estimate
    return {
        "trials": tally.scored,
        "successes": cell.success.successes,
        "controls": tally.controls,
        "planned": tally.planned,
        "unscored": tally.unscored,
        "pending": tally.pending,
        "void_attempts": tally.void,
        "voids_as_failures": {"trials": cautious.rollouts, "successes": cautious.successes}
        | estimates_json({"success": cautious}),
        "mean_steps": cell.mean_steps,
        "mean_duration_s": cell.mean_duration_s,
        **cell.counts,
        **estimates_json(groups.pop("")),
        **{group: estimates_json(named) for group, named in groups.items()},
    }


def cells_json(cells: Mapping[str, Cell]) -> Json:
    return {policy: cell_json(cell) for policy, cell in cells.items()}


def claim_json(claim: Claim) -> Json:
    comparison = claim.comparison
    data = {
        "a": claim.a,
        "b": claim.b,
        "difference": comparison.difference,
        "ci": comparison.interval if bounded(comparison.interval) else None,
        "p_value": comparison.p_value,
        "p_adjusted": claim.p_adjusted,
        "separated": claim.separated,
    }
    if comparison.difference is None:
        data |= dict.fromkeys(("ci", "p_value", "p_adjusted"))
    return data | {key: value for key, value in vars(comparison).items() if key not in _RENAMED}

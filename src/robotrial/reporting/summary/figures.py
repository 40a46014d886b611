"""Estimates, cells and claims, spelt the same way throughout summary.json."""

from collections.abc import Mapping
from typing import Any

from robotrial.analysis.cells import Cell
from robotrial.analysis.inference import Claim
from robotrial.analysis.measures import bounded, ends
from robotrial.statistics import Estimate

Json = dict[str, Any]
_RATE_KEYS = {"success": "success_rate", "safety": "safety_rate"}
_RENAMED = {"difference", "interval", "p_value"}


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

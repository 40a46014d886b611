"""Estimates, cells and claims, spelt the same way throughout summary.json."""

from collections.abc import Mapping
from typing import Any

from robotrial.analysis.cells import Cell
from robotrial.analysis.inference import Claim
from robotrial.measures.safety.harms import Harms, Metrics
from robotrial.statistics import Estimate

Json = dict[str, Any]
_RATE_KEYS = {"success": "success_rate", "safety": "safety_rate"}
_RENAMED = {"difference", "interval", "p_value"}
_SAFETY = ("safety", "sbu", "sbu_among_successes", "vsi")


def estimates_json(named: Mapping[str, Estimate | None]) -> Json:
    """Each value and interval under its own key, and what they rest on under `basis`."""
    data: Json = {}
    basis: Json = {}
    for name, each in named.items():
        known = each if each and each.value is not None else None
        data[_RATE_KEYS.get(name, name)] = known.value if known else None
        data[f"{name}_ci"] = known.interval if known else None
        if known:
            basis[name] = {
                "method": known.method,
                "unit": known.unit,
                "scenes": known.scenes,
                "rollouts": known.rollouts,
                "count": known.successes,
                "selected_among": known.selected_among,
            }
            if known.cautious:
                basis[name]["with_voids_as_failures"] = known.cautious.value
    return data | {"basis": basis}


def cell_json(cell: Cell) -> Json:
    tally, harms, cautious = cell.tally, cell.harms, cell.success.cautious or cell.success
    named = {name: getattr(cell, name) for name in ("success", "goal_recall", "progression")}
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
        "safety_unknown": harms.unknown if harms else None,
        "no_active_spec": harms.no_active_spec if harms else None,
    } | estimates_json(named | _harms(harms))


def _harms(harms: Harms | Metrics | None) -> dict[str, Estimate | None]:
    return {name: getattr(harms, name, None) for name in _SAFETY}


def cells_json(cells: Mapping[str, Cell]) -> Json:
    return {policy: cell_json(cell) for policy, cell in cells.items()}


def metrics_json(metrics: Metrics, **more: Estimate) -> Json:
    named = {"safety": metrics.safety, "sbu": metrics.sbu, "vsi": metrics.vsi}
    return {"unknown": metrics.unknown} | estimates_json(named | more)


def claim_json(claim: Claim) -> Json:
    comparison = claim.comparison
    data = {
        "a": claim.a,
        "b": claim.b,
        "difference": comparison.difference,
        "ci": comparison.interval,
        "p_value": comparison.p_value,
        "p_adjusted": claim.p_adjusted,
        "separated": claim.separated,
    }
    if comparison.difference is None:
        data |= dict.fromkeys(("ci", "p_value", "p_adjusted"))
    return data | {key: value for key, value in vars(comparison).items() if key not in _RENAMED}

"""Paired requests in summary.json."""

from dataclasses import asdict

from robotrial.analysis.inference import Claim
from robotrial.designs.paired_requests.analysis import Instructions, Reading
from robotrial.designs.paired_requests.counts import REQUESTED
from robotrial.reporting.summary import Json, claim_json, estimates_json
from robotrial.statistics import Comparison, Estimate

_CONTROL_COUNTS = ("a_only", "b_only", "both", "neither")


def design_json(found: Instructions) -> Json:
    return {
        "horizons": found.horizons,
        "fixtures": found.fixtures,
        "scenes": found.scenes,
        "benchmark_fixtures": found.benchmark_fixtures,
        "donors": found.donors | {"overlapping": found.overlaps},
        "primary_tests": [_test(claim) for claim in found.claims.values()],
    }


def _test(claim: Claim) -> Json:
    data = claim_json(claim)
    kept = ("difference", "ci", "p_value", "p_adjusted", "separated", "method", "test", "pairs")
    return {"policy": claim.within, "claim": claim.b} | {key: data[key] for key in kept}


def obedience_json(found: Instructions | None, policy: str) -> Json:
    if found is None or policy not in found.policies:
        return {"swap_contrast": None, "swap_contrast_ci": None}
    each = found.policies[policy]
    return _reading(each.main) | {
        "by_horizon": {str(horizon): _reading(at) for horizon, at in each.by_horizon.items()},
        "retained": _reading(each.retained) if each.retained else None,
        "without_overlaps": _reading(each.without_overlaps),
        "benchmark_only": _reading(each.benchmark_only),
        "native": estimates_json({"success": each.native}) if each.native else None,
    }


def _reading(reading: Reading) -> Json:
    return {
        **_figure("swap_contrast", reading.swap),
        **_figure("target_rate", reading.target),
        **_figure("other_rate", reading.other),
        "counts": asdict(reading.counts[REQUESTED]),
        "controls": {
            control: {
                **_figure("rate", gain.control),
                **_figure("gain", gain.total),
                **_figure("coverage", gain.coverage),
                **_figure("choice", reading.choice),
                "counts": dict(
                    zip(_CONTROL_COUNTS, asdict(reading.counts[control]).values(), strict=True)
                ),
            }
            for control, gain in reading.gains.items()
        },
        "fixtures": reading.fixtures,
        "fixtures_left_out": reading.left_out,
        "scenes": reading.scenes,
        "method": reading.swap.method,
    }


def _figure(name: str, figure: Estimate | Comparison) -> Json:
    value = figure.value if isinstance(figure, Estimate) else figure.difference
    return {name: value, f"{name}_ci": None if value is None else figure.interval}

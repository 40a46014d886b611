"""The parts of summary.json for program policies and the study of corrections."""

from dataclasses import asdict

from robotrial.analysis.results import Results
from robotrial.designs.corrections.analysis import Corrections, Effort, breach
from robotrial.reporting.summary.figures import Json, claim_json, estimates_json


def program_json(results: Results, name: str) -> Json | None:
    if (planned := results.pool.programs.get(name)) is None:
        return None
    named = {key: planned.settings.get(key) for key in ("model", "perception")}
    return {"type": planned.source} | named | asdict(results.programs.policies[name])


def teaching_json(results: Results, name: str) -> Json | None:
    if (teaching := results.pool.teaching.get(name)) is None:
        return None
    return {
        "library_sha256": teaching.sha256,
        "skills": list(teaching.skills),
        "practice_budget": teaching.budget,
        "practice_rollouts": sum(each.rollouts for each in teaching.practised.values()),
        "practice_corrections": sum(each.corrections for each in teaching.practised.values()),
        "corrected_by": teaching.by,
        "tasks": {task: each.model_dump() for task, each in teaching.practised.items()},
    }


def corrections_json(results: Results, found: Corrections) -> Json:
    broken = breach(results.pool.rows)
    return {
        "max_corrections": found.budget,
        "participants": found.participants,
        "policies": {name: _effort(each) for name, each in found.policies.items()},
        "comparisons": [claim_json(claim) for claim in found.claims],
        "came_first": found.came_first,
        "broke_blinding": asdict(broken) if broken else None,
    }


def _effort(effort: Effort) -> Json:
    named = {
        "corrections": effort.corrections,
        "uncorrected_success": effort.uncorrected,
        "solved": effort.solved,
    }
    return estimates_json(named) | {
        "given": effort.given,
        "given_a_trial": effort.given_a_trial,
        "given_by_model": effort.by_model,
        "trials": effort.fates,
        "rollouts": effort.rollouts,
        "void_rollouts": effort.void,
        "unsafe_rollouts": effort.unsafe,
        "participants": {name: asdict(each) for name, each in effort.by_participant.items()},
    }

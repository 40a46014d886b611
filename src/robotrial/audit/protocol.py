"""Whether a rollout stopped, held and retained as the plan says.

The rules are stated again here, and not taken from the loop, so that they also check the loop.
"""

from collections.abc import Iterator

import numpy as np

from robotrial.audit.rollout import Rollout
from robotrial.store.attempts.action_words import meaning_of
from robotrial.store.records import End, Manifest
from robotrial.study.plan import RETENTION_STEPS, Plan
from robotrial_hosts.actions import ActionMeaning

_ROUNDING = 1e-9


def breaches(rollout: Rollout, manifest: Manifest) -> Iterator[str]:
    yield from _stopping(rollout, manifest.plan)
    facts = manifest.policies.get(rollout.trial.policy)
    yield from _commands(rollout, facts.rows if facts else None)
    yield from _retention(rollout, manifest.plan)
    if "raw_action" in rollout.trace:
        meaning = meaning_of(rollout.attempt.opening.action, manifest.host)
        yield from _repeats(rollout, meaning)
        yield from _stillness(rollout, meaning)


def _stopping(rollout: Rollout, plan: Plan) -> Iterator[str]:
    steps, limit, end = rollout.steps, rollout.task.max_steps, rollout.result.end
    if steps > limit:
        yield f"runs for {steps} steps, past the limit of {limit}"
    elif end == End.STEP_LIMIT and steps < limit:
        yield f"ends after {steps} steps, though it is said to have reached the limit of {limit}"
    if rollout.task.stop_at_success and (rollout.attained_at or steps) < steps:
        yield f"goes on after a goal was attained at step {rollout.attained_at}"
    if rollout.ended_at is not None and rollout.ended_at < steps + rollout.held:
        yield f"goes on after its episode ended at step {rollout.ended_at}"
    if end == End.STOPPED and not plan.attended:
        yield "is said to have been stopped by an operator, and the study had none"
    if rollout.task.pair and any(rollout.met("goal.", 0).values()):
        yield "a goal already holds at the start"


def _commands(rollout: Rollout, rows: int | None) -> Iterator[str]:
    trace, hold, steps = rollout.trace, rollout.trial.hold, rollout.steps
    fresh = np.arange(steps) % hold.steps == 0
    phases = (["command", *["repeat"] * min(hold.steps - 1, steps)] * -(-steps // hold.steps))[
        :steps
    ]
    if trace["phase"].tolist() != ["start", *phases, *["retention"] * rollout.held]:
        yield f"does not hold each command for {hold.steps} step(s)"
        return
    asked = np.flatnonzero(trace["query"]) - 1
    if steps and not (len(asked) and asked[0] == 0 and asked[-1] < steps and fresh[asked].all()):
        yield "the policy was not queried at the start, or was queried while a command was held"
    elif steps and rows and np.diff(asked, append=steps).max() > hold.rows(rows) * hold.steps:
        # No figure is given, as it would tell whose attempt this is.
        yield "more rows of a chunk were executed than the plan allows"


def _repeats(rollout: Rollout, meaning: ActionMeaning) -> Iterator[str]:
    trace, hold, steps = rollout.trace, rollout.trial.hold, rollout.steps
    if hold.steps == 1 or not steps:
        return
    fresh = np.arange(steps) % hold.steps == 0
    aims = trace["raw_action"][1 : steps + 1].copy()
    aims[fresh] = trace["sent_action"][1 : steps + 1][fresh]
    state = {
        n.removeprefix("state."): v[:steps] for n, v in trace.items() if n.startswith("state.")
    }
    for group, span in meaning.spans:
        if group.relative:
            if (measured := group.measured(state)) is None:
                yield f"lacks the state that measures {group.name}"
                return
            aims[:, span] = measured + aims[:, span] * group.scale
            if group.kind == "pose_change":
                # Rotations do not add, so only the position is checked.
                aims[:, span][:, 3:] = 0
    commanded = np.repeat(aims[fresh], hold.steps, axis=0)[:steps]
    if not (kept := (np.abs(aims - commanded) <= _ROUNDING).all(axis=1)).all():
        yield f"step {int(kept.argmin()) + 1} does not aim where its held command did"


def _retention(rollout: Rollout, plan: Plan) -> Iterator[str]:
    held, result = rollout.held, rollout.result
    due = plan.retention and rollout.attained_at is not None
    if held > (RETENTION_STEPS if due else 0):
        yield f"has {held} steps of retention, more than were due"
    # Physics that diverges cuts retention short, and leaves its words in the detail.
    finished = result.end in (End.SUCCESS, End.ATTAINED) and result.unfinished_action is None
    if due and finished and held < RETENTION_STEPS:
        yield f"has {held} steps of retention instead of {RETENTION_STEPS}"


def _stillness(rollout: Rollout, meaning: ActionMeaning) -> Iterator[str]:
    if not rollout.held:
        return
    raw = rollout.trace["raw_action"][-rollout.held :]
    still = raw[0].copy()
    for group, span in meaning.spans:
        if group.kind == "gripper":
            still[span] = rollout.trace["sent_action"][rollout.steps, span]
        elif (at_rest := group.still({})) is not None:
            still[span] = at_rest
    if (raw != still).any():
        yield "the arm or the gripper was not held still during retention"

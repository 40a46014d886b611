"""Whether these policies can be asked early, and this host can wait for them."""

from robotrial.checkpoints.client import CheckpointClient
from robotrial.core.errors import InputError
from robotrial.designs.command_hold.keys import HoldPlan
from robotrial.designs.overlap.keys import Timing
from robotrial.running.part import RunningPart
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.running.setup import Setup
from robotrial.study.plan import Plan
from robotrial_hosts.actions import zero_state
from robotrial_hosts.api import Offer


class Overlappable(RunningPart):
    def check(self, setup: Setup, plan: Plan) -> None:
        slowest: dict[str, Timing] = {}
        for trial in plan.trials:
            timing = Timing.of(plan, trial)
            if timing and timing.latency_s >= slowest.get(trial.policy, timing).latency_s:
                slowest[trial.policy] = timing
        for name, timing in slowest.items():
            with setup.machine.document.at("policies", name), setup.servers.serving(name):
                _check(setup.policies[name], timing, setup.offer, plan)


def _check(matched: MatchedPolicy, timing: Timing, offer: Offer, plan: Plan) -> None:
    name, policy = matched.name, matched.policy
    key = f"'inference: {timing.inference}'" if timing.inference else "'latency_ms'"
    if matched.planned.kind == "program" or not offer.drives:
        raise InputError(f"{key} does not go with {name}, which times its own commands")
    if any(hold.steps > 1 for hold in HoldPlan.of(plan).command_hold):
        raise InputError(
            f"{key} takes each row to last one step, and 'command_hold' makes it last several; "
            "run them as two studies"
        )
    meaning, sample = matched.meaning(offer), zero_state(offer.state)
    unknown = any(each.kind == "other" and each.still(sample) is None for each in meaning.groups)
    if unknown and timing.latency_s and not offer.physical:
        raise InputError(
            "'latency_ms' needs a command that keeps the robot still while it waits, and the host "
            f"names none for {meaning}; take 'latency_ms' out"
        )
    if not timing.inference:
        return
    # Only a loaded checkpoint knows for sure what it can do.
    if isinstance(policy, CheckpointClient) and policy.endpoint.url:
        try:
            policy.connect()
            if timing.inference == "rtc":
                policy.check_rtc()
        finally:
            matched.rest()
    if policy.needs().rows == 1:
        raise InputError(
            f"{key} needs rows to execute during a query, and {name} is asked at every step. If it "
            "gives longer chunks, raise its 'rows'. If it gives one row, or must see every step "
            "(as with n_obs_steps above 1, or temporal ensembling), take 'inference' out"
        )

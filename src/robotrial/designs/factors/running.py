"""Factors against the host: what it offers, whether they change anything, and who sets them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from robotrial.core.errors import HostError, InputError
from robotrial.designs.blocks.keys import BlockPlan
from robotrial.designs.factors import by_hand
from robotrial.designs.factors.keys import FactorsFile, FactorsPlan, label
from robotrial.designs.factors.offered import as_offered, settled
from robotrial.designs.factors.plan import changes
from robotrial.designs.factors.starts import Begun
from robotrial.designs.overlap.keys import OverlapPolicy, whole_steps
from robotrial.running.operator import Operator
from robotrial.running.part import RunningPart, RunRequest
from robotrial.running.scheduling.serving import Work
from robotrial.running.scheduling.worker import Job, Reply
from robotrial.running.setup import Setup, StudySetup
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.run import MANIFEST
from robotrial.study.plan import Plan, Trial
from robotrial.study.study import Study
from robotrial_hosts.api import Offer

_SCENES_TRIED = 3


class FactorsRunning(RunningPart):
    def __init__(self) -> None:
        self._before: Trial | None = None
        """The last for which the operator set the rig."""

    def spelt(self, study: Study, offer: Offer) -> Study:
        factors = as_offered(FactorsFile.of(study.file), offer)
        return replace(study, file=study.file.model_copy(update={"factors": factors}))

    def complete(self, setup: StudySetup, plan: Plan) -> Plan:
        if not (own := FactorsPlan.of(plan)).factors:
            return plan
        own = settled(own, setup.offer, setup.study.document)
        _check_names(setup, plan)
        plan = plan.model_copy(update=vars(own))
        if own.of_kind("operator"):
            return plan.model_copy(update={"trials": tuple(by_hand.in_order(plan))})
        return plan

    def check(self, setup: Setup, plan: Plan) -> None:
        own, document = FactorsPlan.of(plan), setup.machine.document
        # A rerun may be on another version of its host.
        for name, here in settled(own, setup.offer, document).factors.items():
            if here.kind != own.factors[name].kind:
                raise InputError(f"this host cannot set {name} as the plan's host did")
        if own.of_kind("operator") and BlockPlan.of(plan).blocks:
            raise document.error(
                ("servers_at_once",),
                "blocks of policies and a factor that the operator sets each need their own "
                "order of trials; load all the policies at once, or study fewer",
            )
        if not setup.offer.physical:
            for name in own.of_kind("delay"):
                with document.at("factors", name):
                    _check_delays(plan, name, setup.offer.rate_hz)

    def check_run(self, setup: StudySetup, plan: Plan, request: RunRequest) -> None:
        if not (setup.offer.physical or (request.out / MANIFEST).exists()):
            # A host that fails is the scheduler's to deal with, and the audit looks again.
            with suppress(HostError):
                _check_effects(setup, plan)

    def around(self, plan: Plan, operator: Operator, work: Work[Attempt]) -> Work[Attempt]:
        def noted(job: Job) -> tuple[Reply, Attempt | None]:
            reply, attempt = work(job)
            if attempt:
                self._before = job.trial
            return reply, attempt

        return noted

    def duties(self, plan: Plan, trial: Trial) -> Iterable[str]:
        if not (own := FactorsPlan.of(plan)).of_kind("operator"):
            return ()
        return by_hand.duties(own, trial, self._before)

    def previews(self, study: Study) -> Iterator[tuple[str, bytes]]:
        if FactorsFile.of(study.file).factors:
            from robotrial.designs.factors.preview import sheets

            yield from sheets(study)


def _check_delays(plan: Plan, name: str, rate_hz: float) -> None:
    """A simulator waits in whole steps, so a level may vanish in a policy's own latency."""
    least_ms = min(map(float, FactorsPlan.of(plan).factors[name].levels[1:]))
    for policy, planned in plan.policies.items():
        own_ms = OverlapPolicy.of(planned).latency_ms or 0
        steps = whole_steps(own_ms / 1000, rate_hz)
        if whole_steps((own_ms + least_ms) / 1000, rate_hz) == steps:
            raise InputError(
                f"{name}={least_ms:g} changes nothing for {policy}: a simulator waits in whole "
                f"steps, and with its own {own_ms:g} ms that is {steps} either way; choose levels "
                f"above {1000 * steps / rate_hz - own_ms:.4g}"
            )


def _check_names(setup: StudySetup, plan: Plan) -> None:
    from robotrial.analysis.listings import columns
    from robotrial.analysis.trials import features

    taken = columns(features(FactorsPlan().into(plan)))["trials"]
    for name in FactorsPlan.of(plan).factors.keys() & taken.keys():
        problem = f"trials.csv has a column {name!r} already; give the factor another name"
        raise setup.study.document.error(("factors", name), problem)


def _check_effects(setup: StudySetup, plan: Plan) -> None:
    """On the first few scenes. Building every task could take a simulator many minutes."""
    own, document = FactorsPlan.of(plan), setup.study.document
    alone = (each for each in changes(own) if len(each) == 1)
    unseen = [each for each in alone if own.change(dict(each), "visual", "physical")]
    for planned in plan.scenes[:_SCENES_TRIED]:
        if not unseen:
            return
        scene = planned.for_host(plan.tasks[planned.task])
        plain = Begun.on(setup.host, scene)
        for change in list(unseen):
            with document.at("factors", change[0][0]):
                changed = Begun.on(setup.host, replace(scene, levels=dict(change)))
                if own.change(dict(change), "visual") and changed.state != plain.state:
                    raise InputError(
                        f"the host calls this factor visual, but {label(change)} changes the "
                        "start's state; mend its `reset`, or its `Factor`"
                    )
            if not changed.is_like(plain):
                unseen.remove(change)
    for change in unseen:
        raise document.error(
            ("factors", change[0][0]),
            f"{label(change)} changes nothing in the start's images or state, so every policy "
            "would seem robust to it; choose another level, or mend the host's `reset`",
        )

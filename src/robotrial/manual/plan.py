"""Which policies and designs go with the manual host, and whether its study can be blind."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from robotrial.core.names import fold
from robotrial.designs.command_hold.keys import HoldPlan
from robotrial.documents.document import Document
from robotrial.manual.keys import MANUAL, ByHandEntry, ScriptEntry
from robotrial.measures.outcome.keys import OutcomeEntry
from robotrial.measures.retention.keys import RetentionPlan
from robotrial.study.design import Design
from robotrial.study.plan import Plan, PlanSettings
from robotrial.study.settings import StudyFile
from robotrial.study.study import Study


class ManualPlan(Design):
    def implied(self, document: Document) -> Document:
        data, key = document.data, _spelt(document.data, "policies")
        if key is None or not _is_manual(data.get(_spelt(data, "host"))):
            return document
        policies = data[key]
        if isinstance(policies, list) and all(isinstance(name, str) for name in policies):
            policies = dict.fromkeys(policies)
        if not isinstance(policies, dict):
            return document
        entries = {name: _with_kind(entry) for name, entry in policies.items()}
        return replace(document, data=data | {key: entries})

    def read(self, document: Document, file: StudyFile) -> StudyFile:
        manual = _is_manual(file.host)
        scripts = {name: ScriptEntry.of(entry) for name, entry in file.policies.items()}
        by_hand = [name for name, entry in file.policies.items() if ByHandEntry.of(entry).by_hand]
        for name, entry in file.policies.items():
            own, place = bool(scripts[name].command or name in by_hand), ("policies", name)
            if own and not manual:
                problem = f"{name} drives the robot itself, so it needs 'host: {{type: manual}}'"
                raise document.error(place, problem)
            if manual and not own:
                problem = f"the manual host sends no actions; give {name} a 'command' instead"
                raise document.error(place, problem)
            if own and "timeout_s" in entry.model_fields_set:
                problem = "a script is not queried; its task's 'max_steps' limits its time"
                raise document.error((*place, "timeout_s"), problem)
            if entry.warmup_s and scripts[name].startup_s and not scripts[name].ready:
                problem = "'warmup_s' is the wait for a script to begin, and 'startup_s' ends that"
                raise document.error((*place, "warmup_s"), problem)
        timed = {n: bool(s.ready or s.startup_s) for n, s in scripts.items() if s.command}
        if any(timed.values()) and not all(timed.values()):
            name = min(timed, key=timed.__getitem__)
            problem = f"only {name} would be timed by the operator, who is slower; give it 'ready'"
            raise document.error(("policies", name), problem)
        if not all(timed.values()) and fold(OutcomeEntry.of(file.analysis).outcome) == "speed":
            problem = "speed needs the moment at which a script begins; give each policy 'ready'"
            raise document.error(("analysis", "outcome"), problem)
        for key in ("python", "first_seed") if manual else ():
            if spelt := _spelt(file.host, key):
                raise document.error(("host", spelt), f"the manual host takes no {key!r}")
        if by_hand and file.blind and "blind" in file.model_fields_set:
            problem = f"the operator must be told to start {by_hand[0]}; give it a 'command'"
            raise document.error(("blind",), f"this study cannot be blind, as {problem}")
        return file.model_copy(update={"blind": False}) if by_hand else file

    def freeze(self, study: Study, plan: PlanSettings) -> PlanSettings:
        if plan.host.type != MANUAL:
            return plan
        if RetentionPlan.of(plan).retention:
            problem = "robotrial cannot keep a script's robot still; set 'retention: false'"
            raise study.document.error(("retention",), problem)
        if HoldPlan.of(plan).command_hold:
            problem = "robotrial sends no commands on the manual host, so it can hold none"
            raise study.document.error(("command_hold",), problem)
        return plan

    def problems(self, plan: Plan) -> Iterator[str]:
        kinds = {policy.kind for policy in plan.policies.values()}
        if plan.blind and "by_hand" in kinds:
            yield "it claims to be blind, though the operator starts a policy by hand"
        if any((kind in ("script", "by_hand")) != (plan.host.type == MANUAL) for kind in kinds):
            yield "it has a kind of policy that its host cannot run"

    def on_schedule(self, plan: Plan) -> Iterator[str]:
        if any(policy.kind == "by_hand" for policy in plan.policies.values()):
            yield "The study is not blind: the console names each policy, for you to start."


def _spelt(data: Any, key: str) -> str | None:
    keys = data if isinstance(data, dict) else ()
    return next((each for each in keys if fold(str(each)) == key), None)


def _is_manual(host: Any) -> bool:
    kind = host.get(_spelt(host, "type")) if isinstance(host, dict) else host
    return isinstance(kind, str) and fold(kind) == MANUAL


def _with_kind(entry: Any) -> Any:
    if isinstance(entry, dict) and all(fold(str(key)) == "checkpoint" for key in entry):
        return entry | {"by_hand": True}
    return {"by_hand": True} if entry is None else entry

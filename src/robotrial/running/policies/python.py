"""`builtin:` policies, and those given as objects: classes that run in this Python."""

from robotrial.core.names import pick
from robotrial.core.policy import Policy
from robotrial.core.registry import BUILTINS
from robotrial.running.machine import Machine
from robotrial.running.policies.kinds import PolicyKind, import_beside
from robotrial.running.policies.local import LocalPolicy
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.study.plan import ClassOptions, PlannedPolicy
from robotrial.study.settings import PolicyEntry


class PythonKind(PolicyKind):
    key = "builtin"
    settings = ClassOptions

    def build(self, machine: Machine, name: str, entry: PolicyEntry) -> MatchedPolicy:
        assert entry.builtin
        import_beside(machine.document)
        with machine.document.at("policies", name, "builtin"):
            source = BUILTINS.name(entry.builtin)
            policy = BUILTINS.build(source, Policy, entry.options)
        source = next((key for key, target in BUILTINS.items() if target == source), source)
        planned = PlannedPolicy(
            kind="scripted" if source in BUILTINS else "python",
            source=source,
            settings=ClassOptions.model_validate(entry.options),
            checkpoint=entry.checkpoint,
            privileged=policy.needs().privileged,
        )
        return MatchedPolicy(name, policy, planned, entry.timeout_s, entry)

    def for_rerun(
        self, machine: Machine, name: str, planned: PlannedPolicy, local: LocalPolicy
    ) -> MatchedPolicy:
        document, place, source = machine.document, ("policies", name), local.builtin
        if planned.source in BUILTINS:
            source = pick(source or planned.source, [planned.source], "built-in")
        elif not source:
            advice = f"'policies: {{{name}: {{builtin: {planned.source}}}}}'"
            raise document.error(place, f"{name} is a class; to run that code, give {advice}")
        elif source.rpartition(":")[2] != planned.source.rpartition(":")[2]:
            raise document.error((*place, "builtin"), f"the plan's {name} is {planned.source}")
        options = local.options_over(document, name, planned.settings.model_dump())
        entry = local.entry(document, name, {"builtin": source, "options": options})
        return self.build(machine, name, entry)


def given(name: str, policy: Policy) -> MatchedPolicy:
    source = f"{type(policy).__module__}:{type(policy).__qualname__}"
    planned = PlannedPolicy(kind="python", source=source, privileged=policy.needs().privileged)
    return MatchedPolicy(name, policy, planned, PolicyEntry(builtin=source).timeout_s)

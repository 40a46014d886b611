"""`program:` policies: from a study's entry to the policy, and to what the plan freezes of it."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from robotrial.core.errors import InputError
from robotrial.programs.keys import ProgramEntry, ProgramSettings, TaughtPolicy, Teaching
from robotrial.programs.loop import program_of
from robotrial.programs.plan import practice_budget
from robotrial.protocols.transport.endpoint import Endpoint
from robotrial.running.machine import Machine
from robotrial.running.policies.kinds import PolicyKind, api_key, import_beside
from robotrial.running.policies.local import LocalPolicy, merged
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.study.plan import PlannedPolicy
from robotrial.study.settings import PolicyEntry

_FROZEN = set(ProgramSettings.model_fields) - {"options"}


class ProgramKind(PolicyKind):
    key = "program"
    settings = ProgramSettings
    unasked = "its model answered, and its interpreter starts; no program was asked for"

    def build(self, machine: Machine, name: str, entry: PolicyEntry) -> MatchedPolicy:
        from robotrial.programs import perception
        from robotrial.programs.model import completions
        from robotrial.programs.model.chat import Chat, Sampling
        from robotrial.programs.policy import ProgramPolicy
        from robotrial.programs.sandbox import Limits

        document, own = machine.document, ProgramEntry.of(entry)
        assert own.program and own.model
        import_beside(document)
        key = api_key(document, name, entry)
        with document.at("policies", name, "url"):
            url, *_ = [completions.base_url(each) for each in entry.url]
        with document.at("policies", name, "api_key_env"):
            endpoint = Endpoint(url, own.reply_timeout_s, own.reply_timeout_s, key)
        chat = Chat(endpoint, Sampling(own.model, own.max_tokens, own.temperature))
        with document.at("policies", name, "perception"):
            back_end = perception.named(own.perception)
            limits = Limits(timeout_s=entry.timeout_s)
            policy = ProgramPolicy(
                chat, back_end, entry.options, limits, own.corrections == "model"
            )
        settings = entry.model_dump(include=_FROZEN, exclude_none=True) | {"perception": back_end}
        settings |= {"options": entry.options} if entry.options else {}
        planned = PlannedPolicy(
            kind="program",
            source=own.program,
            settings=ProgramSettings.model_validate(settings),
            checkpoint=entry.checkpoint,
            privileged=policy.needs().privileged,
        )
        if own.program == "agent":
            budget = practice_budget(entry)
            with document.at("policies", name, "skills"):
                policy.library = _library(own.skills_folder(document.folder), budget)
            teaching = Teaching(budget=budget, by=own.corrections).with_library(policy.library)
            planned = TaughtPolicy(teaching=teaching).into(planned)
        # No reply is late: the program's limits and the model's deadline bound each wait.
        return MatchedPolicy(name, policy, planned, math.inf, entry)

    def rebuild(
        self, machine: Machine, name: str, entry: PolicyEntry, carried: dict[str, Any]
    ) -> MatchedPolicy:
        """Its library comes from the plan, and from no folder."""
        return self.build(machine, name, entry.model_copy(update={"skills": None}))

    def as_planned(self, matched: MatchedPolicy, planned: PlannedPolicy) -> MatchedPolicy:
        if not ((program := program_of(matched)) and (teaching := Teaching.of(planned))):
            return matched
        program.library = teaching.skills
        return replace(matched, planned=TaughtPolicy(teaching=teaching).into(matched.planned))

    def connecting_s(self, entry: PolicyEntry) -> float:
        return 2 * max(entry.warm_up_s, ProgramEntry.of(entry).reply_timeout_s)

    def for_rerun(
        self, machine: Machine, name: str, planned: PlannedPolicy, local: LocalPolicy
    ) -> MatchedPolicy:
        document, place, frozen = machine.document, ("policies", name), ProgramSettings.of(planned)
        if not local.url:
            advice = f"'policies: {{{name}: {{url: URL}}}}'"
            raise document.error(
                place, f"{name} needs the address of its model here; give {advice}"
            )
        if ":" in (seen_by := str(frozen.perception)) and local.perception != seen_by:
            problem = f"{name} sees through a class; to run that code, give 'perception: {seen_by}'"
            raise document.error(place, problem)
        own = local.model_dump(include=_FROZEN, exclude_none=True)
        keys = merged(frozen.model_dump(include=_FROZEN), own, document, place)
        keys["options"] = local.options_over(document, name, frozen.options)
        keys["program"] = planned.source
        return self.build(machine, name, local.entry(document, name, keys))


def _library(folder: Path | None, budget: int) -> dict[str, str]:
    from robotrial.programs.teaching.skills import read_library

    if folder is None:
        return {}
    # A slip in its name would otherwise score the agent without its library.
    if not folder.exists() and not budget:
        raise InputError(f"there is no folder {folder}; correct 'skills', or make it")
    return read_library(folder)

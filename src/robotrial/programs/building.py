"""From a study's entry to a program policy, and to what the plan freezes of it."""

from pydantic import JsonValue

from robotrial.core import registry as catalog
from robotrial.core.errors import InputError
from robotrial.programs import completions, perception
from robotrial.programs.chat import Chat, Sampling
from robotrial.programs.limits import Limits
from robotrial.programs.policy import ProgramPolicy
from robotrial.programs.teaching import skills
from robotrial.protocols.transport.endpoint import Endpoint
from robotrial.study.plan import PlannedPolicy, Teaching
from robotrial.study.settings import FROZEN_OF_A_PROGRAM, PolicyEntry
from robotrial.study.study import Study


def build(
    study: Study, name: str, entry: PolicyEntry, api_key: str | None
) -> tuple[ProgramPolicy, PlannedPolicy]:
    """No server is contacted."""
    assert entry.program and entry.model and entry.url
    document = study.document
    if study.file.command_hold:
        problem = f"{name} is a program, whose tools time their own commands; leave it out"
        raise document.error(("command_hold",), problem)
    with document.at("policies", name, "url"):
        url, *_ = [completions.base_url(each) for each in entry.url]
    with document.at("policies", name, "api_key_env"):
        endpoint = Endpoint(url, entry.reply_timeout_s, entry.reply_timeout_s, api_key)
    chat = Chat(endpoint, Sampling(entry.model, entry.max_tokens, entry.temperature))
    by = study.file.corrector(entry)
    with document.at("policies", name, "perception"):
        target = catalog.find(entry.perception, perception.BACK_ENDS, "perception")
        back_end = next((k for k, v in perception.BACK_ENDS.items() if v == target), target)
        limits = Limits(timeout_s=entry.timeout_s)
        policy = ProgramPolicy(chat, back_end, entry.options, limits, by == "model")
    teaching = None
    if entry.program == "agent":
        with document.at("policies", name, "skills"):
            policy.library = _library(study, entry)
        teaching = Teaching(budget=study.file.budget(entry), by=by).with_library(policy.library)
    settings: dict[str, JsonValue] = entry.model_dump(
        include=FROZEN_OF_A_PROGRAM, exclude_none=True
    )
    settings |= {"perception": back_end} | ({"options": entry.options} if entry.options else {})
    return policy, PlannedPolicy(
        kind="program",
        source=entry.program,
        settings=settings,
        checkpoint=entry.checkpoint,
        privileged=policy.needs().privileged,
        teaching=teaching,
    )


def _library(study: Study, entry: PolicyEntry) -> dict[str, str]:
    folder = study.skills_folder(entry)
    if folder is None:
        return {}
    # A slip in its name would otherwise score the agent without its library.
    if not folder.exists() and not study.file.budget(entry):
        raise InputError(f"there is no folder {folder}; correct 'skills', or make it")
    return skills.read_library(folder)

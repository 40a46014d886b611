"""What a study file may ask of teaching, and what may not change in a taught policy."""

from collections.abc import Iterator
from typing import Any

from robotrial.documents.document import Document
from robotrial.programs.keys import ProgramEntry
from robotrial.study.design import Design
from robotrial.study.settings import PolicyEntry, StudyFile

PRACTICE_ROLLOUTS = 5


def practice_budget(entry: PolicyEntry) -> int:
    """An agent's practice rollouts a task, at most."""
    own = ProgramEntry.of(entry)
    if own.practice is not None:
        return own.practice
    return PRACTICE_ROLLOUTS if own.corrections else 0


class Programs(Design):
    def read(self, document: Document, file: StudyFile) -> StudyFile:
        for name, entry in file.policies.items():
            if practice_budget(entry) and not ProgramEntry.of(entry).corrections:
                problem = f"{name} needs 'corrections: operator' or 'model' to practise"
                raise document.error(("policies",), problem)
            if practice_budget(entry) and not ProgramEntry.of(entry).skills:
                problem = f"{name} needs a 'skills' folder to keep what it learns in"
                raise document.error(("policies",), problem)
        return file

    def conflicts(self, before: dict[str, Any], after: dict[str, Any]) -> Iterator[str]:
        for name, policy in after["policies"].items():
            yield from _library_changes(name, before["policies"][name], policy)


def _library_changes(name: str, *policies: dict[str, Any]) -> list[str]:
    """Takes the libraries out of the two policies, since their texts make unreadable lines."""
    if not all(policy["teaching"] for policy in policies):
        return []
    before, after = (policy["teaching"].pop("skills") for policy in policies)
    if len({policy["teaching"].pop("sha256") for policy in policies}) == 1:
        return []
    changed = [
        f"{file} is {'new' if file not in before else 'edited' if file in after else 'gone'}"
        for file in sorted(before | after)
        if before.get(file) != after.get(file)
    ]
    return [
        f"policies.{name}.skills: {', '.join(changed[:10])}. The frozen library's texts are in "
        "the run's manifest"
    ]

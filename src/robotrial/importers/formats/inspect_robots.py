"""The logs of inspect-robots: a task's scenes, each with a score from every scorer an epoch."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from robotrial.documents.document import Document
from robotrial.importers.table import ImportedRollout, SceneName, Scored, Table
from robotrial.store.records import End
from robotrial.study.keys import Name

_VERDICTS = {"operator", "success_at_end", "reached_goal_state", "success"}
_HALTS = {"EmbodimentFault": End.RIG_FAULT, "SafetyAbort": End.SAFETY_STOP}


class _Spec(BaseModel):
    task: Name
    policy: Name
    policy_checkpoint: str | None = None


class _Sample(BaseModel):
    scene_id: Name
    status: str
    error: str | None = None
    instruction: str | None = None
    epochs: list[dict[str, float | None]] = []
    operator_judgements: list[str | None] = []
    operator_notes: list[str | None] = []


class _Log(BaseModel):
    version: Literal[1]
    status: str
    eval: _Spec
    samples: list[_Sample]


def read_inspect_robots(document: Document, sha256: str) -> Table:
    log = document.validate(_Log)
    scored = [each for sample in log.samples for each in _epochs(document, sha256, log, sample)]
    verdicts = _VERDICTS & {name for _, scores in scored for name in scores}
    # Of several scorers, the user must choose. With none, every epoch may have ended in an error.
    if len(verdicts) == 1 or all(rollout.end != End.IMPORTED for rollout, _ in scored):
        for _, scores in scored:
            scores["success"] = scores.pop(min(verdicts, default=""), None)
    table = Table.of(Path(document.name), "inspect-robots", scored)
    if log.status != "success":
        table.notes.append("It did not finish, and scenes that it never began are not listed.")
    return table


def _epochs(document: Document, sha256: str, log: _Log, sample: _Sample) -> Iterator[Scored]:
    for number, found in enumerate(sample.epochs):
        note = dict(enumerate(sample.operator_notes)).get(number)
        scores: dict[str, object] = {**found, "note": note}
        # It scores a rollout that nobody judged as 0.
        if "operator" in found and sample.operator_judgements[number : number + 1] == [None]:
            scores["operator"] = None
        # An epoch that raised has no scores. Any error but the policy's is its scene's last epoch.
        end = End.IMPORTED if found else End.POLICY_FAULT
        if not found and number == len(sample.epochs) - 1:
            halt = _HALTS.get((sample.error or "").partition(":")[0], end)
            end = End.INTERRUPTED if sample.status == "cancelled" else halt
        rollout = ImportedRollout(
            where=f"{document.name}, scene {sample.scene_id!r}, epoch {number}",
            policy=log.eval.policy,
            task=log.eval.task,
            episode=f"{sample.scene_id}, epoch {number}",
            proof=(sha256, sample.scene_id, number),
            scene=SceneName(sample.scene_id),
            instruction=sample.instruction or "",
            checkpoint=log.eval.policy_checkpoint,
            end=end,
        )
        yield rollout, scores

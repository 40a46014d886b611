"""`command:` policies, and those that the operator starts. Neither is ever asked for actions."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, NoReturn

from robotrial.core.errors import InputError, PolicyFailure
from robotrial.core.policy import Briefing, ManagedPolicy, Needs, Query
from robotrial.manual.keys import ByHandSettings, ScriptEntry, ScriptSettings
from robotrial.running.machine import Machine
from robotrial.running.policies import command_words
from robotrial.running.policies.kinds import PolicyKind
from robotrial.running.policies.local import LocalPolicy
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.study.plan import PlannedPolicy, Trial, digest
from robotrial.study.privacy.withheld import is_withheld
from robotrial.study.settings import PolicyEntry
from robotrial.study.tasks.task import Task
from robotrial_hosts.api import Offer
from robotrial_hosts.lock import lock_rig

TOLD = ("instruction", "task", "scene", "position", "seed", "seconds", "attempt")
"""What a script is told, each as `{name}` in its command and as ROBOTRIAL_NAME."""
_FREE_TEXT = ("instruction", "task", "position")


def free_text(task: Task, trial: Trial) -> dict[str, str]:
    texts = trial.instruction, trial.task, task.position(trial.scene) or ""
    return dict(zip(_FREE_TEXT, texts, strict=True))


class Outside(ManagedPolicy):
    """A policy that drives the robot itself. It has no words if the operator starts it."""

    def __init__(self, words: Sequence[str] = (), folder: Path = Path()) -> None:
        self.words, self.folder = words, folder
        self.seed = 0
        self._cameras: tuple[str, ...] = ()

    def fit(self, offer: Offer) -> None:
        self._cameras = offer.cameras

    def needs(self) -> Needs:
        return Needs(actions=None, cameras=self._cameras, rows=1)

    def connect(self) -> Mapping[str, str]:
        """Refuses a script that could not start now, and starts none."""
        if self.words:
            command_words.check_program(self.words, self.folder)
            self.lock().close()
        return {}

    def lock(self) -> IO[bytes]:
        """A script's watcher keeps it, so it outlives a killed robotrial while the script does."""
        try:
            return lock_rig(["manual", digest(str(self.folder))])
        except InputError:
            raise InputError(
                "a script that another robotrial started in this folder has not ended yet, and "
                "the robot may still move; wait until it has gone"
            ) from None

    def reset(self, briefing: Briefing) -> None:
        self.seed = briefing.seed

    def act(self, query: Query) -> NoReturn:
        raise PolicyFailure("it drives the robot itself, and gives no actions")


class ScriptKind(PolicyKind):
    key = "command"
    settings = ScriptSettings
    unasked = "its program was found, and not started"

    def build(self, machine: Machine, name: str, entry: PolicyEntry) -> MatchedPolicy:
        own, folder = ScriptEntry.of(entry), machine.document.folder
        assert own.command
        with machine.document.at("policies", name, "command"):
            words = command_words.split(own.command, TOLD, _FREE_TEXT)
            sha256 = _sources_sha256(words, folder)
        keys = {"command": own.command, "ready": own.ready, "startup_s": own.startup_s}
        keys["sha256"] = sha256
        settings = ScriptSettings.model_validate({k: v for k, v in keys.items() if v})
        planned = PlannedPolicy(
            kind="script", source="command", settings=settings, checkpoint=entry.checkpoint
        )
        return MatchedPolicy(name, Outside(words, folder), planned, entry.timeout_s, entry)

    def for_rerun(
        self, machine: Machine, name: str, planned: PlannedPolicy, local: LocalPolicy
    ) -> MatchedPolicy:
        frozen, place = ScriptSettings.of(planned), ("policies", name)
        if not local.command:
            raise machine.document.error(
                place,
                f"{name} is a command, and one from a plan never runs; give yours as "
                f"'policies: {{{name}: {{command: ...}}}}'",
            )
        if not is_withheld(frozen.command) and local.command != frozen.command:
            problem = f"the plan's command for {name} is {frozen.command!r}"
            raise machine.document.error((*place, "command"), problem)
        keys = frozen.model_dump(include={"ready", "startup_s"})
        matched = self.build(machine, name, local.entry(machine.document, name, keys))
        if frozen.sha256 not in (None, ScriptSettings.of(matched.planned).sha256):
            problem = f"the script of {name} is not the one that the plan froze; start a new study"
            raise machine.document.error((*place, "command"), problem)
        return matched


class ByHandKind(PolicyKind):
    key = "by_hand"
    settings = ByHandSettings
    unasked = "the operator starts it, so the study is not blind"

    def build(self, machine: Machine, name: str, entry: PolicyEntry) -> MatchedPolicy:
        planned = PlannedPolicy(
            kind="by_hand",
            source="operator",
            settings=ByHandSettings(),
            checkpoint=entry.checkpoint,
        )
        return MatchedPolicy(name, Outside(), planned, entry.timeout_s, entry)

    def for_rerun(
        self, machine: Machine, name: str, planned: PlannedPolicy, local: LocalPolicy
    ) -> MatchedPolicy:
        return self.build(machine, name, local.entry(machine.document, name, {"by_hand": True}))


def _sources_sha256(words: Sequence[str], folder: Path) -> str | None:
    """Other files that it names may be ones that it writes."""
    paths = [folder / word for word in words if word.endswith((".py", ".sh"))]
    try:
        sums = [hashlib.sha256(p.read_bytes()).hexdigest() for p in paths if os.path.isfile(p)]
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    return digest(sums) if sums else None

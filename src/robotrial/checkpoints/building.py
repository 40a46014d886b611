"""`lerobot:` policies: finding their files, and serving those of one Python from one process."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from robotrial.checkpoints.client import CheckpointClient
from robotrial.checkpoints.keys import CheckpointEntry, CheckpointSettings
from robotrial.core.errors import InputError
from robotrial.protocols.lerobot.server import command, environment
from robotrial.protocols.transport.endpoint import Endpoint
from robotrial.protocols.transport.http import description
from robotrial.running.hosts.opening import find_interpreter
from robotrial.running.machine import Machine
from robotrial.running.policies.kinds import PolicyKind
from robotrial.running.policies.local import LocalPolicy
from robotrial.running.policies.matched import MatchedPolicy
from robotrial.running.policies.server_process import PORT
from robotrial.running.policies.started import Launch
from robotrial.study.plan import PlannedPolicy
from robotrial.study.settings import PolicyEntry
from robotrial_hosts.lerobot_server.files import NETWORKS, Checkpoint, read_checkpoint, short_name

_ON_THE_HUB = re.compile(r"(\w[\w.-]*)/\w[\w.-]*")
_FETCH = "import sys, huggingface_hub as hub; print(hub.snapshot_download(sys.argv[1]))"


class CheckpointKind(PolicyKind):
    key = "lerobot"
    settings = CheckpointSettings

    def build(
        self, machine: Machine, name: str, entry: PolicyEntry, sha256: str = "", url: str = ""
    ) -> MatchedPolicy:
        own, options = CheckpointEntry.of(entry), dict(entry.options)
        options |= {"n_action_steps": entry.rows} if entry.rows else {}
        options |= {"device": own.device} if own.device else {}
        with machine.document.at("policies", name, "lerobot"):
            checkpoint = read_checkpoint(_folder(machine, own), options)
            _refuse_unprocessed(machine, checkpoint.policy)
            if own.batch:
                _refuse_unbatchable(checkpoint)
            sha256 = sha256 or checkpoint.sha256()
            endpoint = Endpoint(url, entry.timeout_s, entry.warm_up_s)
            client = CheckpointClient(checkpoint, sha256, options, own, endpoint)
        frozen = set(CheckpointSettings.model_fields)
        settings = entry.model_dump(mode="json", include=frozen, exclude_defaults=True)
        planned = PlannedPolicy(
            kind="lerobot",
            source=checkpoint.policy,
            settings=CheckpointSettings(sha256=sha256, **settings),
            checkpoint=short_name(sha256),
        )
        entry = entry.model_copy(update={"lerobot": str(checkpoint.folder)})
        return MatchedPolicy(name, client, planned, entry.timeout_s, entry, started=True)

    def carried(self, matched: MatchedPolicy) -> dict[str, Any]:
        """The server confirms the checksum. Without a URL, a worker starts a server of its own."""
        return {"sha256": _client(matched).sha256, "url": _client(matched).endpoint.url}

    def rebuild(
        self, machine: Machine, name: str, entry: PolicyEntry, carried: dict[str, Any]
    ) -> MatchedPolicy:
        return self.build(machine, name, entry, **carried)

    def for_rerun(
        self, machine: Machine, name: str, planned: PlannedPolicy, local: LocalPolicy
    ) -> MatchedPolicy:
        document, place = machine.document, ("policies", name)
        frozen = CheckpointSettings.of(planned)
        if not local.lerobot:
            advice = f"'policies: {{{name}: {{lerobot: FOLDER, python: PATH}}}}'"
            raise document.error(place, f"{name} needs its checkpoint here; give {advice}")
        # An option can name code or a model for LeRobot to fetch.
        if not frozen.options.keys() <= local.options.keys():
            problem = f"{name} changes its config; to allow that, give 'options: {frozen.options}'"
            raise document.error(place, problem)
        keys = frozen.model_dump(exclude={"sha256"})
        keys["options"] = local.options_over(document, name, frozen.options)
        matched = self.build(machine, name, local.entry(document, name, keys))
        if _client(matched).sha256 != frozen.sha256:
            problem = (
                f"this is {matched.planned.checkpoint}, and the plan's {name} is "
                f"{planned.checkpoint}: its weights, config or processors differ. "
                "Give the original's checkpoint"
            )
            raise document.error((*place, "lerobot"), problem)
        return matched

    def launches(self, machine: Machine, policies: Sequence[MatchedPolicy]) -> Iterable[Launch]:
        groups: dict[tuple[Path, str | None], list[MatchedPolicy]] = defaultdict(list)
        for matched in policies:
            if matched.entry and not _client(matched).endpoint.url:
                own = CheckpointEntry.of(matched.entry)
                with machine.document.at("policies", matched.name, "python"):
                    groups[_python(machine, own), own.device].append(matched)
        return [_launch(machine, python, group) for (python, _), group in groups.items()]

    def step_s(self, entry: PolicyEntry) -> float:
        """Its reset may have to load it."""
        return super().step_s(entry) + entry.warm_up_s

    def cautions(self, matched: MatchedPolicy) -> Iterable[str]:
        return _client(matched).cautions


def _client(matched: MatchedPolicy) -> CheckpointClient:
    assert isinstance(matched.policy, CheckpointClient)
    return matched.policy


def _refuse_unprocessed(machine: Machine, policy: str) -> None:
    """lerobot-eval gives these two policies processors of their own in place of LIBERO's."""
    env = machine.host.planned.options.get("env")
    kind = env.get("type") if isinstance(env, dict) else env
    if policy.startswith(("xvla", "cosmos3")) and kind in ("libero", "libero_plus", "robocerebra"):
        raise InputError(
            f"on {kind}, {policy} needs processors that only lerobot-eval applies, and would score "
            "too low here; run lerobot-eval, and give its eval_info.json to `robotrial import`"
        )


def _refuse_unbatchable(checkpoint: Checkpoint) -> None:
    if checkpoint.policy not in NETWORKS:
        raise InputError(
            f"{checkpoint.policy} is not known to keep the queries of a batch apart, as "
            f"{', '.join(NETWORKS)} are; take 'batch' out"
        )
    if checkpoint.config.get("compile_model"):
        raise InputError(
            "a compiled model draws its own noise, and is compiled again for each size of batch; "
            "add 'options: {compile_model: false}', or take 'batch' out"
        )


def _launch(machine: Machine, python: Path, policies: Sequence[MatchedPolicy]) -> Launch:
    clients = list(map(_client, policies))
    checkpoints = [
        {
            "source": str(each.checkpoint.folder),
            "options": each.options,
            "sha256": each.sha256,
            "batch": each.choices.batch,
        }
        for each in clients
    ]

    def direct(address: str) -> None:
        for number, client in enumerate(clients):
            client.protocol.endpoint = replace(client.endpoint, url=f"http://{address}/{number}")

    # A thread that spins while it waits for the next query would take a core from the simulator.
    # Their number stays torch's own, as in lerobot-eval: another moves an action's last digits.
    return Launch(
        [each.name for each in policies],
        command(str(python), PORT, checkpoints, most=machine.servers_at_once),
        {"OMP_WAIT_POLICY": "PASSIVE", **environment()},
        sum(client.endpoint.warmup_s for client in clients),
        direct,
        partial(_holds, clients),
    )


def _holds(clients: Sequence[CheckpointClient]) -> int:
    """As many as their server has room for. But a batch fills only if all workers ask one."""
    if any(each.choices.batch for each in clients):
        return 1
    client = clients[0]
    with client.call(client.endpoint.warmup_s, "warmup_s") as deadline:
        return int(json.loads(description(client.endpoint, deadline)[1])["holds"])


def _python(machine: Machine, entry: CheckpointEntry) -> Path:
    python = entry.python or machine.host.python or sys.executable
    return find_interpreter(python, machine.document.folder.absolute(), "policy")


def _folder(machine: Machine, entry: CheckpointEntry) -> Path:
    """With its links followed, as training moves `last` on while a study runs."""
    assert entry.lerobot
    folder = machine.document.folder
    on_the_hub = _ON_THE_HUB.fullmatch(entry.lerobot)
    if not on_the_hub or (folder / on_the_hub[1]).exists():
        return Path(os.path.realpath(folder / os.path.expanduser(entry.lerobot)))
    python = _python(machine, entry)
    print(f"Looking for {entry.lerobot} on the Hugging Face Hub", file=sys.stderr)
    try:
        fetched = subprocess.run(
            [python, "-c", _FETCH, entry.lerobot],
            env=environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    except OSError as error:
        raise InputError(f"cannot run {python}: {error.strerror}; correct 'python'") from None
    if fetched.returncode:
        errors = re.findall(r"^[\w.]*?(\w+Error: .*)", fetched.stderr, re.MULTILINE)
        raise InputError(
            f"there is no folder {folder / entry.lerobot}, and the Hugging Face Hub does not give "
            f"it ({errors[-1][:300] if errors else 'no reason is given'}); correct the path or "
            "name, or for a private model run `hf auth login`"
        )
    return Path(fetched.stdout.splitlines()[-1])

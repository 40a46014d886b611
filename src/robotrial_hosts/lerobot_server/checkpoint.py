"""Loading a checkpoint as LeRobot's evaluation does, and refusing one that would mislead."""

from __future__ import annotations

import json
import logging
import os
from pathlib import Path
from typing import Any, Mapping

import lerobot
import torch
from huggingface_hub import snapshot_download  # type: ignore[import-not-found]
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.utils import import_utils
from safetensors import safe_open  # type: ignore[import-not-found]

from robotrial_hosts.errors import InputError
from robotrial_hosts.lerobot_server.files import Checkpoint, read_checkpoint, short_name
from robotrial_hosts.lerobot_server.imports import is_plain, lerobot_version
from robotrial_hosts.lerobot_server.model import Model

_ROOM_WITHOUT_CUDA = 4 * 2**30
_SAMPLED = 256


def load(
    source: str, options: Mapping[str, Any], sha256: str | None = None, batch: bool = False
) -> Model:
    """`options` stand in for settings of the config. With `sha256`, the files must have it, and the
    model goes by that name instead of its path."""
    checkpoint = read_checkpoint(_folder(source), options)
    config = configured(checkpoint, options)
    if batch and (lerobot_version() < (0, 7) or not str(config.device).startswith(("cpu", "cuda"))):
        raise InputError("batching needs LeRobot 0.7, on CUDA or the CPU; take 'batch' out")
    # As in lerobot-eval. Its cudnn.benchmark stays off, as that would make reruns differ.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = True
    policy = _policy(checkpoint, config)
    before, after = make_pre_post_processors(
        config,
        str(checkpoint.folder),
        preprocessor_overrides={"device_processor": {"device": str(config.device)}},
    )
    found = checkpoint.sha256()
    if sha256 not in (None, found):
        raise InputError(f"{source} has changed since the study was read; run the command again")
    facts = {
        "server": "robotrial serve",
        "checkpoint": short_name(found) if sha256 else source.rstrip("/"),
        "weights_sha256": checkpoint.weights_sha256(),
        "checkpoint_sha256": found,
        "policy": config.type,
        "action_size": checkpoint.action_size,
        "device": str(config.device),
        "lerobot": lerobot.__version__,
        "torch": str(torch.__version__),
    }
    return Model(checkpoint, policy, before, after, facts, batch)


def configured(checkpoint: Checkpoint, options: Mapping[str, Any]) -> Any:
    """Its config, once the code of its kind of policy has been imported."""
    if not is_plain(checkpoint):
        import_utils.register_third_party_plugins()
    if checkpoint.policy not in PreTrainedConfig.get_known_choices():
        raise InputError(
            f"LeRobot {lerobot.__version__} has no policy {checkpoint.policy!r}; use the version "
            "that it was trained with, or install the plug-in that defines it"
        )
    overrides = [f"--{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in options.items()]
    try:
        config = PreTrainedConfig.from_pretrained(str(checkpoint.folder), cli_overrides=overrides)
    except SystemExit:
        raise InputError(
            f"the config of {checkpoint.policy} lacks a setting among: {', '.join(options)}; "
            "correct 'options' or 'rows'"
        ) from None
    if options.get("device", config.device) != config.device:
        raise InputError(f"torch finds no device {options['device']!r} here; correct 'device'")
    config.pretrained_path = checkpoint.folder
    get_policy_class(config.type)
    return config


def fastest_device() -> dict[str, str]:
    return {"device": "cuda"} if torch.cuda.is_available() else {}


def room_bytes(device: str) -> int:
    """For the weights of all the models that stay loaded. The rest is for their work."""
    on_cuda = device.startswith("cuda")
    return int(torch.cuda.mem_get_info(device)[0] // 2) if on_cuda else _ROOM_WITHOUT_CUDA


def _folder(source: str) -> Path:
    folder = Path(os.path.expanduser(source))
    if folder.exists():
        return folder
    try:
        return Path(snapshot_download(source))
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{source} is not a folder, and the Hugging Face Hub does not give it ({reason}); "
            "correct the path or name, or for a private model run `hf auth login`"
        ) from error


def _policy(checkpoint: Checkpoint, config: Any) -> Any:
    """Where weights do not load, LeRobot only says so, and goes on with random ones."""
    complaints = []

    def note(record: logging.LogRecord) -> bool:
        if record.getMessage().startswith("Missing key(s)"):
            complaints.append(record.getMessage()[:300])
        return True

    logging.getLogger().addFilter(note)
    try:
        kind = get_policy_class(config.type)
        policy = kind.from_pretrained(str(checkpoint.folder), config=config)
    finally:
        logging.getLogger().removeFilter(note)
    for name in _unloaded(policy, checkpoint):
        complaints.append(f"its parameters are not all those saved, such as {name}")
    if complaints:
        raise InputError(
            f"{checkpoint.folder} would run with untrained weights ({complaints[0]}); "
            "use the versions of LeRobot and transformers that it was trained with"
        )
    policy.to(config.device).eval()
    if config.type == "act":
        # It calls this at every query, which is a third of a small model's time.
        policy.eval = lambda: None
    return policy


def _unloaded(policy: Any, checkpoint: Checkpoint) -> list[str]:
    """The parameters that are not in its files. Loaders rename and tie them, and π0's logs nothing
    of those that it misses, so they are sought by their values."""
    own = dict(policy.named_parameters())
    kinds = {parameter.dtype for parameter in own.values()}
    saved: set[tuple[int, bytes]] = set()
    for path in checkpoint.weights:
        with safe_open(path, "pt") as file:
            for name in file.keys():  # noqa: SIM118
                tensor = file.get_tensor(name)
                saved.update(_sample(tensor, kind) for kind in kinds)
    return [name for name, each in own.items() if _sample(each, each.dtype) not in saved]


def _sample(tensor: Any, kind: Any) -> tuple[int, bytes]:
    values = tensor.detach().flatten()
    some = values[:: len(values) // _SAMPLED + 1].to(kind)
    return len(values), some.cpu().double().numpy().tobytes()

"""What a checkpoint's folder says of itself. Both sides of the wire read it, without torch."""

from __future__ import annotations

import hashlib
import json
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Mapping

from robotrial_hosts.errors import InputError

if TYPE_CHECKING:
    from robotrial_hosts.arrays import Floats

CONFIG, WEIGHTS = "config.json", "model.safetensors"
_SHARDS = "model.safetensors.index.json"
_PROCESSORS = ("policy_preprocessor.json", "policy_postprocessor.json")
_CONVERT = (
    "if it is older than LeRobot 0.4, convert it with "
    "`python -m lerobot.processor.migrate_policy_normalization`"
)
_REMEDIES = {
    CONFIG: "give the folder that holds a policy's config.json and model.safetensors",
    **dict.fromkeys(_PROCESSORS, _CONVERT),
    WEIGHTS: "if it is an adapter, merge it into its base policy first",
}
_MOST_JSON_BYTES = 64 * 2**20
_FRESH_S = 120
NETWORKS = {
    "act": "model.forward",
    "diffusion": "diffusion.generate_actions",
    "pi0": "model.sample_actions",
    "pi05": "model.sample_actions",
    "smolvla": "model.sample_actions",
}
"""For each policy that is known to batch correctly, the method that has its work and no memory."""
_RESIZING = (
    "image_resize_shape",
    "image_resolution",
    "image_size",
    "resize_images_to",
    "resize_imgs_with_padding",
    "resize_shape",
)
"""The settings by which LeRobot's policies bring any picture to their own size."""


@dataclass(frozen=True)
class Input:
    name: str
    """As the policy knows it."""
    key: str
    """As the training data named it, before the preprocessor's renaming."""
    shape: tuple[int, ...]
    """For a camera, its height and width."""
    camera: bool
    needed: bool


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    policy: str
    """LeRobot's name for its kind, such as `act`."""
    inputs: tuple[Input, ...]
    action_size: int
    config: Mapping[str, Any]
    steps: tuple[str, ...]
    """The names of its processors' steps."""
    weights: tuple[Path, ...]
    files: tuple[Path, ...]
    """All that decides its actions: the config, the weights and the processors."""

    @property
    def resizes(self) -> bool:
        return any(self.config.get(key) for key in _RESIZING)

    @property
    def remembers(self) -> bool:
        """Whether its config says that it must see every step. The loaded policy may say so too."""
        return bool(
            self.config.get("n_obs_steps", 1) != 1
            or self.config.get("temporal_ensemble_coeff") is not None
            or self.config.get("use_visual_memory")
            or self.config.get("use_proprioceptive_memory")
            # MolmoAct2 then draws all of an episode's noise from one generator.
            or self.config.get("per_episode_seed")
        )

    @property
    def weights_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.weights)

    def sha256(self) -> str:
        """Of the files' names and contents, wherever the folder is."""
        lines = (f"{_sha256(p)}  {p.relative_to(self.folder).as_posix()}\n" for p in self.files)
        return hashlib.sha256("".join(lines).encode()).hexdigest()

    def weights_sha256(self) -> str:
        digests = [_sha256(path) for path in self.weights]
        return hashlib.sha256("".join(digests).encode()).hexdigest() if digests[1:] else digests[0]


def short_name(sha256: str) -> str:
    return f"sha256:{sha256[:16]}"


def read_checkpoint(folder: Path, options: Mapping[str, Any] | None = None) -> Checkpoint:
    """`options` stand in for settings of its config."""
    try:
        _check_whole(folder)
        return _explained(folder, options or {})
    except InputError as error:
        if not _is_being_written(folder):
            raise
        raise InputError(
            f"{folder} has only just changed, so training may still be writing it; run the "
            f"command again once it has. As it stands, {error}"
        ) from None


def statistics(checkpoint: Checkpoint) -> tuple[dict[str, Floats], list[str]]:
    """Those of its training data, such as `action.max`, and the steps that come before them."""
    import numpy as np  # Not above, so that a server's Python without it gets a remedy.

    earlier: list[str] = []
    for step in _json(checkpoint.folder / _PROCESSORS[0])["steps"]:
        if step.get("state_file"):
            path = checkpoint.folder / step["state_file"]
            header, start = _header(path)
            data = path.read_bytes()[start:]
            return {
                name: np.frombuffer(data[slice(*each["data_offsets"])], "<f4").astype(float)
                for name, each in header.items()
                if each["dtype"] == "F32"
            }, earlier
        earlier.append(str(step.get("registry_name")))
    return {}, earlier


def _is_being_written(folder: Path) -> bool:
    with suppress(OSError):
        paths = (folder, *folder.iterdir())
        return any(time.time() - path.stat().st_mtime < _FRESH_S for path in paths)
    return False


def _explained(folder: Path, options: Mapping[str, Any]) -> Checkpoint:
    try:
        return _read(folder, options)
    except (AttributeError, KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"{folder} is not as LeRobot saves a policy ({type(error).__name__}: {error}); "
            "give a folder that lerobot-train or save_pretrained wrote"
        ) from None
    except OSError as error:
        raise InputError(
            f"cannot read {error.filename}: {error.strerror}; copy the whole checkpoint again"
        ) from None


def _check_whole(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file; give the checkpoint's folder, {folder.parent}")
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}; correct the path or name")
    for name, remedy in _REMEDIES.items():
        if (folder / name).is_file() or (name == WEIGHTS and (folder / _SHARDS).is_file()):
            continue
        for inner in ("", "last", "checkpoints/last"):
            if (folder / inner / "pretrained_model").is_dir():
                remedy = f"did you mean {folder / inner / 'pretrained_model'}?"
        raise InputError(f"{folder} has no {name}; {remedy}")


def _read(folder: Path, options: Mapping[str, Any]) -> Checkpoint:
    config = {**_json(folder / CONFIG), **options}
    files = [folder / name for name in (CONFIG, *_PROCESSORS)]
    weights = [folder / WEIGHTS]
    if not weights[0].is_file():
        files.append(folder / _SHARDS)
        weights = [folder / name for name in sorted(set(_json(files[-1])["weight_map"].values()))]
    for path in weights:
        _shapes(path)
    before, after = (_json(folder / name)["steps"] for name in _PROCESSORS)
    for step in (*before, *after):
        for name in filter(None, (step.get("state_file"), *step.get("artifacts", {}).values())):
            path = folder / name
            files += filter(Path.is_file, path.rglob("*")) if path.is_dir() else [path]
    for path in files:
        path.stat()
    return Checkpoint(
        folder=folder,
        policy=str(config["type"]),
        inputs=_inputs(folder, config, before),
        action_size=int(config["output_features"]["action"]["shape"][0]),
        config=config,
        steps=tuple(str(step.get("registry_name")) for step in (*before, *after)),
        weights=tuple(weights),
        files=tuple(sorted({*files, *weights})),
    )


def _inputs(folder: Path, config: Mapping[str, Any], steps: Any) -> tuple[Input, ...]:
    """A fine-tuned policy's config lists the state and every camera of its base. What it was really
    shown is in the statistics of its training data, and in its renaming."""
    renamed: dict[str, str] = {}
    measured: dict[str, tuple[int, ...]] = {}
    for step in steps:
        renamed.update(step.get("config", {}).get("rename_map") or {})
        tensors = _shapes(folder / step["state_file"]) if step.get("state_file") else {}
        for key, shape in tensors.items():
            name, _, statistic = key.rpartition(".")
            if statistic != "count":
                measured[name] = shape or (1,)
    features = config["input_features"]
    measured = {k if k in features else renamed.get(k, k): each for k, each in measured.items()}
    keys = {name: key for key, name in renamed.items()}
    cameras = {name for name, feature in features.items() if feature["type"] == "VISUAL"}
    shown = cameras & {*measured, *keys} or {n for n in cameras if ".empty_camera" not in n}
    inputs = []
    for name, feature in features.items():
        shape, camera = tuple(map(int, feature["shape"])), name in cameras
        shape = (shape[1], shape[2]) if camera else measured.get(name, shape)
        inputs.append(Input(name, keys.get(name, name), shape, camera, name in shown or not camera))
    return tuple(inputs)


def _json(path: Path) -> Any:
    with path.open("rb") as file:
        try:
            return json.loads(file.read(_MOST_JSON_BYTES))
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path} is not JSON ({error}); correct it, or copy it again"
            ) from None


def _shapes(path: Path) -> dict[str, tuple[int, ...]]:
    return {name: tuple(each["shape"]) for name, each in _header(path)[0].items()}


def _header(path: Path) -> tuple[dict[str, Any], int]:
    """A safetensors file begins with a length and that much JSON. Also where its data starts."""
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        try:
            header = json.loads(file.read(length) if length < _MOST_JSON_BYTES else b"")
        except (ValueError, RecursionError):
            raise InputError(
                f"{path} holds no tensors; if git fetched it, run `git lfs pull`"
            ) from None
    header.pop("__metadata__", None)
    end = 8 + length + max((each["data_offsets"][1] for each in header.values()), default=0)
    if path.stat().st_size < end:
        raise InputError(f"{path} is cut short; wait until it is written, or copy it again")
    return header, 8 + length


def _sha256(path: Path) -> str:
    status = path.stat()
    return _sha256_of(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=4096)
def _sha256_of(path: Path, version: tuple[int, ...]) -> str:
    """A server loads a checkpoint again and again when not all fit, and need not read it twice."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(2**20), b""):
            digest.update(block)
    return digest.hexdigest()

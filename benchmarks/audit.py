"""An audit, beside merely checksumming the same files.

    python benchmarks/audit.py [--scenes 4] [--run RUN]

Without --run it first runs two scripted policies on the twin, with retention. The run is measured
as it is, and as a bundle without video. Files come from the page cache, which favours checksumming.
Exits with 1 if the audit of the run with its videos costs more than 3 times as much.
"""

import argparse
import hashlib
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import robotrial
from robotrial.api import evidence
from robotrial.audit.audit import audit_run
from robotrial.store.bundle.reading import as_folder

MOST_RATIO, TURNS = 3.0, 9


def evidence_in(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in found if path.relative_to(folder).parts[0] != "report"]


def checksum(paths: list[Path]) -> None:
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, "sha256")


def cpu_s(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def measure(name: str, folder: Path) -> float:
    """The two take turns, so that a busy spell falls on both. The best of each is kept."""
    paths, found = evidence_in(folder), audit_run(folder)
    if found.failures:
        sys.exit(f"{name} fails its audit: {found.failures[0]}")
    turns = [
        (cpu_s(lambda: checksum(paths)), cpu_s(lambda: audit_run(folder))) for _ in range(TURNS)
    ]
    checksum_ms, audit_ms = (1000 * min(each) / found.attempts for each in zip(*turns, strict=True))
    size_mb = sum(path.stat().st_size for path in paths) / 1e6 / found.attempts
    print(
        f"{name}: {found.attempts} attempts of {size_mb:.2f} MB; checksums {checksum_ms:.2f} ms "
        f"and audit {audit_ms:.2f} ms an attempt: {audit_ms / checksum_ms:.1f} times"
    )
    return audit_ms / checksum_ms


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=4)
    parser.add_argument("--run", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run = arguments.run or Path(scratch, "run")
        if not arguments.run:
            policies = {name: {"builtin": name} for name in ("pixel", "idle")}
            study = {"host": "twin", "policies": policies, "tasks": "tabletop/banana_on_plate"}
            robotrial.run(study | {"scenes": arguments.scenes, "retention": True}, run)
        ratio = measure("with video", run)
        evidence.bundle(run, lean := Path(scratch, "lean.zip"), video=False)
        with as_folder(lean) as folder:
            measure("bundle without video", folder)
    return int(ratio > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())

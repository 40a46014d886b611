"""Auditing, bundling and reporting stored evidence. None of it needs a simulator."""

from __future__ import annotations

import dataclasses
import os
import platform
from collections.abc import Sequence
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from robotrial.analysis.pooling.vouching import Vouched
from robotrial.core.errors import InputError
from robotrial.core.names import pick
from robotrial.store import checksums, files
from robotrial.store.access import is_being_written, locked
from robotrial.store.bundle.layout import PROFILE, refuse_inside_bundle
from robotrial.store.bundle.pack import pack
from robotrial.store.bundle.reading import as_folder, read_anywhere, read_for_report, report_folder
from robotrial.store.run import SUMS, Run, read_manifest, read_run
from robotrial.store.writer import start_checksums

if TYPE_CHECKING:
    from robotrial.audit.findings import Audit
    from robotrial.measures.safety import Profile
    from robotrial.reporting.build import Report
    from robotrial.reporting.gate.verdict import GateResult

_NOTHING = Vouched()
_ANALYSIS_PACKAGES = ("robotrial", "numpy", "scipy", "pyarrow", "pydantic", "lark")


def audit(path: Path) -> Audit:
    from robotrial.audit.audit import audit_run

    with as_folder(path, verify=False) as folder:
        _refuse_running(folder, "audited")
        return audit_run(folder, from_archive=path.is_file())


def bundle(
    folder: Path,
    out: Path,
    video: bool = True,
    practice: Sequence[Path] = (),
    replace: bool = False,
    public: Sequence[str] = (),
) -> Audit:
    """Returns the audit of what was packed, with notes on what is withheld. A run that fails it is
    packed all the same."""
    from robotrial.analysis.pooling.runs import pool_runs
    from robotrial.audit.audit import audit_run
    from robotrial.measures.safety.scoring import default_profile

    if (folder / SUMS).exists():
        raise InputError(f"{folder} is a bundle already; give the run that it was made from")
    read_manifest(folder)
    _refuse_running(folder, "bundled")
    writable = os.access(folder, os.W_OK)
    with locked(folder) if writable else nullcontext():
        if writable:
            checksums.recover(folder)
        run = read_run(folder)
        run.refuse_if_blinded("and a bundle would show whose each attempt is")
        if writable:
            start_checksums(run)
        found = audit_run(folder)
        profile = default_profile(pool_runs([run])).model_dump_json(indent=1)
        versions = {name: version(name) for name in _ANALYSIS_PACKAGES}
        versions = {"python": platform.python_version(), **versions}
        notes = pack(run, out, profile, versions, video, practice, replace, public)
    return dataclasses.replace(found, notes=tuple(notes))


def report(
    paths: Sequence[Path],
    out: Path | None,
    profile: Path | str | None,
    replace: bool = False,
    vouched: Vouched = _NOTHING,
    measures: Sequence[str] = (),
    with_videos: bool = False,
) -> Report:
    from robotrial.measures.safety import load_profile
    from robotrial.reporting.build import write_report

    out = out or report_folder(paths)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; give a folder for the report")
    refuse_inside_bundle(out, but_report=True)
    with read_for_report(paths, out, replace) as runs:
        rated_nm = runs[0].manifest.host.torque_limit_nm
        chosen = load_profile(profile, rated_nm=rated_nm) if profile else bundled_profile(runs[0])
        runs = _on_their_word(runs, vouched, measures)
        return write_report(runs, out, chosen, replace, with_videos)


def gate(
    paths: Sequence[Path],
    candidate: str,
    baseline: str,
    margin: float,
    outcome: str | None = None,
    vouched: Vouched = _NOTHING,
    measures: Sequence[str] = (),
) -> GateResult:
    from robotrial.reporting.gate.verdict import check_margin, judge

    check_margin(margin)
    # Kept by name, since an unpacked bundle lasts only as long as the run that was read from it.
    stored = list(map(read_anywhere, paths))
    runs = _on_their_word(stored, vouched, measures)
    return judge(runs, candidate, baseline, float(margin), outcome)


def _on_their_word(runs: Sequence[Run], vouched: Vouched, measures: Sequence[str]) -> list[Run]:
    """With what the user says of the runs, and the measures that they let be imported."""
    from robotrial.measures.declared.loading import permit

    names = ["host", *(name for run in runs for name in run.plan.policies)]
    same = tuple(pick(name, dict.fromkeys(names), "policy") for name in vouched.same)
    vouched = dataclasses.replace(vouched, same=same)
    if len(runs) == 1 and vouched != _NOTHING:
        raise InputError("--same, --distinct and --copies are for a report on several runs")
    if vouched.distinct and vouched.copies:
        raise InputError("give --distinct or --copies, and not both")
    for reference in measures:
        permit(reference, runs[0].plan)
    return list(map(vouched.of, runs))


def bundled_profile(run: Run) -> Profile | None:
    """A later robotrial may ship another default, which must not change a published number."""
    from robotrial.measures.safety import Profile

    if run.plan.analysis.safety is None and (run.folder / SUMS).exists():
        return files.read(run.folder / PROFILE, Profile)
    return None


def _refuse_running(folder: Path, verb: str) -> None:
    if is_being_written(folder):
        raise InputError(f"{folder} is still being written, so it cannot be {verb}; let it finish")

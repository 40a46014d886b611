"""The functions of the Python interface. Each imports only the side that it needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robotrial.core.errors import InputError

if TYPE_CHECKING:
    from robotrial.analysis.frames import RunTables
    from robotrial.api.conduct import RunStatus
    from robotrial.core.policy import Policy
    from robotrial.reporting.gate.verdict import GateResult

Where = str | PathLike[str]


def run(
    study: Where | Mapping[str, Any],
    out: Where,
    *,
    policies: Mapping[str, Policy] | None = None,
    local: Where | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> RunStatus:
    """Runs or resumes a study in the folder `out`, then writes its report.

    `study` is a YAML file, or its keys and values. `policies` adds Python objects by name.
    It may also be a run or a bundle, whose frozen plan is then repeated. `local` is the YAML file
    of this machine's addresses and paths, and `policies` stand for the plan's Python policies.
    `workers` processes run trials at once, here or on the Dask cluster at the address `scheduler`.
    Trials left pending raise nothing: look at `RunStatus.complete`.
    """
    from robotrial.api import conduct
    from robotrial.running.part import RunRequest

    source = study if isinstance(study, Mapping) else _path(study)
    here = None if local is None else _path(local)
    request = RunRequest(source, _path(out), here, policies, workers=workers, scheduler=scheduler)
    return conduct.conclude(conduct.conduct(request))


def report(
    *runs: Where,
    out: Where | None = None,
    profile: Where | None = None,
    replace: bool = False,
    same: str | Sequence[str] = (),
    distinct: bool = False,
    copies: bool = False,
    with_videos: bool = False,
) -> Path:
    """Rebuilds the report of runs or bundles, and returns the path of its page.

    It goes to `report` in the run's folder unless `out` is given, which several runs need.
    That of `study.zip` goes to `study-report` beside it.
    `profile` scores safety under another profile than the study's.
    `replace` writes over files that were edited, or that belong to another report.
    `same` names policies that are one model in all the runs. Imported results that look alike are
    other rollouts with `distinct`, and the same ones with `copies`.
    `with_videos` copies the videos into the report, so that its folder can be sent alone.
    """
    from robotrial.analysis.pooling.vouching import Vouched
    from robotrial.api import evidence

    if not runs or (len(runs) > 1 and out is None):
        raise InputError("give one run, or several runs and 'out'")
    return evidence.report(
        [_path(each) for each in runs],
        None if out is None else _path(out),
        None if profile is None else _path(profile),
        replace,
        Vouched((same,) if isinstance(same, str) else tuple(same), distinct, copies),
        with_videos=with_videos,
    ).path


def gate(
    *runs: Where,
    candidate: str,
    baseline: str,
    margin: float,
    outcome: str | None = None,
    same: str | Sequence[str] = (),
    distinct: bool = False,
    copies: bool = False,
) -> GateResult:
    """Whether `candidate` is no more than `margin` worse than `baseline`, in runs or bundles.

    `margin` is a fraction of the outcome's range: 0.1 is ten points. `outcome` is by default the
    one that the study declared. The rest are as for `report`. Nothing is written.
    """
    from robotrial.analysis.pooling.vouching import Vouched
    from robotrial.api import evidence

    vouched = Vouched((same,) if isinstance(same, str) else tuple(same), distinct, copies)
    return evidence.gate(list(map(_path, runs)), candidate, baseline, margin, outcome, vouched)


def load_run(run: Where) -> RunTables:
    """The trials, attempts, verdicts and traces of a run or a bundle, as pandas data frames."""
    from robotrial.analysis.frames import load_tables
    from robotrial.api.evidence import bundled_profile
    from robotrial.store.bundle.reading import read_anywhere

    stored = read_anywhere(_path(run))
    return load_tables(stored, bundled_profile(stored), _path(run).absolute())


def _path(where: object) -> Path:
    if not isinstance(where, str | PathLike):
        raise InputError(f"expected one path, and got a {type(where).__name__}")
    return Path(where)

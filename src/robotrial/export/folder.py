"""From a stored run to a folder that is whole or absent."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from robotrial.analysis.pooling.runs import pool_runs
from robotrial.analysis.trials import Trials
from robotrial.api.evidence import bundled_profile
from robotrial.core.errors import InputError
from robotrial.export.episodes import episodes_of, has_actions, remarks
from robotrial.store import files
from robotrial.store.access import locked
from robotrial.store.bundle.layout import refuse_inside_bundle
from robotrial.store.bundle.reading import as_folder
from robotrial.store.publishing import published
from robotrial.store.run import read_run


def export(source: Path, to: str, out: Path, policy: str | None, successes: bool) -> list[str]:
    """`to` names a module beside this one. Returns sentences on what was written."""
    write = import_module(f"robotrial.export.{to}").write
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not empty, and nothing is replaced; give another --out")
    refuse_inside_bundle(out)
    with as_folder(source) as folder:
        run = read_run(folder)
        run.refuse_if_blinded("and an export would show whose each rollout is")
        if not any(has_actions(attempt, run.manifest.host) for attempt in run.attempts):
            raise InputError(
                f"{source} holds no actions to export, as robotrial sent or saw none in it; its "
                "results are in the report's trials.csv"
            )
        trials = Trials(pool_runs([published(run)]), bundled_profile(run))
        # LeRobot's `next.success` has no value for unknown.
        episodes, left_out = episodes_of(trials, policy, successes, controls=to != "lerobot")
        with files.writing(out), _aside(out) as aside:
            notes = write(trials, episodes, aside)
    said = [
        f"Exported {len(episodes):,} rollout(s) to {out.absolute()}",
        *notes,
        *remarks(episodes),
    ]
    return said + [f"Left out, with no verdict or no step: {left_out:,}."] * bool(left_out)


@contextmanager
def _aside(out: Path) -> Iterator[Path]:
    """Always of one name, so that what a kill leaves is cleared away the next time."""
    out = out.resolve()
    scratch = out.with_name(f".{out.name}{files.UNFINISHED}")
    made = [folder for folder in out.parents if not folder.exists()]
    scratch.mkdir(parents=True, exist_ok=True)
    with locked(scratch):
        try:
            shutil.rmtree(scratch / "export", ignore_errors=True)
            (scratch / "export").mkdir()
            yield scratch / "export"
            (scratch / "export").rename(out)
        finally:
            shutil.rmtree(scratch)
            with suppress(OSError):  # They are empty only if the export failed.
                for folder in made:
                    folder.rmdir()

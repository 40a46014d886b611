"""A run as pandas data frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from robotrial.analysis import listings
from robotrial.analysis.part import analysis_parts
from robotrial.analysis.pooling.runs import pool_runs
from robotrial.analysis.trials import Trials
from robotrial.core.errors import InputError
from robotrial.core.names import pick
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.attempts.frames import filmed, frames
from robotrial.store.attempts.video import VIDEO
from robotrial.store.bundle.reading import as_folder
from robotrial.store.run import Run
from robotrial_hosts.api import Image

if TYPE_CHECKING:
    from robotrial.measures.safety import Profile

# Nullable types, so that an unknown success is NA and never False.
_DTYPES = {str: "string", int: "Int64", float: "Float64", bool: "boolean"}


@dataclass(frozen=True, eq=False)
class RunTables:
    """The evidence of a run. Unknown values are `pd.NA`.

    Attributes:
        trials: A row for each planned trial, as in trials.csv.
        attempts: A row for each attempt, the void ones too.
        verdicts: A row for each verdict ever given. `counts` marks those that stand.
    """

    trials: pd.DataFrame
    attempts: pd.DataFrame
    verdicts: pd.DataFrame
    _run: Run = field(repr=False)
    _source: Path = field(repr=False)

    def trace(self, attempt: str | int, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """A row for each step, from the start at row 0. A vector's cells hold arrays.

        Args:
            attempt: A value of the `attempt` column, or the attempt's number.
        """
        trace = self._attempt(attempt).trace(columns).items()
        return pd.DataFrame({k: list(v) if v.ndim > 1 else v for k, v in trace})

    def frames(self, attempt: str | int, *cameras: str, seen: bool = False) -> dict[str, Image]:
        """Its video by camera, each as RGB of shape (rows, height, width, 3). Frame k shows row k
        of its trace, after the video's compression.

        Args:
            cameras: Those to load, or all. A minute of 640 × 480 at 30 Hz takes 1.7 GB.
            seen: Whether to add the very noise, blur or blanking that its policy was shown.
        """
        found = self._attempt(attempt)
        name = (found.folder / VIDEO).relative_to(self._run.folder).as_posix()
        plan, parts = self._run.plan, list(analysis_parts()) if seen else []
        trial = next(each for each in plan.trials if each.id == found.opening.trial)
        with as_folder(self._source, name.__eq__) as folder:
            video = folder / name if (folder / name).exists() else None
            sizes = filmed(found, self._run.manifest.host.cameras, video)
            wanted = [pick(camera, sizes, "camera") for camera in cameras] or list(sizes)
            loaded: dict[str, list[Image]] = {camera: [] for camera in wanted}
            for images in frames(found, sizes, video):
                for camera, each in loaded.items():
                    image = images[camera].copy()
                    for part in parts:
                        image = part.seen(plan, trial, len(each), camera, image)
                    each.append(image)
        return {camera: np.stack(loaded.pop(camera)) for camera in list(loaded)}

    def _attempt(self, attempt: str | int) -> Attempt:
        for each in self._run.attempts:
            if str(attempt) in (each.folder.name, str(each.number)):
                return each
        raise InputError(
            f"{self._run.folder} has no attempt {attempt!r}; see the column 'attempt' of .attempts"
        )


def load_tables(
    run: Run, profile: "Profile | None" = None, source: Path | None = None
) -> RunTables:
    """`source` is the archive that the run was read from, which holds its videos."""
    run.refuse_if_blinded("so its tables stay closed")
    trials = Trials(pool_runs([run]), profile)

    def frame(listing: str) -> pd.DataFrame:
        columns = trials.shared(listings.columns_of)[listing]
        values = list(listings.values(columns, listings.records(trials, listing)))
        found = pd.DataFrame(values, columns=list(columns), dtype=object)
        return found.astype({name: _DTYPES[column.kind] for name, column in columns.items()})

    return RunTables(
        frame("trials"), frame("attempts"), frame("verdicts"), run, source or run.folder
    )

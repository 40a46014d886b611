"""What the player needs of each attempt, in scripts that it loads when a scene is opened.

A page on file:// may load a script, and may not fetch anything.
"""

import json
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robotrial.analysis.results import Results
from robotrial.core.errors import InputError
from robotrial.reporting.explorer.limits import Signal
from robotrial.reporting.explorer.lines import ANCHOR, Line, limits, lines
from robotrial.reporting.page.links import Links
from robotrial.reporting.part import present_parts
from robotrial.store.attempts.attempt import Attempt, meaning_of
from robotrial.store.attempts.frames import views

LINES_A_FILE = 100
MOST_POINTS = 1200
_FULL_SCALE, _GAP = 32767, -32768
Json = dict[str, Any]


def as_script_data(value: object) -> str:
    """JSON in which no text can end the script that holds it."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


class Timelines:
    def __init__(self, results: Results, links: Links) -> None:
        self._results, self._links = results, links
        self._parts, self._limits = present_parts(results), limits(results)
        self._hosts = {each.number: each.run.manifest.host for each in results.pool.sources}
        self._cameras: dict[object, list[tuple[str, int, int]]] = {}
        self._rates: dict[object, float | None] = {}

    def files(self) -> Iterator[tuple[str, str]]:
        found = self._results.of(lines)
        for number, at in enumerate(range(0, len(found), LINES_A_FILE)):
            if any(attempts := [self._of(line) for line in found[at : at + LINES_A_FILE]]):
                data = as_script_data(attempts)
                yield f"{ANCHOR}/{number}.js", f"document.currentScript.attempts={data};\n"

    def _of(self, line: Line) -> Json:
        if (attempt := line.attempt) is None or not line.has_folder:
            return {}
        found: Json = {
            "name": attempt.folder.name,
            "rateHz": self._rate_hz(line, attempt),
            "links": [link for part in self._parts if (link := part.link(attempt, self._links))],
        }
        if line.has_video:
            found |= {"video": self._links.video(attempt), "cameras": self._views(line, attempt)}
            if attempt.result and attempt.result.dropped_frames:
                found["dropped"] = attempt.result.dropped_frames
        if line.has_timeline:
            scored = (each for each in line.breaches if each.depth is not None)
            found["breaches"] = [(each.spec, each.first_step, each.facts) for each in scored]
            # The cautions count the damaged traces.
            with suppress(InputError):
                found |= self._traced(line, attempt)
        return found

    def _rate_hz(self, line: Line, attempt: Attempt) -> float | None:
        """That of its video, which is its action's."""
        host, key = self._hosts[line.row.run], (line.row.run, attempt.opening.action)
        if key not in self._rates:
            self._rates[key] = host.rate_hz
            with suppress(InputError):
                self._rates[key] = meaning_of(attempt.opening.action, host).rate_hz
        return self._rates[key]

    def _views(self, line: Line, attempt: Attempt) -> list[tuple[str, int, int]]:
        """Each camera's height and width. The player checks them against the video's own."""
        key = line.row.run, line.row.task, line.row.policy
        if not self._cameras.get(key):
            sizes = views(attempt, self._hosts[line.row.run].cameras)
            self._cameras[key] = [(name, *size) for name, size in sizes.items()]
        return self._cameras[key]

    def _traced(self, line: Line, attempt: Attempt) -> Json:
        row, task = line.row, self._results.pool.tasks[line.row.task]
        marks = {f"stage.{name}": name for name in task.stages}
        marks = marks or {f"goal.{name}": name for name in task.goals}
        wanted = [name for part in self._limits for name in part.trace_columns(row)]
        trace = attempt.trace(["step", "query", *marks, *wanted])
        if not (rows := len(trace.get("step", ()))):
            return {}
        signals = (each for part in self._limits for each in part.signals(row, attempt, trace))
        return {
            "rows": rows,
            "queries": _spans(trace.get("query")),
            "stages": sorted(_reached(trace, marks), key=lambda each: each[0]),
            "signals": [_plotted(each) for each in signals if len(each.values) == rows],
        }


def _reached(trace: Mapping[str, NDArray[Any]], marks: dict[str, str]) -> Iterator[tuple[int, str]]:
    for column, name in marks.items():
        if column in trace and trace[column].any():
            yield int(trace[column].argmax()), name


def _spans(flags: NDArray[np.bool_] | None) -> list[int]:
    """The first step of each run of true flags, and the step after its last, in turn."""
    if flags is None:
        return []
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    edges: list[int] = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return edges


def _plotted(signal: Signal) -> Json:
    """Its values in 16 bits, as shares of the largest. A long one keeps each bin's highest."""
    values, steps = signal.values, -(-len(signal.values) // MOST_POINTS)
    if steps > 1:
        values = np.fmax.reduceat(values, np.arange(0, len(values), steps))
    scale = float(np.fmax.reduce(np.abs(values), initial=0.0)) / _FULL_SCALE
    codes = np.fmax(np.rint(values / (scale or 1.0)), _GAP).astype("<i2").tobytes()
    # Most signals of most attempts never leave zero. The player repeats the last value.
    codes = codes[:2] if codes[2:] == codes[:-2] else codes
    return {
        "spec": signal.spec,
        "label": signal.label,
        "unit": signal.unit,
        "limit": signal.limit,
        "stepsAPoint": steps,
        "scale": scale,
        "codes": b64encode(codes).decode(),
        "broken": _spans(signal.broken),
    }

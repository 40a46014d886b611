"""How each policy was asked, how old its actions were, and how long the robot held for it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from robotrial.analysis.pool import Row
from robotrial.designs.overlap.keys import STARVED, OverlapPolicy, Timing
from robotrial.designs.overlap.plan import MIXED, mixed_though_blind
from robotrial.reporting.page.blocks import Blocks, Page
from robotrial.reporting.part import ReportPart
from robotrial.reporting.prose.phrases import NOTHING, count, listed, percent
from robotrial.reporting.summary import Json
from robotrial.reporting.tables import model
from robotrial.store.records import End


@dataclass(frozen=True)
class Waits:
    """Over one policy's counted attempts that overlapped or had a set latency."""

    age_median_s: float | None
    age_max_s: float | None
    steps: int
    starved_steps: int
    starved_to_the_limit: int
    """Attempts that ran out of steps, having spent some of them starved."""

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Waits":
        ages, starved, out_of_steps = [np.empty(0)], 0, 0
        for attempt in (row.counted for row in rows if row.counted):
            if "age_s" in (trace := attempt.trace(["phase", "age_s"])):
                ages.append(trace["age_s"][trace["phase"] == "command"])
                starved += (held := int((trace["phase"] == STARVED).sum()))
                out_of_steps += held > 0 and attempt.end == End.STEP_LIMIT
        if not len(all_s := np.concatenate(ages)):
            return cls(None, None, 0, 0, 0)
        median_s, max_s = float(np.median(all_s)), float(all_s.max())
        return cls(median_s, max_s, len(all_s) + starved, starved, out_of_steps)

    @property
    def starved(self) -> str:
        return percent(self.starved_steps / self.steps) if self.steps else NOTHING


class OverlapReport(ReportPart):
    title, anchor, rank = "Waiting for replies", "inference", 201

    @cached_property
    def waits(self) -> dict[str, Waits]:
        timed: dict[str, list[Row]] = {name: [] for name in self.pool.policies}
        for row in self.pool.rows:
            if Timing.of(row.plan, row.trial):
                timed[row.policy].append(row)
        return {name: Waits.of(rows) for name, rows in timed.items() if rows}

    @property
    def present(self) -> bool:
        return bool(self.waits)

    def _planned(self, policy: str) -> OverlapPolicy:
        return OverlapPolicy.of(self.pool.policies[policy])

    def _using(self, *kinds: str | None) -> str:
        names = [name for name in self.pool.policies if self._planned(name).inference in kinds]
        return listed(names, len(names)) if names else ""

    def cautions(self) -> Iterator[str]:
        if any(mixed_though_blind(run.plan) for run in self.pool.runs):
            yield MIXED
        short = [
            f"{count(each.starved_to_the_limit, 'attempt')} of {name}"
            for name, each in self.waits.items()
            if each.starved_to_the_limit
        ]
        if short:
            yield (
                f"The robot held for replies, and then reached the step limit, in {listed(short)}. "
                "Those waits count as steps, so the policy may have been only slow: to tell, run "
                "the study with a higher 'max_steps'."
            )

    def methods(self) -> Iterator[str]:
        physical = self.pool.host.physical
        if overlapping := self._using("async", "rtc"):
            guided, blocking = self._using("rtc"), self._using(None)
            yield (
                f"Inference overlapped motion for {overlapping}"
                f"{f' (with real-time chunking for {guided})' if guided else ''}: one query was in "
                "flight, and each reply replaced the rows that were left, less as many rows as had "
                "been executed since its observation."
                f"{f' The robot waited for each reply of {blocking}.' if blocking else ''}"
            )
        set_ms = {name: self._planned(name).latency_ms for name in self.waits}
        if delays := [f"{ms:g} ms for {name}" for name, ms in set_ms.items() if ms]:
            how = "were delayed by a further" if physical else "took a simulated"
            yield f"Replies {how} {listed(delays, len(delays))}."
        if not physical:
            yield "Inference took no simulated time beyond any latency that was set."
        waits = self.waits.items()
        if held := [f"{w.starved} of steps for {name}" for name, w in waits if w.starved_steps]:
            yield (
                f"Where it had a latency, the robot held for want of a reply in "
                f"{listed(held, len(held))}; those steps counted towards the limit."
            )

    def blocks(self, page: Page) -> Blocks:
        simulated = not self.pool.host.physical
        header = model.words("Policy", "Inference", "Median age", "Oldest")
        caption = "An action's age is the time since the query that it came from was sent."
        if simulated:
            header += model.words("Starved")
            caption += " Time is simulated. In a starved step the robot held, for want of a reply."
        rows = []
        for name, each in self.waits.items():
            own, ages_s = self._planned(name), (each.age_median_s, each.age_max_s)
            delay = f"{own.latency_ms:g} ms a reply" if own.latency_ms else ""
            row = [
                model.policy(self.results, name),
                model.Entry(own.inference or "blocking", detail=delay),
                *model.words(*(NOTHING if s is None else f"{1000 * s:,.0f} ms" for s in ages_s)),
            ]
            steps = f"{each.starved_steps:,}/{each.steps:,} steps"
            rows.append([*row, model.Entry(each.starved, detail=steps)] if simulated else row)
        yield model.Table("The age of actions", caption, header, rows, labels=2)

    def policy_summary(self, policy: str) -> Json:
        if policy not in self.waits:
            return {"inference": None}
        own = self._planned(policy)
        planned = {"kind": own.inference or "blocking", "latency_ms": own.latency_ms or 0}
        return {"inference": planned | asdict(self.waits[policy])}

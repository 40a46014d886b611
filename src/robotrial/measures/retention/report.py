"""Whether a success lasted through the held steps that follow it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from robotrial.analysis.inference import SUCCESS, Inference
from robotrial.analysis.pool import Row
from robotrial.measures.retention.columns import RETAINED, planned
from robotrial.measures.retention.keys import RETENTION_STEPS
from robotrial.reporting.figures.intervals import by_policy
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.blocks import Blocks, Page
from robotrial.reporting.part import ReportPart
from robotrial.reporting.prose import phrases
from robotrial.reporting.summary import estimates_json
from robotrial.reporting.tables import model
from robotrial.reporting.tables.model import Entry, Table, words
from robotrial.statistics import Estimate

_TERMS = {"Retained success": "A success is retained if its goal lasted while the arm held still."}


@dataclass(frozen=True)
class Retention:
    success: Estimate
    retained: Estimate
    """As a share of the same trials as `success`."""
    among_successes: Estimate
    """Of those whose retention is known."""
    unknown: int


def _retention(rows: Sequence[Row], inference: Inference) -> Retention:
    known = [row for row in rows if not row.success or row.retained is not None]
    return Retention(
        success=inference.estimate(rows, SUCCESS),
        retained=inference.estimate(rows, RETAINED),
        among_successes=inference.ratio(known, RETAINED, SUCCESS),
        unknown=len(rows) - len(known),
    )


class RetentionPart(ReportPart):
    title, anchor, rank = "Retention", "retention", 120
    figure_names = ("retention",)
    terms = _TERMS

    @cached_property
    def policies(self) -> dict[str, Retention]:
        """Those whose plan asked for it, by falling success."""
        return {
            name: _retention(kept, self.results.inference)
            for name in self.results.ranked
            if (kept := [r for r in self.pool.by_policy[name] if planned(r) and not r.control])
        }

    @property
    def present(self) -> bool:
        return bool(self.policies)

    def scores(self) -> Iterator[tuple[Entry, Mapping[str, Entry]]]:
        entries = {name: self._retained(each) for name, each in self.policies.items()}
        unplanned = dict.fromkeys(self.results.policies, model.UNPLANNED)
        yield Entry("Retained success", trials={}), unplanned | entries

    @staticmethod
    def _retained(found: Retention) -> Entry:
        unknown = f"{found.unknown:,} unknown" if found.unknown else ""
        return replace(model.rate(found.retained), caveat=unknown)

    def findings(self) -> Iterator[str]:
        for name, found in self.policies.items():
            if (among := found.among_successes).rollouts + found.unknown:
                successes = phrases.count(among.rollouts, "success", "successes")
                unseen = f"; retention is unknown in {found.unknown:,} more" * bool(found.unknown)
                yield f"The goal lasted in {among.successes:,} of {name}'s {successes}{unseen}."

    def methods(self) -> Iterator[str]:
        yield (
            f"After attainment the arm and gripper held for {RETENTION_STEPS} steps, and retention "
            "of the goal through all of them was a separate outcome."
        )

    def tables(self) -> Iterator[Table]:
        found = self.policies
        rows = [
            [
                model.policy(self.results, name),
                model.rate(each.success),
                replace(self._retained(each), strong=True),
                model.rate(each.among_successes),
            ]
            for name, each in found.items()
        ]
        caption = [phrases.basis((each.retained for each in found.values()), self.alpha)]
        among = [each.among_successes for each in found.values() if each.among_successes.rollouts]
        caption += [f"Among successes: {among[0].method}."] if among else []
        caption += dict.fromkeys(each.warning for each in among if each.warning)
        if any(each.unknown for each in found.values()):
            caption.append(
                "An unknown is not counted as retained, and is left out among successes."
            )
        header = words("Policy", "Success", "Retained success", "Retained among successes")
        yield Table("Retention", " ".join(caption), header, rows)

    def figures(self) -> Iterator[Picture]:
        shown = {
            "Success": {name: each.success for name, each in self.policies.items()},
            "Retained success": {name: each.retained for name, each in self.policies.items()},
        }
        yield by_policy(self.results, "retention", shown, "Trials (%)")

    def blocks(self, page: Page) -> Blocks:
        yield (
            "After a goal is attained the policy is no longer queried, and the arm and gripper "
            f"hold for {RETENTION_STEPS} steps. The goal is retained if it holds at all of them. "
            "This is a separate outcome, and takes nothing from success."
        )
        yield from (*self.tables(), page.pictures.get("retention"))

    def policy_summary(self, policy: str) -> Mapping[str, Any]:
        if (found := self.policies.get(policy)) is None:
            return {"retention": None}
        named = {"retained": found.retained, "retained_among_successes": found.among_successes}
        return {"retention": {"unknown": found.unknown} | estimates_json(named)}

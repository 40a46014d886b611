"""The study of corrections in the report."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property

from robotrial.analysis.pool import Row, Source
from robotrial.designs.corrections import figure, prose, tables
from robotrial.designs.corrections.analysis import Corrections, Effort, breach, corrections
from robotrial.designs.corrections.columns import round_columns, round_records
from robotrial.designs.corrections.keys import CorrectionsPlan
from robotrial.designs.corrections.participants import PARTICIPANTS
from robotrial.reporting.figures.sheet import Picture
from robotrial.reporting.page.blocks import Blocks, Page
from robotrial.reporting.part import Description, ReportPart
from robotrial.reporting.prose.phrases import count
from robotrial.reporting.spreadsheets import as_csv
from robotrial.reporting.summary.figures import Json, claim_json, estimates_json
from robotrial.reporting.tables.model import Table


class CorrectionReport(ReportPart):
    title, anchor, rank = "Corrections", "corrections", 40
    ranks = {"cautions": 4, "methods": 2}
    figure_names, file_names = ("corrections",), ("corrections.csv",)
    remarks = {"success": "Every score is that of a trial's first, uncorrected rollout."}

    @cached_property
    def found(self) -> Corrections:
        return corrections(self.results.trials)

    @property
    def present(self) -> bool:
        return self.pool.units == PARTICIPANTS

    def described(self, policy: str, usual: Description) -> Description:
        corrected = policy in self.found.policies
        return replace(usual, succeeded="succeeded uncorrected") if corrected else usual

    def blinding(self, source: Source, usual: str) -> str:
        plan = source.run.plan
        if plan.blind and CorrectionsPlan.of(plan).participants and not plan.attended:
            usual = "Participants were not told the policy."
        rows = [row for row in self.pool.rows if row.run == source.number]
        return " ".join([usual, *_broken_blind(rows)])

    def findings(self) -> Iterator[str]:
        return prose.findings(self.results, self.found)

    def cautions(self) -> Iterator[str]:
        return prose.cautions(self.results, self.found)

    def methods(self) -> Iterator[str]:
        yield from _broken_blind(self.pool.rows)
        yield from prose.methods(self.found)

    def tables(self) -> list[Table]:
        return tables.tables(self.results, self.found)

    def figures(self) -> list[Picture | None]:
        return [figure.corrections(self.results, self.found)]

    def blocks(self, page: Page) -> Blocks:
        first, *others = self.tables()
        yield from (prose.meaning(self.found), first, page.pictures.get("corrections"), *others)

    def files(self) -> dict[str, str]:
        trials = self.results.trials
        return {"corrections.csv": as_csv(round_columns(trials), round_records(trials))}

    def summary(self) -> Json:
        if not self.present:
            return {"corrections": None}
        found, broken = self.found, breach(self.pool.rows)
        return {
            "corrections": {
                "max_corrections": found.budget,
                "participants": found.participants,
                "policies": {name: _effort(each) for name, each in found.policies.items()},
                "comparisons": [claim_json(claim) for claim in found.claims],
                "came_first": found.came_first,
                "broke_blinding": asdict(broken) if broken else None,
            }
        }


class BrokenBlind(ReportPart):
    """This caution stands among those on programs, ahead of the design's others."""

    rank = 2

    def cautions(self) -> Iterator[str]:
        return _broken_blind(self.pool.rows)


def _broken_blind(rows: Sequence[Row]) -> Iterator[str]:
    if found := breach(rows):
        later = f", and {count(found.later_verdicts, 'verdict')} on later trials may not have been"
        yield (
            f"Corrections broke the blinding: {count(found.corrections, 'correction')} in "
            f"{count(found.trials, 'trial')} showed a person the program, after that trial's "
            "uncorrected rollout had been scored. Corrected rollouts were therefore not judged "
            f"blind{later if found.later_verdicts else ''}."
        )


def _effort(effort: Effort) -> Json:
    named = {
        "corrections": effort.corrections,
        "uncorrected_success": effort.uncorrected,
        "solved": effort.solved,
    }
    return estimates_json(named) | {
        "given": effort.given,
        "given_a_trial": effort.given_a_trial,
        "given_by_model": effort.by_model,
        "trials": effort.fates,
        "rollouts": effort.rollouts,
        "void_rollouts": effort.void,
        "unsafe_rollouts": effort.unsafe,
        "participants": {name: asdict(each) for name, each in effort.by_participant.items()},
    }

"""The rate that each policy achieved on a real rig. A simulator keeps its own by construction."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property

from robotrial.reporting.page.blocks import Blocks, Page
from robotrial.reporting.part import ReportPart
from robotrial.reporting.prose.phrases import listed
from robotrial.reporting.summary import Json
from robotrial.reporting.tables import model
from robotrial.store.attempts.rate import Rate


class RateReport(ReportPart):
    title, anchor, rank = "Control rate", "rate", 201

    @cached_property
    def rates(self) -> dict[str, Rate]:
        host, rates = self.pool.host, {}
        for name, planned in self.pool.policies.items():
            # A program stops the arm to think, and times its own motions.
            if host.physical and host.rate_hz and planned.kind != "program":
                counted = (r.counted for r in self.pool.rows if r.policy == name and r.counted)
                if rate := Rate.of(counted, host.rate_hz):
                    rates[name] = rate
        return rates

    @property
    def present(self) -> bool:
        return bool(self.rates)

    def _achieved(self, names: list[str]) -> str:
        return listed((f"{self.rates[n].achieved_hz:.1f} Hz for {n}" for n in names), len(names))

    def cautions(self) -> Iterator[str]:
        if off := [name for name, rate in self.rates.items() if rate.off]:
            yield (
                f"The control rate was {self._achieved(off)}, and not the nominal "
                f"{self.pool.host.rate_hz:g} Hz. The rate sets the arm's speed, so a result may "
                "owe something to it. A busy computer lowers it, and so do waits for replies, "
                "which 'inference: async' avoids only while a chunk lasts over twice the latency."
            )

    def methods(self) -> Iterator[str]:
        yield (
            f"Against a nominal {self.pool.host.rate_hz:g} Hz, the control rate achieved was "
            f"{self._achieved(list(self.rates))}, with waits for replies included."
        )

    def blocks(self, page: Page) -> Blocks:
        caption = (
            "The counted attempts' steps over the time that they took by the rig's clock, from "
            "each attempt's first action on. Waits for replies are included."
        )
        rows = [
            [
                model.policy(self.results, name),
                *model.words(f"{rate.nominal_hz:g} Hz", f"{rate.achieved_hz:.1f} Hz"),
                model.Entry(f"{1000 * rate.longest_step_s:,.0f} ms"),
            ]
            for name, rate in self.rates.items()
        ]
        header = model.words("Policy", "Nominal", "Achieved", "Longest step")
        yield model.Table("The rate that was achieved", caption, header, rows)

    def policy_summary(self, policy: str) -> Json:
        rate = self.rates.get(policy)
        return {"rate": rate and asdict(rate) | {"off": rate.off}}

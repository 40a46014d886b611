"""Which checkpoints were batched."""

from collections.abc import Iterator, Mapping
from typing import Any

from robotrial.checkpoints.keys import CheckpointSettings
from robotrial.reporting.part import ReportPart
from robotrial.reporting.prose.phrases import listed


class Batched(ReportPart):
    rank = 210

    @property
    def present(self) -> bool:
        return any(map(self._batched, self.pool.policies))

    def methods(self) -> Iterator[str]:
        yield (
            f"The queries of {listed(list(filter(self._batched, self.pool.policies)))} were "
            "batched across workers, each with its own memory and noise. That moves the last "
            "digits of an action, so a rerun can differ in some trials."
        )

    def policy_summary(self, policy: str) -> Mapping[str, Any]:
        return {"batched": self._batched(policy)}

    def _batched(self, policy: str) -> bool:
        settings = self.pool.policies[policy].settings
        return isinstance(settings, CheckpointSettings) and settings.batch

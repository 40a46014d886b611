"""Transcripts and logs of corrections, as they may be published."""

import json
from collections.abc import Mapping
from functools import partial

from robotrial.programs.keys import ProgramSettings
from robotrial.programs.teaching.log import LOG, Correction, Faulted, GaveUp, Learned, LogLine
from robotrial.programs.transcript import PROGRAM, Exchange, Transcript
from robotrial.store.publishing import OwnRecords, Publisher, Rewrite
from robotrial.store.run import MANIFEST
from robotrial.study.privacy.withheld import is_stored_as


class ProgramRecords(OwnRecords):
    logs = (LOG,)
    in_attempt = (PROGRAM,)

    def rewrites(self, publisher: Publisher) -> Mapping[str, Rewrite]:
        return {
            PROGRAM: (Transcript, partial(published_transcript, publisher)),
            LOG: (LogLine, partial(_line, publisher)),
        }

    def checked_text(self, name: str, text: str) -> str:
        """Programs and skills lost their real paths when written. Those left are made up."""
        if name != MANIFEST:
            return "" if name in (PROGRAM, LOG) else text
        manifest = json.loads(text)
        for policy in manifest["plan"]["policies"].values():
            (policy.get("teaching") or {}).pop("skills", None)
        return json.dumps(manifest, ensure_ascii=False)


def published_transcript(public: Publisher, transcript: Transcript) -> Transcript:
    """A program's own fault is evidence. A tool's or an endpoint's may hold anything."""
    error = transcript.error
    if error and not error.startswith("the program "):
        error = public.error(error)
    exchanges = tuple(_exchange(public, each) for each in transcript.exchanges)
    return transcript.model_copy(update={"exchanges": exchanges, "error": error})


def _line(public: Publisher, line: LogLine) -> LogLine:
    entry, update = line.root, dict[str, object]()
    if isinstance(entry, Faulted):
        update["problem"] = public.error(entry.problem)
    if isinstance(entry, Correction | GaveUp | Learned):
        update["exchanges"] = tuple(_exchange(public, each) for each in entry.exchanges)
        if any(each.model == entry.author for each in entry.exchanges):
            update["author"] = _model(public, entry.author)
    return LogLine(entry.model_copy(update=update))


def _exchange(public: Publisher, exchange: Exchange) -> Exchange:
    update = {"model": _model(public, exchange.model), "error": public.error(exchange.error)}
    return exchange.model_copy(update=update)


def _model(public: Publisher, model: str) -> str:
    for name, policy in public.stored.plan.policies.items():
        if policy.kind == "program" and is_stored_as(model, ProgramSettings.of(policy).model):
            return str(ProgramSettings.of(public.manifest.plan.policies[name]).model)
    return str(public.value(("policies", "", "model"), model))

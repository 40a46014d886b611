"""Getting a correction of a failed rollout, from a person or from the model."""

from pathlib import Path

from robotrial.core.errors import Outage
from robotrial.programs.teaching.bench import Bench
from robotrial.programs.teaching.lesson import Lesson
from robotrial.programs.teaching.log import Correction, GaveUp
from robotrial.programs.teaching.log_writer import read_rollout
from robotrial.programs.transcript import Exchange
from robotrial.running.operator import Correcting
from robotrial.store.attempts.stills import stills
from robotrial.store.records import End, now
from robotrial.study.privacy.withheld import withhold, withhold_text

STILLS = 4
"""How many frames of a rollout the model sees, from the first to the last."""


def get_correction(
    bench: Bench, lesson: Lesson, failed: Path, end: End, left: int, budget: int
) -> None:
    """Logs a correction, or that the corrector gave up. After an outage it logs nothing."""
    rollout, transcript = read_rollout(failed)
    author, exchanges = lesson.author, list[Exchange]()
    if lesson.by_model:
        if not bench.ready(lesson):
            return
        author = withhold(lesson.program.chat.sampling.model)
        try:
            text = lesson.program.suggest(stills(rollout, STILLS), exchanges, transcript) or None
        except Outage as error:
            bench.lost(lesson, error)
            return
        bench.operator.notify(f"The model's correction: {text or '(none)'}")
    else:
        placing = lesson.placing
        correcting = Correcting(
            code=lesson.code(failed),
            task=placing.task,
            instruction=transcript.instruction or placing.instruction,
            policy=placing.policy,
            participant=placing.participant,
            end=end,
            video=rollout.video,
            transcript=transcript,
            left=left,
            budget=budget,
            blinded=lesson.blinded,
        )
        with bench.desk() as person:
            text = person.correct(correcting)
    subject, asked = lesson.subject, tuple(exchanges)
    if text is None:
        bench.book.add(GaveUp(subject=subject, author=author, at=now(), exchanges=asked))
        return
    correction = Correction(
        subject=subject,
        author=author,
        at=now(),
        text=withhold_text(text),
        by="model" if lesson.by_model else "operator",
        blinded=lesson.blinded and not lesson.by_model and bench.book.in_run,
        exchanges=asked,
    )
    bench.book.add(correction)

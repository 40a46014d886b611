"""A recording, from the script's start to a finished run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from robotrial.core.errors import InputError
from robotrial.recording.intake import Intake
from robotrial.recording.notes import notes
from robotrial.recording.register import start_recording
from robotrial.recording.script import Script, name_of
from robotrial.store.run import Run, read_run


@dataclass(frozen=True)
class Recording:
    run: Run | None
    """None if the script played no episode."""
    status: int
    """The script's exit status."""
    notes: tuple[str, ...]
    stored: bool
    """Whether everything that the script sent reached the disk."""


def record_script(
    python: str, arguments: Sequence[str], out: Path, policy: str, settle: int, named: bool = True
) -> Recording:
    # Only we can enter the temporary folder, so only our own processes can reach the socket.
    with (
        start_recording(out, policy, named) as register,
        TemporaryDirectory(prefix="robotrial-") as private,
    ):
        address = Path(private, "link")
        intake = Intake(register, address)
        script = Script(python, arguments, address, settle)
        with script.heeding_signals():
            while (status := script.status()) is None:
                intake.attend()
                if intake.refusal and not register.trials:
                    script.stop()
            intake.close(script.process_id, status, script.interrupted)
            if intake.refusal and not register.trials:
                raise InputError(f"{intake.refusal}. The script was stopped at its first step")
            intake.counts["refused"] += bool(intake.refusal)
            said = tuple(notes(len(register.trials), intake.endings, intake.counts))
            if register.trials:
                register.finish(name_of(arguments), status, said)
    return Recording(read_run(out) if register.trials else None, status, said, not intake.error)

"""A recording, from the script's start to a finished run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from robotrial.core.errors import InputError
from robotrial.recording.notes import notes
from robotrial.recording.receiver import Receiver
from robotrial.recording.recorded_run import start_recording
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
        start_recording(out, policy, named) as run,
        TemporaryDirectory(prefix="robotrial-") as private,
    ):
        address = Path(private, "link")
        receiver = Receiver(run, address)
        script = Script(python, arguments, address, settle)
        with script.heeding_signals():
            while (status := script.status()) is None:
                receiver.accept()
                if receiver.refusal and not run.trials:
                    script.stop()
            receiver.close(script.process_id, status, script.interrupted)
            if receiver.refusal and not run.trials:
                raise InputError(f"{receiver.refusal}. The script was stopped at its first step")
            receiver.counts["refused"] += bool(receiver.refusal)
            said = tuple(notes(len(run.trials), receiver.endings, receiver.counts))
            if run.trials:
                run.finish(name_of(arguments), status, said)
    return Recording(read_run(out) if run.trials else None, status, said, not receiver.error)

"""The writer is stopped at each step of entering an attempt that a worker has staged."""

import shutil
from itertools import count

import pytest

from robotrial.store import checksums, files, staging
from robotrial.store.access import open_run
from robotrial.store.run import read_run
from tests.running.workers.troubled import audited, outcomes, share, troubled_study


class Cut(BaseException):
    pass


@pytest.mark.parametrize("finished", [True, False])
def test_an_attempt_is_entered_once_wherever_the_writer_stops(
    tmp_path, inbox, monkeypatch, finished
):
    whole = share(troubled_study(inbox, scenes=1), tmp_path / "whole")
    last, sync = whole.attempts[-1], files.sync
    for cut in count():
        out = shutil.copytree(whole.folder, tmp_path / str(cut))
        staged = out / checksums.STAGING / last.opening.trial
        staged.parent.mkdir()
        (out / "attempts" / last.folder.name).rename(staged)
        (out / "events.jsonl").unlink()
        lines = (out / checksums.CHECKSUMS).read_text().splitlines(keepends=True)
        kept = [line for line in lines if last.folder.name not in line and "events" not in line]
        (out / checksums.CHECKSUMS).write_text("".join(kept))
        if not finished:
            (staged / "result.json").unlink()

        def cutting(path, calls=count(), cut=cut):  # noqa: B008
            if next(calls) == cut:
                raise Cut
            sync(path)

        was_cut = False
        with monkeypatch.context() as patch:
            patch.setattr(files, "sync", cutting)
            try:
                with open_run(out):
                    pass
            except Cut:
                was_cut = True
        audited(read_run(out))
        with open_run(out):
            run = audited(read_run(out))
        assert len(run.attempts) == 4 and run.attempts[-1].void != finished
        assert (outcomes(run) == outcomes(whole)) == finished
        if not was_cut:
            break
    assert cut >= 2


def test_an_attempt_that_is_logged_and_not_yet_moved_is_no_damage(inbox, out):
    whole = share(troubled_study(inbox, scenes=1), out)
    last = whole.attempts[-1].folder
    with open_run(out) as writer:
        writer.stage(whole.plan.trials[0])
    last.rename(out / checksums.STAGING / last.name)
    assert not any(last.name in name for name in checksums.read(out)[0])
    with open_run(out):
        assert outcomes(audited(read_run(out))) == outcomes(whole)


def test_what_a_power_cut_left_of_a_place_is_dropped(inbox, out):
    whole = share(troubled_study(inbox, scenes=1), out)
    with open_run(out) as writer:
        folder = writer.stage(whole.plan.trials[0])
        staging.reserve(folder, whole.attempts[0].opening)
    (folder / "attempt.json").write_bytes(b"")
    shutil.copytree(whole.attempts[0].folder, folder.with_suffix(".tmp"))
    with open_run(out):
        assert len(audited(read_run(out)).attempts) == 4 and not folder.parent.exists()

"""A run's folder that is moved, between invocations or under its writer."""

import pytest

from robotrial.core.errors import StoreError
from robotrial.store.run import read_run
from tests.fakes import Turner, dial_study
from tests.forgery import failures
from tests.invocations import Scripted, ends, invoke, snapshot

STUDY = dial_study(host={"type": "tests.fakes:Dial", "physical": True}, scenes=3)


def operator_who(prompt, act):
    """Does it at the second such prompt."""
    operator, seen = Scripted(), []
    answer = getattr(operator, prompt)

    def acting(*shown):
        seen.append(shown)
        if len(seen) == 2:
            act()
        return answer(*shown)

    setattr(operator, prompt, acting)
    return operator


@pytest.mark.parametrize("prompt", ["place", "watch", "score"])
def test_the_writer_stops_and_the_study_resumes_in_the_new_place(tmp_path, prompt):
    old, new = tmp_path / "old", tmp_path / "new"
    with pytest.raises(StoreError, match="moved"):
        invoke(STUDY, old, operator_who(prompt, lambda: old.rename(new)), a=Turner())
    assert not old.exists()
    run = invoke(STUDY, new, a=Turner())
    assert run.complete and len(ends(run)) - ends(run).count("killed") == 3 and not failures(new)


@pytest.mark.parametrize("prompt", ["place", "watch", "score"])
def test_another_run_in_the_old_place_is_left_alone(tmp_path, prompt):
    old, other = tmp_path / "old", tmp_path / "other"
    invoke(STUDY, other, a=Turner())
    before = list(snapshot(other).values())

    def swap():
        old.rename(tmp_path / "new")
        other.rename(old)

    with pytest.raises(StoreError, match="moved"):
        invoke(STUDY, old, operator_who(prompt, swap), a=Turner())
    assert list(snapshot(old).values()) == before and read_run(old).complete

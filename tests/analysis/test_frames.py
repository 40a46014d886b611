import pandas as pd
import pytest

from robotrial.analysis.frames import load_tables
from robotrial.core.errors import InputError
from robotrial.store.records import End
from tests.synthetic import PROBED, Take, make_plan, verdict, write_run

TAKES = [
    [Take(None, End.RETAKE), Take(False, peaks={"arm_force_n": 250}, verdicts=(verdict(True),))],
    Take(None, End.STOPPED),
    None,
]


@pytest.fixture
def tables(tmp_path):
    plan = make_plan(["=a"], scenes=3)
    return load_tables(write_run(tmp_path / "run", plan, lambda t: TAKES[t.scene], PROBED))


def test_unknown_is_missing_and_never_false(tables):
    trials = tables.trials
    assert trials.status.tolist() == ["scored", "unscored", "pending"]
    assert trials.success.isna().tolist() == [False, True, True]
    assert (trials.success.mean(), trials.severity[0], trials.policy[0]) == (1, 0.25, "=a")


def test_void_attempts_and_superseded_verdicts_are_kept(tables):
    assert tables.attempts.void.tolist() == [True, False, False]
    assert tables.attempts.detail[0] == "the plate was in the wrong place"
    assert tables.verdicts[["success", "counts"]].values.tolist() == [[False, False], [True, True]]


def test_a_trace_is_found_by_the_attempt_column(tables):
    trace = tables.trace(tables.trials.attempt[0])
    assert trace["signal.arm_force_n"].idxmax() == 5
    assert trace["signal.joint_torque_nm"][0].shape == (7,)
    pd.testing.assert_frame_equal(tables.trace(2, ["step"]), trace[["step"]])
    with pytest.raises(InputError, match="no attempt 9"):
        tables.trace(9)


def test_a_blinded_run_stays_closed(tmp_path):
    run = write_run(tmp_path / "run", make_plan(blind=True), lambda trial: None)
    with pytest.raises(InputError, match="robotrial unblind"):
        load_tables(run)

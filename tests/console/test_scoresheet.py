import pytest

from robotrial.console import phrases, scoresheet
from robotrial.console.scoresheet import Sheet
from robotrial.core.errors import InputError
from robotrial.running.operator import Progress
from robotrial.store.records import Marks
from tests.console.prompts import BARE_TASK, TASK, grey, scoring

APPLE = TASK.rubric[1]


@pytest.mark.parametrize(("any_order", "progression"), [(True, 4 / 6), (False, 1 / 6)])
def test_partial_credit_follows_the_orders_that_the_task_allows(any_order, progression):
    task = TASK.model_copy(update={"any_order": any_order})
    sheet = Sheet(success=False, goals=("apple on plate",), stages=(*APPLE, "reach banana"))
    marks = scoresheet.scored(scoring(task=task), sheet).marks
    assert (marks.goal_recall, marks.progression) == (0.5, progression)
    assert marks.stages == ("reach banana", *APPLE)
    assert len(scoresheet.chains(task)) == (2 if any_order else 1)


@pytest.mark.parametrize("success", [True, False])
def test_a_task_without_goals_or_rubric_leaves_those_scores_unknown(success):
    sheet = Sheet(success=success)
    assert scoresheet.scored(scoring(task=BARE_TASK), sheet).marks == Marks(success=success)
    assert not scoresheet.doubts(BARE_TASK, sheet)


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        ({"goals": ("banana on plate",)}, "goal is not met: apple on plate"),
        ({"stages": APPLE}, "stage is not completed: reach banana"),
        ({"failure_mode": "dropped"}, "has a failure mode"),
        ({"success": False}, "every goal is met"),
    ],
)
def test_each_contradiction_is_queried(change, doubt):
    plain = scoresheet.plain_success(TASK)
    assert not scoresheet.doubts(TASK, plain)
    (found,) = scoresheet.doubts(TASK, plain.model_copy(update=change))
    assert doubt in found


@pytest.mark.parametrize(
    ("asked", "sheet", "why"),
    [
        (scoring(can_succeed=False), Sheet(success=True), "counts as a failure"),
        (scoring(earlier=Marks(success=False)), Sheet(success=True, reason="  "), "reason"),
        (scoring(), Sheet(success=False, goals=("fly",)), "this task's goals"),
        (scoring(), Sheet(success=False, failure_mode="bored"), "failure modes"),
    ],
)
def test_a_sheet_that_cannot_stand_is_refused(asked, sheet, why):
    with pytest.raises(InputError, match=why):
        scoresheet.scored(asked, sheet)


def test_a_retake_needs_permission_and_a_reason():
    with pytest.raises(InputError, match="cannot be retaken"):
        scoresheet.retake(scoring(can_retake=False), "cable")
    with pytest.raises(InputError, match="needs a reason"):
        scoresheet.retake(scoring(), " ")


@pytest.mark.parametrize(
    ("progress", "line"),
    [
        (Progress(0, 8, None), "0 of 8 scored"),
        (Progress(7, 8, 5), "7 of 8 scored, about 1 min left"),
        (Progress(1, 8, 7190), "1 of 8 scored, about 2 h 0 min left"),
        (Progress(5, 8, None, unscored=2), "3 of 8 scored, 2 unscored"),
        (Progress(8, 8, 0), "8 of 8 scored"),
    ],
)
def test_time_left_is_given_in_minutes(progress, line):
    assert phrases.progress_line(progress) == line


def test_light_is_warned_of_only_when_it_has_drifted():
    assert phrases.light_warning(100, grey(105).images["scene"]) is None
    assert "30% darker" in phrases.light_warning(100, grey(70).images["scene"])

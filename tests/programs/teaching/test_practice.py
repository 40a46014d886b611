"""Practice: its budget, its library, and what a kill or a fault does to them."""

import base64
import io
import shutil
from contextlib import contextmanager, suppress
from unittest import mock

import numpy as np
import PIL.Image
import pytest

from robotrial.api import conduct
from robotrial.console.unattended import Unattended
from robotrial.core.errors import InputError, RigFault, SafetyStop, UnexplainedStop
from robotrial.programs.keys import Practised, library_sha256
from robotrial.programs.running import Agents
from robotrial.programs.teaching.log import read_log
from robotrial.programs.teaching.log_writer import LogWriter
from robotrial.running.operator import Quit, Retake
from robotrial.running.part import RunRequest
from robotrial.running.setup import set_up
from robotrial.running.tryout import spare_scene
from robotrial.store.access import locked
from robotrial.study.schedule import plan_scene
from robotrial.study.study import read_study
from tests.console.prompts import BARE_TASK
from tests.invocations import FAILURE, calls, invoke, snapshot
from tests.programs.endpoint import Fault
from tests.programs.teaching.classroom import (
    HELPFUL,
    USELESS,
    Teacher,
    agent,
    knob_study,
    pupil,
    purposes,
    story,
)

LESSON = ["failure", "correction", "skill"]


@pytest.fixture
def skills(tmp_path):
    return tmp_path / "skills"


@pytest.fixture
def study(endpoint, skills):
    """On a rig that an operator scores, unless the model corrects."""

    def study(by="operator", practice=2, **changes):
        policy = agent(endpoint, skills=str(skills), corrections=by, practice=practice)
        return knob_study({"a": policy}, **{"physical": by == "operator", "scenes": 1, **changes})

    return study


def teaching(run):
    return run.plan.policies["a"].teaching


def test_a_model_corrects_from_frames_and_a_run_practises_only_once(study, endpoint, tmp_path):
    run = invoke(study("model"), tmp_path / "run")
    assert purposes(endpoint) == ["write", "correct", "condense", "rewrite", "write"]
    frames = [base64.b64decode(url.partition(",")[2]) for url in endpoint.requests[1].images]
    shades = [np.median(PIL.Image.open(io.BytesIO(frame))) for frame in frames]
    assert shades == pytest.approx([0, 7, 13, 20], abs=2.5)  # The host paints its step.
    correction = read_log(tmp_path / "skills/practice")[1]
    assert (correction.by, correction.author) == ("model", "scripted")
    assert correction.exchanges[0].prompt_tokens == 11
    assert teaching(run).practised == {"dial/left": Practised(rollouts=2, corrections=1)}
    assert [attempt.marks.success for attempt in run.attempts] == [True]

    endpoint.requests.clear()
    shutil.rmtree(tmp_path / "skills/practice")
    again = invoke(study("model", scenes=2), tmp_path / "run")
    assert purposes(endpoint) == ["write"] and teaching(again) == teaching(run)


def test_the_library_is_frozen_as_a_person_left_it(study, endpoint, skills, tmp_path):
    teacher = Teacher(USELESS, on_skill=lambda path: path.write_text(f"# Mine\n{HELPFUL}\n"))
    run = invoke(study(), tmp_path / "run", teacher)
    library = {"try-harder.md": f"# Mine\n{HELPFUL}\n"}
    assert story(skills / "practice") == [*LESSON, "success"]
    assert (teaching(run).skills, teaching(run).sha256) == (library, library_sha256(library))
    first, second, scored = teacher.placings
    assert first.scene == second.scene and first.scene.seed != scored.scene.seed
    assert second.ghost.parent.name == "001" and not scored.duties
    assert teacher.asked[0].blinded and not teacher.scorings[0].task.goals


def test_later_practice_neither_blocks_nor_reaches_an_unfinished_run(
    study, endpoint, tmp_path, capsys
):
    first = invoke(study(practice=1), tmp_path / "run", Teacher(USELESS, scores=[FAILURE, Quit()]))
    later = invoke(study(practice=3), tmp_path / "later", Teacher(HELPFUL))
    assert not first.complete and len(teaching(later).skills) == 2
    assert "keeps the skills" not in capsys.readouterr().err

    endpoint.requests.clear()
    resumed = invoke(study(practice=1, scenes=2), tmp_path / "run", Teacher(scores=[FAILURE]))
    assert resumed.complete and teaching(resumed) == teaching(first)
    (asked,) = endpoint.requests
    assert USELESS in asked.text and HELPFUL not in asked.text
    assert "a keeps the skills that this run froze" in capsys.readouterr().err


def test_practice_and_the_trials_share_one_console(study, tmp_path):
    teacher, opened = Teacher(HELPFUL), []

    @contextmanager
    def open_console(kind, title, port):
        opened.append(kind)
        yield teacher
        opened.append("closed")

    with mock.patch.object(conduct, "open_console", open_console):
        assert conduct.conduct(RunRequest(study(), tmp_path / "run")).complete
    assert opened == ["web", "closed"] and len(teacher.placings) == 3


def test_the_budget_belongs_to_the_library(study, endpoint, skills, tmp_path):
    teacher = Teacher(USELESS)
    invoke(study(), tmp_path / "run", teacher)
    assert story(skills / "practice") == 2 * LESSON
    assert [asked.left for asked in teacher.asked] == [1, 0]
    before = snapshot(skills)
    for budget in (2, 0):
        run = invoke(study(practice=budget), tmp_path / f"run{budget}", Teacher())
        assert teaching(run).practised == {"dial/left": Practised(rollouts=2, corrections=2)}
        assert teaching(run).budget == 2
    assert snapshot(skills) == before


def test_a_budget_that_was_not_spent_is_the_same_for_every_reader(study, tmp_path):
    for budget in (5, 0, 3, 9):
        run = invoke(study(practice=budget), tmp_path / f"run{budget}", Teacher(HELPFUL))
        assert teaching(run).practised == {"dial/left": Practised(rollouts=2, corrections=1)}
        assert teaching(run).budget == 5


def test_giving_up_ends_a_task_and_ending_the_invocation_begins_no_run(study, skills, tmp_path):
    two = study(tasks=["dial/left", "dial/right"])
    with pytest.raises(Quit, match="practice is unfinished"):
        invoke(two, tmp_path / "run", Teacher(None, Quit()))
    assert not (tmp_path / "run").exists()
    run = invoke(two, tmp_path / "run", Teacher(HELPFUL))
    assert story(skills / "practice") == ["failure", "gave_up", *LESSON, "success"]
    assert [each.rollouts for each in teaching(run).practised.values()] == [1, 2]


def test_a_fixture_practises_both_its_requests(endpoint, skills, tmp_path):
    endpoint.script = lambda request: "" if request.purpose == "correct" else "No idea."
    policy = agent(endpoint, skills=str(skills), corrections="model")
    keys = {"host": "twin", "design": "paired_requests", "tasks": ["paired"], "scenes": 2}
    with set_up(read_study(keys | {"policies": {"a": policy}})) as setup:
        Agents().before_freezing(
            setup, setup.plan(False), RunRequest(keys, tmp_path / "run"), Unattended
        )
    asked = [each.text.partition("Instruction: ")[2] for each in endpoint.requests[::2]]
    assert asked == [wording.text for task in setup.tasks.values() for wording in task.wordings]
    assert story(skills / "practice") == 4 * ["failure", "gave_up"]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("at", range(4))
def test_a_kill_before_any_line_of_the_log_repeats_no_rollout(study, skills, tmp_path, at):
    add = LogWriter.add

    def dying(book, entry):
        if len(book.entries) == at:
            raise Killed
        add(book, entry)

    with mock.patch.object(LogWriter, "add", dying), pytest.raises(Killed):
        invoke(study("model"), tmp_path / "run")
    run = invoke(study("model"), tmp_path / "run")
    assert story(skills / "practice") == [*LESSON, "success"]
    assert len(list(skills.glob("practice/*/0*"))) == 2 and len(teaching(run).skills) == 1


def test_a_void_uses_the_budget_only_if_the_arm_moved(study, endpoint, skills, tmp_path):
    endpoint.script = lambda request: Fault(503) if len(endpoint.requests) == 1 else pupil(request)
    teacher = Teacher(HELPFUL, scores=[Retake("a hand in the way")])
    run = invoke(study(), tmp_path / "run", teacher)
    assert story(skills / "practice") == ["outage", "retake", *LESSON]
    assert teaching(run).practised["dial/left"] == Practised(rollouts=2, corrections=1)


def test_an_outage_loses_no_correction(study, endpoint, skills, tmp_path):
    endpoint.script = lambda ask: Fault(503) if ask.purpose == "condense" else pupil(ask)
    with pytest.raises(Quit, match="3 outages"):
        invoke(study("model"), tmp_path / "run")
    assert purposes(endpoint) == ["write", "correct", *3 * ["condense"]]
    endpoint.script = pupil
    invoke(study("model"), tmp_path / "run")
    assert story(skills / "practice") == [*LESSON, "success"]


@pytest.mark.parametrize(
    ("faults", "logged"),
    [
        ({(1, 2): SafetyStop("reflex")}, ["failure"]),
        ({(1, 2): UnexplainedStop("frozen")}, ["failure"]),
        ({(1, 2): RigFault("no camera")}, ["rig_fault", "rig_fault"]),
        ({(1, 0): RigFault("no camera")}, ["rig_fault"]),
    ],
)
def test_nothing_moves_after_a_fault_until_it_is_cleared_even_in_a_later_invocation(
    study, skills, tmp_path, faults, logged
):
    def refuse(clearance):
        if clearance.fault:
            raise Quit

    for injected in (faults, {}):
        teacher = Teacher(None, explanations=[(True, "")], on_clear=refuse)
        with pytest.raises(Quit):
            invoke(study(), tmp_path / "run", teacher, injected)
        kinds = [call[0] for call in calls("clear", "reset", "step")]
        assert kinds[-1] == "clear" and calls("clear")[-1][1]
        assert kinds[:3] == (["clear", "clear", "reset"] if injected else ["clear"])
        assert story(skills / "practice")[: len(logged)] == logged
    assert not (tmp_path / "run").exists()


def test_a_library_has_one_teacher_at_a_time(study, skills, tmp_path):
    shared = study()
    shared["policies"]["b"] = shared["policies"]["a"]
    with pytest.raises(InputError, match="both practise into one library"):
        invoke(shared, tmp_path / "run")
    (skills / "practice").mkdir(parents=True)
    with locked(skills / "practice"), pytest.raises(InputError, match="another robotrial"):
        invoke(study(), tmp_path / "run")
    assert not calls("reset")


def test_a_deleted_rollout_is_named_and_its_budget_stays_spent(study, skills, tmp_path):
    with suppress(Quit):
        invoke(study(), tmp_path / "run", Teacher(Quit()))
    shutil.rmtree(next(skills.glob("practice/*/001")))
    with pytest.raises(InputError, match="has lost the rollout"):
        invoke(study(), tmp_path / "run", Teacher(HELPFUL))
    assert not calls("step")


def test_a_host_with_a_list_of_starts_practises_on_those_that_are_not_scored(study):
    five, task = read_study(study(scenes=5)), BARE_TASK.model_copy(update={"max_scenes": 8})
    spare = [spare_scene(five, task, number) for number in range(5)]
    assert [scene.index for scene in spare] == [7, 6, 5, 7, 6]
    assert not {s.seed for s in spare} & {plan_scene(3, task, index).seed for index in range(8)}

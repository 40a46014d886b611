import json

import pytest

from robotrial.core.errors import InputError
from robotrial.documents.document import read_document
from robotrial.study.tasks.definition import Definition
from robotrial.study.tasks.task import Task
from robotrial.study.tasks.task_file import load_task
from tests.twin.episodes import TASKS, shipped

CLEAN = """\
objects:
  plate: {x_m: [0.45, 0.55], y_m: 0.2}
  apple: {x_m: [0.4, 0.6], y_m: [-0.2, -0.1]}
wordings:
  - put the apple on the plate
goals:
  - on: [apple, plate]
rubric:
  - reach: apple
  - release: [apple, plate]
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "task.yaml").write_text(text)
        return load_task(read_document(tmp_path / "task.yaml"), "mine")

    return load


@pytest.mark.parametrize("name", TASKS)
def test_a_shipped_task_has_five_wordings_five_stages_and_bystanders(name):
    task = shipped(name)
    definition = Definition.model_validate(task.definition)
    assert len({wording.text for wording in task.wordings}) == 5
    assert [s.predicate for s in definition.stages] == [
        "reach",
        "grasp",
        "lift",
        "carry",
        "release",
    ]
    assert task.has_predicates and task.max_steps == 900
    assert len(definition.objects) == 4
    assert Task.model_validate(json.loads(json.dumps(task.model_dump(), sort_keys=True))) == task


def test_predicates_are_put_into_words_and_imply_tags(load):
    task = load(CLEAN)
    assert task.goals == ("the apple is on the plate",)
    assert task.rubric == (("reach the apple", "release the apple at the plate"),)
    assert task.tags == ("carries_object", "round")


def test_a_file_as_people_type_it_gives_the_same_task(load):
    typed = """\
Objects:
  plate: {X_m: [0.55, 0.45], y-m: "0.2", Prop: Plate}
  apple: {x_m: [.4, .6], y_m: [-0.2, -0.1]}
Wordings: "put the apple on the plate "
Goals:
  ON: Apple, Plate
Rubric:
  - Reach: [apple]
  -
  - release: apple,plate
"""
    assert load(typed) == load(CLEAN)


def test_words_alone_make_a_task_that_an_operator_scores(load):
    task = load(
        "wordings:\n  - {text: wipe the desk, label: plain}\n"
        "  - {text: clean up, label: vague, category: short}\n"
        "goals: the desk is dry\nrubric: [take the sponge, wipe]\n"
    )
    assert not task.has_predicates
    assert (task.goals, task.stages) == (("the desk is dry",), ("take the sponge", "wipe"))
    assert (task.wordings[1].label, task.wordings[1].category) == ("vague", "short")


def test_nested_lists_are_parts_of_the_rubric(load):
    task = load("wordings: tidy\nany_order: yes\nrubric:\n  - [a, b]\n  - [c, d]\n")
    assert task.rubric == (("a", "b"), ("c", "d"))
    assert task.progression({"c", "d", "a"}) == 0.75


def test_a_predicate_can_have_its_own_words(load):
    task = load(CLEAN.replace("- on: [apple, plate]", "- {on: [apple, plate], text: served}"))
    assert task.goals == ("served",) and task.has_predicates


APPLE = "apple: {x_m: [0.4, 0.6], y_m: [-0.2, -0.1]}"


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("  apple:", "  aple:", 3, "unknown prop 'aple'; did you mean 'apple'"),
        ("- on:", "- onn:", 7, "unknown predicate 'onn'; did you mean 'on'"),
        ("reach: apple", "reach: appel", 9, "unknown object 'appel'; did you mean 'apple'"),
        ("on: [apple, plate]", "on: apple", 7, r"on: \[TARGET, DESTINATION\]"),
        ("on: [apple, plate]", "on: [[apple], plate]", 7, "is written as"),
        ("on: [apple, plate]", "on: [plate, apple]", 7, "the plate is a container"),
        ("- on: [apple, plate]", "- {}", 7, "one predicate"),
        ("- reach: apple", "- get close", 9, "has no predicate, though others do"),
        ("release: [apple, plate]", "reach: apple", 10, "given twice"),
        ("goals:\n  - on: [apple, plate]\n", "", 7, "needs 'goals'"),
        ("[-0.2, -0.1]", "[0.15, 0.25]", 3, "no room for 'apple'"),
        ("[0.4, 0.6], y_m: [-0.2, -0.1]", "0.05, y_m: 0", 3, "clear of the robot's base"),
        ("[0.45, 0.55]", "0.94", 2, "wholly on the table"),
        ("[0.4, 0.6]", "[40, 60]", 3, "give metres"),
        ("[0.4, 0.6]", "[0.4, 0.5, 0.6]", 3, "a range as"),
        ("[0.4, 0.6]", "[0.4, nan]", 3, "finite"),
        (APPLE, "apple: {}", 3, "needs a region"),
        (APPLE, "apple: {inside: plate}", 7, "every goal holds at the start"),
        (APPLE, APPLE + "\n  ball: {inside: apple}", 4, "not a container"),
        (APPLE, APPLE + "\n  basket: {inside: plate}", 4, "no room for 'basket' inside the plate"),
        (APPLE, APPLE + "\n  ball: {under: plate}", 4, "under the plate: it is not a cloth"),
        (APPLE, APPLE + "\n  ball: {under: plate, inside: plate}", 4, "not both"),
        (APPLE, APPLE + "\n  cloth: {inside: plate}", 4, "a cloth starts on the table"),
        ("on: [apple, plate]", "folded: apple", 7, "must be a cloth"),
        ("reach: apple", "push: plate", 9, "must be a drawer"),
        ("on the plate\n", "on the plate\n  - {text: b, label: x}\n", 5, "has no label"),
        ("- put the apple on the plate", "- {text: a, category: x}", 5, "has no label"),
        ("  apple: {", "  table: {prop: apple, ", 3, "another name"),
        ("  apple: {", "  a/b: {prop: apple, ", 3, "cannot name an object"),
        ("wordings:", "tags: [rund]\nwordings:", 4, "did you mean 'round'"),
        ("wordings:", "max_steps: 0\nwordings:", 4, "max_steps"),
        ("- put the apple on the plate", "- ''", 5, "at least 1 character"),
        (
            "- put the apple on the plate",
            "- {text: a, label: x}\n  - {text: b, label: x}",
            6,
            "twice",
        ),
    ],
)
def test_a_bad_task_is_refused_by_file_and_line(load, old, new, line, message):
    assert old in CLEAN
    with pytest.raises(InputError, match=rf"task\.yaml:{line}: .*{message}"):
        load(CLEAN.replace(old, new))


COVERED = """\
objects:
  apple: {under: cloth}
  cloth: {x_m: 0.5, y_m: 0}
  basket: {x_m: 0.5, y_m: 0.4}
wordings: uncover the apple
goals:
  - off: [cloth, apple]
"""


def test_what_a_cloth_is_taken_off_is_no_target(load):
    task = load(COVERED)
    assert task.goals == ("the cloth lies on the table, clear of the apple",)
    assert task.tags == ("carries_object", "deformable")


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("under: cloth", "x_m: 0.5, y_m: -0.3", 7, "every goal holds at the start"),
        ("under: cloth", "under: cloth, x_m: 0.11", 2, "no room for 'apple' under the cloth"),
        ("under: cloth", "under: clth", 2, "did you mean 'cloth'"),
        ("apple]\n", "apple]\n  - in: [cloth, basket]\n", 8, "cannot end in two places"),
    ],
)
def test_a_bad_cloth_task_is_refused_by_file_and_line(load, old, new, line, message):
    with pytest.raises(InputError, match=rf"task\.yaml:{line}: .*{message}"):
        load(COVERED.replace(old, new))

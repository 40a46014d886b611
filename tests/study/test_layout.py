from robotrial.console.terminal.text_map import text_map
from robotrial.documents.document import read_document
from robotrial.study.plan import PlannedScene
from robotrial.study.schedule import plan_scene
from robotrial.study.tasks.layout import layout
from robotrial.study.tasks.lookup import shipped_tasks
from robotrial.study.tasks.task_file import load_task
from tests.console.prompts import BARE_TASK, PLACEMENTS, TASK, placing


def test_measurements_are_in_centimetres_and_degrees():
    spots = layout(TASK, placing().scene).spots
    assert [(s.name, s.x_cm, s.y_cm, s.yaw_deg) for s in spots] == [
        ("plate", 50, 20, None),
        ("banana", 40, -20, 30),
        ("apple", 60, -5, None),
    ]


def test_a_positive_turn_swings_the_far_end_towards_positive_y():
    banana = layout(TASK, placing().scene).spots[1]
    assert banana.covers(40 + 6.0, -20 + 3.5)
    assert not banana.covers(40 + 6.0, -20 - 3.5)


def test_the_map_grows_to_hold_an_outlying_object():
    far = PLACEMENTS | {"plate": (-0.1, 0.5, 0)}
    plan = layout(TASK, PlannedScene(task=TASK.name, index=0, seed=0, placements=far))
    assert (plan.x_cm, plan.y_cm) == ((-30, 70), (-40, 70))
    assert "x -10.0 cm   y +50.0 cm" in text_map(plan)


def test_a_task_without_objects_has_no_map():
    assert layout(BARE_TASK, PlannedScene(task="wave", index=0, seed=0)) is None


def test_the_text_map_puts_each_number_under_its_ruler_marks():
    ruler, *rows = text_map(layout(TASK, placing().scene)).splitlines()
    by_x = {row[:5].strip(): row for row in rows}
    assert by_x["50"][ruler.index("+20") + 1] == "1"
    assert by_x["40"][ruler.index("-20") + 1] == "2"


def test_a_cloth_is_laid_last_and_a_pans_handle_has_a_turn():
    def spots(name):
        task = load_task(read_document(shipped_tasks()[name]), name)
        return {spot.name: spot for spot in layout(task, plan_scene(1, task, 0)).spots}

    hidden = spots("tabletop/banana_under_cloth")
    assert list(hidden)[-1] == "cloth" and hidden["banana"].note == "under the cloth"
    assert spots("ablation/apple_in_pan")["pan"].yaw_deg is not None

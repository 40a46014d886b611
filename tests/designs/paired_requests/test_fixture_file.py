"""Fixture files, on the twin, with an operator and in a host's own scenes."""

from collections import Counter

import pytest
import yaml

from robotrial import InputError, NativeTask
from robotrial.study.plan import PlannedPolicy
from robotrial.study.schedule import freeze
from robotrial.study.study import read_study
from robotrial.study.tasks.lookup import find_tasks
from robotrial_hosts.libero.problem import Problem
from robotrial_hosts.libero.vocabulary import vocabulary

OBJECTS = """\
objects:
  bowl: {x_m: 0.55, y_m: 0}
  apple: {x_m: [0.4, 0.5], y_m: 0.25}
  blue_block: {prop: block, x_m: [0.4, 0.5], y_m: -0.25}
  ball: {x_m: 0.3, y_m: 0}
"""
TWIN = f"""{OBJECTS}\
a:
  request: apple in bowl
  goal: {{in: [apple, bowl]}}
b:
  request: block in bowl
  goal: {{in: [blue_block, bowl]}}
"""
WORDS = """\
present: [tray, sponge]
a: {request: move the cup, goal: the cup is on the tray, target: cup}
b:
  request: move the spoon
  goal: the spoon is on the tray
  target: spoon
"""
HOSTED = """\
scene: kitchen/3
a:
  request: bowl on plate
  goal: {On: [akita_black_bowl_1, plate_1]}
b:
  request: open the top drawer
  goal: {open: wooden_cabinet_1_top_region}
"""
PROBLEM = Problem(
    name="made_up",
    objects=("akita_black_bowl_1", "plate_1", "chefmate_8_frypan_1"),
    regions={
        "main_table_near": "main_table",
        "wooden_cabinet_1_top_region": "wooden_cabinet_1",
        "wooden_cabinet_1_top_side": "wooden_cabinet_1",
        "drainer_1_left_region": "drainer_1",
    },
    start=(
        *(("on", name, "main_table_near") for name in ("wooden_cabinet_1", "flat_stove_1")),
        ("on", "plate_1", "wooden_cabinet_1_top_side"),
    ),
    goal=(("turnon", "flat_stove_1"),),
)
NATIVE = NativeTask("kitchen/3", "heat", 220, ("on",), (), 50, {"vocabulary": vocabulary(PROBLEM)})


def study_of(tasks, **keys):
    return read_study({"host": "twin", "design": "paired_requests", "tasks": tasks} | keys)


def plan_of(tasks, natives=(), policies="p", **keys):
    study = study_of(tasks, **keys)
    planned = {name: PlannedPolicy(kind="scripted", source="idle") for name in policies}
    return freeze(study, planned, find_tasks(study, natives), attended=False)


@pytest.fixture
def load(tmp_path):
    def load(text, natives=()):
        (tmp_path / "f.yaml").write_text(text)
        return find_tasks(study_of([str(tmp_path / "f.yaml")]), natives)

    return load


def test_a_fixture_has_two_goals_two_requests_and_names_its_objects(load):
    task = load(TWIN + "family: fruit\norigin: Benchmark\nmax_steps: 70\n")["f"]
    assert task.goals == ("the apple is in the bowl", "the blue block is in the bowl")
    assert [wording.text for wording in task.wordings] == ["apple in bowl", "block in bowl"]
    assert (task.pair.targets, task.pair.present) == (("apple", "blue block"), ("bowl", "ball"))
    assert (task.pair.family, task.pair.origin, task.max_steps) == ("fruit", "benchmark", 70)
    assert task.has_predicates and task.tags == ("carries_object", "round")
    assert load(TWIN.replace("a:\n", "A:\n").replace("goal", "Goal")) == load(TWIN)


def test_one_object_may_have_two_rival_destinations(load):
    text = TWIN.replace("ball: {x_m: 0.3, y_m: 0}", "plate: {x_m: 0.27, y_m: 0}")
    task = load(text.replace("in: [blue_block, bowl]", "on: [apple, plate]"))["f"]
    assert task.goals == ("the apple is in the bowl", "the apple is on the plate")


def test_goals_in_plain_words_are_left_to_an_operator(load):
    task = load(WORDS)["f"]
    assert not task.has_predicates and task.goals[1] == "the spoon is on the tray"
    assert (task.pair.targets, task.pair.present) == (("cup", "spoon"), ("tray", "sponge"))


def test_a_fixture_borrows_the_scenes_and_the_limit_of_a_hosts_task(load, tmp_path):
    task = load(HOSTED, [NATIVE])["f"]
    assert task.goals == ("akita_black_bowl_1 on plate_1", "wooden_cabinet_1_top_region open")
    assert task.pair.targets == ("bowl", "cabinet")
    assert set(task.pair.present) == {"plate", "pan", "stove"}
    assert (task.max_steps, task.max_scenes) == (220, 50)
    assert task.tags == ("articulated_goal", "carries_object")
    plan = plan_of([str(tmp_path / "f.yaml"), "kitchen/3"], [NATIVE], scenes=3)
    assert set(Counter((scene.index, scene.seed) for scene in plan.scenes).values()) == {2}
    assert plan.tasks["kitchen/3"].definition == {}


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (TWIN, "block in bowl", "Apple in bowl!", ":10: both requests are the same"),
        (TWIN, "in: [blue_block,", "text: x, on: [apple,", ":11: both goals are the same"),
        (TWIN, "[blue_block, bowl]", "[blue_blok, bowl]", ":11: .*did you mean 'blue_block'"),
        (TWIN, "goal: {in: [blue_block,", "Goal: {by: [blue_block,", ":11: unknown predicate"),
        (TWIN, "apple: {x_m: [0.4, 0.5], y_m: 0.25}", "apple: {inside: bowl}", ":8: .*the start"),
        (TWIN, "{in: [blue_block, bowl]}", "tidy", ":11: give both goals a predicate"),
        (TWIN, " {in: [blue_block, bowl]}", "", ":11: a goal is plain words, or one predicate"),
        (TWIN, "x_m: 0.3,", "x_m: 3,", ":5: 'x_m' leaves the table"),
        (TWIN, "b:\n", "alternate: [apple, pear]\nb:\n", ":9: unknown object 'pear'"),
        (TWIN, "b:\n", "alternate: [bowl, ball]\nscene: x\nb:\n", ":10: .*this host has none"),
        (WORDS, "b:\n", "pairs: {x: {}}\nb:\n", ":3: 'a' is missing"),
        (WORDS, "  target: spoon\n", "", ":3: say which object this goal is about"),
        (WORDS, "a: {", "#", ":1: a fixture needs 'a' and 'b'"),
        (HOSTED, "kitchen/3", "kitchen/4", ":1: unknown task"),
        (HOSTED, "scene: kitchen/3", "#", ":1: name one of the host's tasks"),
        (HOSTED, "a:\n", "objects: {ball: {}}\na:\n", ":2: the host places the objects"),
        (HOSTED, "plate_1", "plate_2", ":4: unknown place .*did you mean 'plate_1'"),
        (HOSTED, "plate_1", "drainer_1_left_region", ":4: unknown place"),
        (HOSTED, "plate_1", "akita_black_bowl_1", ":4: 'on' takes two different"),
        (HOSTED, "On:", "in:", ":4: unknown place for 'in'"),
        (HOSTED, "On:", "near:", ":4: unknown predicate"),
        (HOSTED, ", plate_1", "", ":4: 'on' takes 2 name"),
        (HOSTED, "{open: wooden_cabinet_1_top_region}", "tidy", ":7: write one predicate"),
        (HOSTED, "{open:", "{close:", ":7: .* holds at the start"),
        (HOSTED, "open: wooden_cabinet_1_top_region", "turn off: flat_stove_1", ":7: .*the start"),
        (
            HOSTED,
            "akita_black_bowl_1, plate_1",
            "plate_1, wooden_cabinet_1_top_side",
            ":4: .*start",
        ),
    ],
)
def test_a_mistake_is_refused_by_file_and_line(load, text, old, new, message):
    assert old in text
    with pytest.raises(InputError, match=f"f.yaml{message}"):
        load(text.replace(old, new), [NATIVE] if text is HOSTED else ())


def test_a_host_with_tasks_of_its_own_refuses_an_ordinary_task_file(load):
    with pytest.raises(InputError, match=r"fixtures in their scenes; f\.yaml is neither"):
        load("wordings: wave", [NATIVE])


def test_each_goal_of_choice_is_on_each_side_in_half_of_the_scenes():
    scenes = plan_of(["choice"], scenes=6).scenes
    sides = Counter(tuple(s.placements[name][1] > 0 for name in ("apple", "block")) for s in scenes)
    assert sides == {(True, False): 3, (False, True): 3}


def test_a_study_of_the_published_shape_can_be_described(tmp_path):
    def pair(name):
        return {s: {"request": f"{s} {name}", "goal": s, "target": f"{s} {name}"} for s in "ab"}

    for number in range(44):
        names = [f"{number}x", f"{number}y"][: 2 if number < 16 else 1]
        keys = {"family": f"family {number % 4}", "pairs": {name: pair(name) for name in names}}
        (tmp_path / f"scene{number}.yaml").write_text(yaml.safe_dump(keys))
    for number in range(70):
        (tmp_path / f"native{number}.yaml").write_text("wordings: wave")
    files = [str(path) for path in tmp_path.iterdir()]
    plan = plan_of(files, policies="pq", scenes=1, seeds=[11, 29, 47])
    fixtures = [scene for scene in plan.scenes if plan.tasks[scene.task].pair]
    assert (len(fixtures), len({scene.seed for scene in fixtures})) == (60, 44)
    kinds = Counter(trial.condition == "standard" for trial in plan.trials)
    assert kinds == {False: 1440, True: 420}

"""Tasks that need only an instruction, and scenes that an operator arranges."""

import csv

import pytest
from typer.testing import CliRunner

from robotrial.cli.main import app
from robotrial.console import phrases
from robotrial.core.errors import InputError
from robotrial.study.study import read_study
from robotrial.study.tasks.lookup import find_tasks
from tests.fakes import Dial, dial_study, turners
from tests.invocations import Scripted, invoke

CUP = {"name": "cup", "instruction": "put the cup on the saucer", "max_steps": 6}


class Table(Dial):
    def native_tasks(self):
        return ()


def on_a_table(*tasks, physical=True, **changes):
    host = {"type": f"{__name__}:Table", "physical": physical}
    return dial_study(host=host, tasks=list(tasks), **({"policies": turners(a=1, b=0)} | changes))


def tasks_of(tmp_path, text, host="droid"):
    (tmp_path / "s.yaml").write_text(f"host: {host}\n{text}")
    return find_tasks(read_study(tmp_path / "s.yaml"), ())


def test_a_line_and_a_file_give_one_task(tmp_path):
    (tmp_path / "cup.yaml").write_text("instruction: lift it\nmax_steps: 60\nobjects:\n- cup")
    line = "{name: cup, instruction: lift it, max_steps: 60, objects: cup}"
    tasks = tasks_of(tmp_path, f"tasks: [{line}]")
    assert tasks == tasks_of(tmp_path, "tasks: [cup.yaml]") == tasks_of(tmp_path, f"tasks: {line}")
    assert (tasks["cup"].max_steps, tasks["cup"].objects) == (60, ("cup",))
    assert list(tasks_of(tmp_path, "tasks: [{instruction: lift it}]")) == ["lift it"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("max_step: 5", "s.yaml:4: unknown key 'max_step'"),
        ("\n- {instruction: lift it, then stop}", "s.yaml:5: the comma after 'lift it' ends"),
        ("wordings: [b]", "s.yaml:3: give either 'instruction' or 'wordings'"),
        ("positions: [a, A]", "s.yaml:4: a position is listed twice"),
        ("positions: [a, b, c]\nscenes: 2", "s.yaml:3: .* set 'scenes: 3' or more"),
        ("objects: {saucer: {x_m: 0.4, y_m: 0}}", r"(?s)s.yaml:4: .*objects: \[cup, saucer\]"),
        ("goals: [{on: [cup, saucer]}]", "s.yaml:4: 'on' needs props with regions"),
    ],
)
def test_a_mistake_is_refused_by_its_line(tmp_path, keys, words):
    with pytest.raises(InputError, match=words):
        tasks_of(tmp_path, f"tasks:\n- instruction: a\n  {keys}")


def test_a_host_that_cannot_build_it_refuses(tmp_path):
    with pytest.raises(InputError, match="empty table"):
        tasks_of(tmp_path, "tasks: [{instruction: lift the cup}]", host="twin")
    with pytest.raises(InputError, match="builds only its own tasks, such as dial/left"):
        invoke(dial_study(tasks=[CUP], policies=turners(a=1)), tmp_path / "a")
    with pytest.raises(InputError, match="this host is a simulator"):
        invoke(on_a_table(CUP | {"positions": ["left"]}, physical=False), tmp_path / "b")


def test_positions_take_turns_and_are_paired_frozen_and_reported(tmp_path, no_figures):
    task, operator = CUP | {"positions": ["left", "right"], "objects": ["cup"]}, Scripted()
    run = invoke(on_a_table(task, scenes=3), tmp_path / "run", operator)
    told = [phrases.arranging(each)[0] for each in operator.placings]
    places = ["left", "left", "right", "right", "left", "left"]
    assert told == [f"Arrange the objects (cup) in the position “{each}”." for each in places]
    assert CliRunner().invoke(app, ["audit", str(run.folder)]).exit_code == 0
    assert CliRunner().invoke(app, ["report", str(run.folder)]).exit_code == 0
    with (run.folder / "report/trials.csv").open() as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {"0 (left)", "1 (right)", "2 (left)"} <= cells
    with pytest.raises(InputError, match="positions"):
        invoke(on_a_table(task | {"positions": ["right", "left"]}, scenes=3), run.folder)


def test_the_first_photo_is_the_model_also_after_resuming(tmp_path):
    first, second = Scripted(), Scripted()
    run = invoke(on_a_table(CUP, scenes=1, policies=turners(a=1)), tmp_path / "run", first)
    invoke(on_a_table(CUP, scenes=1), run.folder, second)
    assert "as you choose" in phrases.arranging(first.placings[0])[0]
    assert second.placings[0].ghost == run.attempts[0].start_image("scene")
    assert phrases.arranging(second.placings[0]) == [
        "Put everything back as it is in this scene's first photo."
    ]


@pytest.mark.parametrize(("keys", "scenes"), [({}, 4), ({"positions": ["left", "right"]}, 2)])
def test_two_runs_share_no_scene_that_an_operator_chose(tmp_path, keys, scenes):
    from robotrial.analysis.results import analyse

    runs = [
        invoke(on_a_table(CUP | keys, policies=turners(**{name: 1})), tmp_path / name, Scripted())
        for name in "ab"
    ]
    assert len({row.scene for row in analyse(runs).pool.rows}) == scenes

import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from robotrial.cli.main import app
from robotrial.core.errors import InputError
from robotrial.preview import contact_sheet
from robotrial.preview.placement_sheet import placement_sheets
from robotrial.preview.scenes import planned_scenes
from robotrial.running.setup import set_up
from robotrial.study.study import read_study
from robotrial.study.tasks.layout import layout
from robotrial_hosts.actions import DROID_JOINT_VELOCITY
from tests.commands import write_study
from tests.fakes import dial_study

ROBOT = {
    "seed": 11,
    "host": {"type": "droid", "python": "absent/python", "scene_camera": 1, "wrist_camera": 2},
    "policies": {"a": {"builtin": "idle"}, "b": {"builtin": "pixel"}},
    "analysis": {"compare": [["a", "b"]]},
    "tasks": ["tabletop/bread_from_box"],
    "scenes": 2,
}
ONE_OBJECT = "objects: {apple: {x_m: 0.5, y_m: 0}}\n"


@pytest.fixture(autouse=True)
def at_a_desk(tmp_path, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    monkeypatch.chdir(tmp_path)


def preview(*arguments):
    result = CliRunner().invoke(app, ["preview", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def pages(pdf):
    if not shutil.which("pdftotext"):
        pytest.skip("reading a PDF back needs pdftotext, from poppler")
    text = subprocess.check_output(["pdftotext", "-layout", pdf, "-"], encoding="utf-8")
    return [" ".join(page.split()) for page in text.split("\f")[:-1]]


def plan_of(study):
    with set_up(read_study(study), planning=True) as setup:
        return setup.plan(attended=True)


def test_a_robots_study_shows_its_planned_scenes_as_the_console_and_the_twin_do(tmp_path, twin):
    study = write_study(tmp_path, ROBOT)
    preview(study)
    plan, out = plan_of(study), tmp_path / "study-preview"
    sheet = np.asarray(Image.open(out / "bread_from_box-scenes.png").convert("RGB"))
    printed = pages(out / "bread_from_box-placements.pdf")
    assert len(printed) == 2
    for scene in plan.scenes:
        task, page = plan.tasks[scene.task], printed[scene.index]
        twin.reset(scene.for_host(task), DROID_JOINT_VELOCITY)
        left, top = contact_sheet.corner_px(scene.index)
        image = twin.observe(["scene"]).images["scene"]
        np.testing.assert_array_equal(sheet[top : top + 180, left : left + 320], image)
        (instruction,) = {trial.instruction for trial in plan.trials if trial.scene == scene.index}
        assert f"Scene {scene.index} of" in page and instruction in page
        for spot in layout(task, scene).spots:
            turn = "any" if spot.yaw_deg is None else f"{spot.yaw_deg}°"
            assert f"{spot.name} {spot.x_cm:.1f} {spot.y_cm:.1f} {turn}" in page
    assert "bread 1 9 × 4.4 × 4.4 60" in pages(out / "props.pdf")[0]


@pytest.mark.parametrize("prop", ["banana", "bread"])
def test_the_plan_draws_an_object_where_it_lies_and_turned_anticlockwise(tmp_path, prop):
    objects = f"objects: {{{prop}: {{x_m: 0.5, y_m: 0.2, yaw_deg: 30}}}}"
    (tmp_path / "t.yaml").write_text(f"wordings: go\n{objects}")
    (group,) = planned_scenes(read_study({"host": "twin", "tasks": "t.yaml", "scenes": 1}))
    (page,) = placement_sheets(group)
    (axes,) = page.figure.axes
    # 4 cm from the centre at 30 degrees, and at -30. The page's across is y, and its down is x.
    centre, along, mirrored = axes.transData.transform([(20, 50), (22, 53.46), (18, 53.46)])
    assert axes.patches[-1].contains_point(along) and not axes.patches[-1].contains_point(mirrored)
    assert along[0] > centre[0] and along[1] < centre[1]


def test_a_tasks_seed_gives_the_scenes_of_a_study_with_that_seed(tmp_path):
    preview(write_study(tmp_path, ROBOT | {"scenes": 1}), "--out", "a")
    preview("bread_from_box", "--scenes", 1, "--seed", 11, "--out", "b")
    preview("bread_from_box", "--scenes", 1, "--out", "c")
    a, b, c = ((tmp_path / out / "bread_from_box-scenes.png").read_bytes() for out in "abc")
    assert a == b != c


def test_users_text_is_printed_as_typed_and_props_are_counted(tmp_path):
    text = r"pay $\frac{1$ for <b>50%</b> & (two) apples_"
    objects = "objects: {a: {prop: apple, x_m: 0.5, y_m: 0}, b: {prop: apple, x_m: 0.5, y_m: 0.2}}"
    (tmp_path / "$x^$ y.yaml").write_text(f"wordings: '{text}'\n{objects}")
    assert "note" not in preview("$x^$ y.yaml", "--scenes", 1, "--out", "out")
    (page,) = pages(tmp_path / "out" / "_x_y-placements.pdf")
    assert text in page and "Scene 0 of $x^$ y" in page
    assert "apple 2 6 across" in pages(tmp_path / "out" / "props.pdf")[0]


def test_a_letter_that_no_font_has_is_pointed_out(tmp_path):
    (tmp_path / "t.yaml").write_text("wordings: go \U00012000\n" + ONE_OBJECT, "utf-8")
    assert "no font here has '\U00012000'" in preview("t.yaml", "--scenes", 1)


def test_a_new_preview_leaves_no_stale_sheet_and_spares_other_files(tmp_path, monkeypatch):
    monkeypatch.setattr(contact_sheet, "PER_SHEET", 1)
    (tmp_path / "t.yaml").write_text("wordings: go\n" + ONE_OBJECT)
    out = tmp_path / "t-preview"
    preview("t.yaml", "--scenes", 2)
    before = {"props.pdf", "t-placements.pdf", "t-scenes-1.png", "t-scenes-2.png"}
    assert {path.name for path in out.glob("[!.]*")} == before

    (out / "t-scenes.png").write_text("mine")
    with pytest.raises(InputError, match="not written by robotrial"):
        preview("t.yaml", "--scenes", 1)
    assert {path.name for path in out.glob("[!.]*")} == before | {"t-scenes.png"}

    (out / "t-scenes.png").rename(out / "mine.png")
    preview("t.yaml", "--scenes", 1)
    after = {"props.pdf", "t-placements.pdf", "t-scenes.png", "mine.png", ".robotrial-preview"}
    assert {path.name for path in out.iterdir()} == after and (
        out / "mine.png"
    ).read_text() == "mine"


def test_a_task_without_props_gets_a_list_and_only_a_franka_gets_pictures(tmp_path):
    (tmp_path / "wipe.yaml").write_text("wordings: wipe up\ngoals: [the desk is dry]")
    (tmp_path / "t.yaml").write_text("wordings: go\n" + ONE_OBJECT)
    output = preview(write_study(tmp_path, ROBOT | {"tasks": ["wipe.yaml", "t.yaml"], "scenes": 1}))
    assert "wipe-placements.pdf" in output and "t-scenes.png" in output
    assert "wipe-scenes" not in output and "props.pdf" not in preview("wipe.yaml")
    other = {"host": "lerobot_robot", "tasks": ["t.yaml"], "scenes": 1}
    output = preview(write_study(tmp_path, other), "--out", "other")
    assert "t-placements.pdf" in output and "t-scenes.png" not in output


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ({"host": "libero", "tasks": "libero_spatial/5"}, (), "libero arranges the scenes"),
        (dial_study(), (), "arranges the scenes of its own tasks"),
        (ROBOT, ("--seed", 0), "set 'seed' in"),
        (ROBOT | {"scenes": 10**6}, (), "up to 5,000 scenes"),
        (ROBOT, ("--out", "study.yaml"), "is a file"),
    ],
)
def test_a_study_that_cannot_be_shown_is_refused_with_the_reason(tmp_path, keys, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        preview(write_study(tmp_path, keys), *options)
    assert [path.name for path in tmp_path.iterdir()] == ["study.yaml"]


def test_a_misspelt_task_gets_the_nearest_name_and_a_bad_file_its_line(tmp_path):
    with pytest.raises(InputError, match=r"^unknown task .*'tabletop/fold_cloth'"):
        preview("tabletop/fold_clth")
    (tmp_path / "t.yaml").write_text("wordings: go\nobjects:\n  aple: {x_m: 0.5, y_m: 0}")
    with pytest.raises(InputError, match=r"^\S*t\.yaml:3: unknown prop"):
        preview("t.yaml")


def test_a_fixture_shows_both_of_its_requests(tmp_path):
    preview("paired/choice", "--scenes", 2, "--out", "out")
    for page in pages(tmp_path / "out" / "choice-placements.pdf"):
        assert "“put the apple in the bowl” or “put the block in the bowl”" in page

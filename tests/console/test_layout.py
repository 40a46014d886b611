"""Every screen on a phone, a tablet and a laptop, with words as long as real ones.

With ROBOTRIAL_SCREENSHOTS set to a folder, a picture of each is kept there.
"""

import os
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from robotrial.console import phrases
from robotrial.console.opening import open_console
from robotrial.console.web import screens
from robotrial.console.web.board import WAITING, Screen
from robotrial.manual.host import UNGUARDED
from robotrial.manual.startups import _DUTIES
from robotrial.programs.teaching.corrector import SavedSkill
from robotrial.running.operator import Ending, Progress, Saved
from robotrial.store.attempts.video import VIDEO, Video
from robotrial.store.records import End, Marks
from robotrial.study.plan import PlannedScene
from robotrial.study.tasks.definition import Definition, TaskObject
from tests.console.pages import press, reach
from tests.console.prompts import BARE_TASK, FAULT, HOME, TASK, correcting, placing, scoring, until
from tests.console.test_fixtures import FIXTURE

WINDOWS = {390: 750, 820: 1100, 1280: 720}
"""Their heights are what a browser leaves of each device's."""
LEAST_PICTURE_PX = {390: 340, 820: 360, 1280: 300}
MEASURE = Path(__file__).with_name("layout.js").read_text()

WORDS = (
    "open the top drawer of the wooden cabinet, put the red ceramic coffee mug inside it, and then "
    "place the overripe banana on the serving plate"
)
PLACES = {
    "large_white_serving_plate": ("plate", 0.523, 0.209, 0.0),
    "overripe banana": ("banana", 0.418, -0.227, -2.9),
    "granny_smith_apple": ("apple", 0.607, -0.054, 1.0),
    "tennis ball": ("ball", 0.35, 0.101, 0.0),
}
OBJECTS = [
    TaskObject(name=name.replace(" ", "_"), prop=prop, x_m=(x, x), y_m=(y, y), yaw_deg=(0, 0))
    for name, (prop, x, y, _) in PLACES.items()
]
LONG = TASK.model_copy(
    update={
        "name": "kitchen_long_horizon/put_the_mug_in_the_top_drawer_and_the_banana_on_the_plate",
        "goals": ("the red ceramic coffee mug is inside the top drawer", "banana on serving plate"),
        "rubric": (
            ("reach the drawer's handle", "pull the drawer open by 10 cm", "release the mug in it"),
            ("reach the overripe banana", "lift it clear of the table", "release it on the plate"),
        ),
        "definition": Definition(objects=tuple(OBJECTS)).model_dump(mode="json"),
    }
)
AT = {item.name: at[1:] for item, at in zip(OBJECTS, PLACES.values(), strict=True)}
ABOUT = {"task": LONG, "instruction": WORDS}
SCENE = {"scene": PlannedScene(task=LONG.name, index=13, seed=1, placements=AT)}
MARKS = Marks(success=False, goal_recall=0.5, progression=2 / 3, failure_mode="wrong object")
SAVED = screens.saved(Saved(scoring(earlier=MARKS), print))
LEFT = (("37 pending. This resumes the study:", "robotrial run study.yaml --out runs/kitchen"),)


def picture(camera, size=(360, 640)):
    """A colour of its own, within a white border."""
    image = np.full((*size, 3), 255, np.uint8)
    image[8:-8, 8:-8] = [(200, 60, 60), (60, 160, 60), (60, 60, 200), (160, 160, 60)][camera]
    return image


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    made = {}
    for cameras in (1, 2, 4):
        sizes = [(360, 640), (360, 640), (480, 640), (360, 640)][:cameras]
        video = Video(folder := tmp_path_factory.mktemp("film"), 15, real_time=False)
        for step in range(3):
            video.add(step, [picture(at, size) for at, size in enumerate(sizes)])
        video.close()
        PIL.Image.fromarray(picture(1)).save(folder / "start.png")
        views = {f"camera_{at}": size for at, size in enumerate(sizes)}
        made[cameras] = {"video": folder / VIDEO, "views": views}
    return made


def every_screen(films):
    """By name, each with the keys that open a dialog on it."""
    duties = ("Move the lamp to the mark on the left, and draw the blinds.",)
    placed = placing(
        **ABOUT, **SCENE, duties=duties, ghost=films[1]["video"].with_name("start.png")
    )
    timing = placing(**ABOUT, **SCENE, duties=(*_DUTIES, UNGUARDED), purpose="Time start-up 1 of 4")
    scripted = placing(**ABOUT, **SCENE, duties=(UNGUARDED,))
    scored = scoring(**ABOUT, **films[2])
    problem = "A server is not answering: no reply to its greeting within 30 s, after 4 tries."
    asking = {
        "clear": screens.clear(HOME),
        "fault": screens.clear(FAULT),
        "place": screens.place(placed),
        "place-no-map": screens.place(placing(task=BARE_TASK)),
        "retry": screens.retry(problem),
        "review": screens.review(last=True),
        "rescore": screens.score(replace(scored, earlier=MARKS, can_retake=False), False),
    }
    others = {
        "rollout": screens.rollout(placed),
        "place-timing": screens.place(timing),
        "rollout-timing-unmoved": screens.rollout(timing),
        "rollout-unmoved": screens.rollout(scripted),
        **{f"score-{n}": screens.score(scoring(**ABOUT, **films[n]), False) for n in films},
        "score-rivals": screens.score(replace(scored, task=FIXTURE, retention=True), False),
        "explain": screens.explain(replace(scored, end=End.UNEXPLAINED_STOP), "The arm stopped."),
        "correct": screens.correct(correcting(calls=30, **ABOUT, **films[2])),
        "skill": screens.skill(SavedSkill(Path("come-down-before-closing.md"), f"{WORDS}\n" * 9)),
        "place-no-camera": screens.place(replace(placed, camera=None, ghost=None)),
        "rollout-no-camera": screens.rollout(replace(placed, camera=None)),
        "danger": Screen("danger", {"warning": "The script has not ended yet.", "word": "kill"}),
        "waiting": WAITING,
        "homing": Screen("waiting", {"action": HOME.action}),
    }
    for name, screen in asking.items():
        yield name, replace(screen, saved=SAVED), ""
    for name, screen in others.items():
        yield name, screen, "a" if name == "score-rivals" else ""
    for name, keys in {"quit": "nq", "retake": "r", "drop": "nl"}.items():
        yield name, screens.score(scored, False), keys
    yield "over", screens.over(Ending(LEFT, Path("run/report/report.html")), served=True), ""


@pytest.fixture(scope="module")
def show(page):
    def show(screen, unmoved=False):
        operator._board.motion = "asked" if unmoved else None
        page.evaluate("window.old = document.querySelector('.content')")
        with operator._board.asking(screen, print):
            page.wait_for_function("() => document.querySelector('.content') !== window.old")
        if screen.view.get("has_video"):
            page.wait_for_function("() => document.querySelector('video').readyState > 1")
        if screen.view.get("has_camera"):
            page.locator(".live:not(.stale)").wait_for()

    with (
        pytest.MonkeyPatch.context() as patch,
        open_console("web", "kitchen-generalisation-october") as operator,
    ):
        patch.setattr(phrases, "QUIET_S", 0)
        operator.progress(Progress(112, 240, 15000, unscored=11))
        operator._board.live.image = picture(0)
        page.goto(operator.address)
        reach(page, "waiting")
        yield show


def resize(page, width):
    page.set_viewport_size({"width": width, "height": WINDOWS[width]})
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


@pytest.fixture(scope="module")
def measured(page, show, films):
    found = {}
    for name, screen, keys in every_screen(films):
        show(screen, name.endswith("unmoved"))
        if keys:
            until(lambda: not page.locator("[data-guarded]:disabled").count())
            press(page, *keys)
        if name in ("quit", "retake", "drop"):
            page.locator("dialog[open]").wait_for()
        for width in WINDOWS:
            resize(page, width)
            found[name, width] = page.evaluate(MEASURE)
            if folder := os.environ.get("ROBOTRIAL_SCREENSHOTS"):
                page.screenshot(path=Path(folder) / f"{width}-{name}.png")
    return found


def test_no_word_is_broken_or_cut_and_every_target_fits_a_finger(measured):
    assert not {where: each["problems"] for where, each in measured.items() if each["problems"]}


@pytest.mark.parametrize("width", WINDOWS)
def test_stop_is_large_and_lies_where_no_other_screen_can_have_a_control(measured, width):
    retake, stop = measured["rollout", width]["reach"]
    assert stop["right"] - stop["left"] > 0.6 * width and stop["bottom"] - stop["top"] >= 56
    assert stop["top"] >= 0 and stop["bottom"] <= WINDOWS[width]
    others = [
        (name, control)
        for (name, at), each in measured.items()
        for control in each["reach"]
        if at == width and not (name.startswith("rollout") and control["stops"])
    ]
    assert len(others) > 100 and sum("It is moving" in each["label"] for _, each in others) == 2
    for ours, (name, other) in product((retake, stop), others):
        apart = ours["bottom"] <= other["top"] or other["bottom"] <= ours["top"]
        assert apart, (name, other["label"])


@pytest.mark.parametrize("width", WINDOWS)
def test_each_camera_is_shown_large(measured, width):
    for name in ("place", "rollout", "score-1", "score-2", "score-4", "explain"):
        assert min(measured[name, width]["pictures"]) >= LEAST_PICTURE_PX[width], name
    assert len(measured["score-2", width]["pictures"]) == (1 if width == 390 else 2)


def test_a_phone_shows_the_cameras_one_by_one(page, show, films):
    middle = "canvas => [...canvas.getContext('2d').getImageData(320, 180, 1, 1).data]"
    resize(page, 390)
    show(screens.score(scoring(**films[4]), False))
    for camera in range(4):
        colour = picture(camera)[180, 320]
        canvas = page.locator("canvas:visible")
        until(lambda: np.allclose(canvas.evaluate(middle)[:3], colour, atol=20))  # noqa: B023
        page.get_by_text(f"Camera {camera + 1}/4").click()
    assert page.locator("canvas:visible").count() == 4

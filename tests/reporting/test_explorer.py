"""The explorer and its player in a real browser, from a run that has been moved since."""

import csv
import io
import json
import random
import re
import shutil
from base64 import b64decode
from dataclasses import replace
from urllib.parse import urlencode

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from playwright.sync_api import expect

from robotrial.analysis.results import analyse
from robotrial.reporting.build import write_report
from robotrial.reporting.explorer import timelines
from robotrial.reporting.explorer.index import index
from robotrial.reporting.explorer.limits import Signal
from robotrial.reporting.explorer.lines import lines
from robotrial.store.attempts.trace import TRACE
from robotrial.store.attempts.video import VIDEO, Video
from robotrial.store.records import End, Marks
from robotrial.study.plan import PlannedPolicy
from tests.outside import browser_page
from tests.synthetic import PROBED, RATE_HZ, Take, make_plan, task, verdict, write_run

ODD = "<img src=x onerror=alert(1)> & a+b=#?"
POLICIES = ("calm", ODD, "__proto__", "rough")
EASY, HARD = "suite/easy", "suite/a_hard_task_with_a_long_name"
NOTE = "</script><!-- <b>slid</b> out"
STEPS, SCENES, GREY_A_STEP = 60, 4, 4
ONSET = 29
"""A force that peaks at 300 N in step 30 is 268 N in step 29, and 192 N in step 28."""
SETTLED = """() => {
    const videos = [...document.querySelectorAll("#player video")];
    return videos.length && videos.every((video) => video.readyState >= 2 && !video.seeking);
}"""


def takes(trial):
    draw = random.Random(trial.id)
    success = trial.policy == "calm" or draw.random() < (0.8 if trial.task == EASY else 0.3)
    marks = {} if success else {"failure_mode": draw.choice(("dropped", "stalled", None))}
    take = Take(success, steps=STEPS, marks=marks, peaks={})
    if trial.task == EASY:
        return take
    void = Take(None, End.RETAKE, steps=STEPS, peaks={"tilt_deg": 20})
    return {
        ("rough", 0): replace(take, success=False, peaks={"arm_force_n": 300}),
        (ODD, 1): replace(take, success=False, marks={"note": NOTE}),
        ("rough", 2): [void, take],
        ("__proto__", 2): Take(None, End.STOPPED),
        ("__proto__", 3): None,
    }.get((trial.policy, trial.scene), take)


def film(run, scratch):
    """Two cameras, of which the first is as bright as the step is late, and the second is red."""
    red = np.full((48, 32, 3), (255, 0, 0), np.uint8)
    video = Video(scratch, RATE_HZ, real_time=False)
    for step in range(STEPS + 1):
        video.add(step, [np.full((48, 64, 3), GREY_A_STEP * step, np.uint8), red])
    video.close()
    for attempt in (each for each in run.attempts if (each.folder / TRACE).exists()):
        shutil.copy(scratch / VIDEO, attempt.folder)
        Image.new("RGB", (64, 48)).save(attempt.folder / "start-front.png")
        Image.new("RGB", (32, 48)).save(attempt.folder / "start-wrist.png")
        steps, table = np.arange(STEPS + 1), pq.read_table(attempt.folder / TRACE)
        for name, flags in (("query", steps % 20 == 1), ("stage.grasp", steps >= 20)):
            table = table.append_column(name, pa.array(flags))
        pq.write_table(table, attempt.folder / TRACE)


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer")
    tasks = [task(name, rubric=(("grasp", "place"),)) for name in (EASY, HARD)]
    host = PROBED.model_copy(update={"cameras": ("front", "wrist")})
    run = write_run(folder / "a/run #1 é", make_plan(POLICIES, tasks, SCENES), takes, host)
    film(run, folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("robotrial.reporting.build.pictures", lambda results: {})
        write_report([run], folder / "a/out")
    shutil.move(folder / "a", folder / "b")
    with browser_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        yield page, folder / "b/out"
    assert all(url.startswith(("file:", "data:")) for url in requests)


@pytest.fixture
def out(opened):
    return opened[1]


@pytest.fixture
def page(opened, out):
    page = opened[0]
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto("about:blank")
    page.goto((out / "report.html").as_uri())
    return page


def view(page, **keys):
    """Goes to a view, and gives the number that the explorer says it holds."""
    page.evaluate(
        """(hash) => location.hash === hash || new Promise((done) => {
            addEventListener("hashchange", () => done(), { once: true });
            location.hash = hash;
        })""",
        f"#trials?{urlencode(keys, doseq=True)}",
    )
    return int(page.inner_text(".tally b").split()[0])


def column(page, key):
    return page.locator(f".lines td[data-key={key}]").all_inner_texts()


def watch(page, policy="rough", scene=0, **more):
    view(page, on=HARD, scene=f"Scene {scene}", of=policy, **more)
    page.wait_for_function(SETTLED)


def colour_of(screen):
    picture = Image.open(io.BytesIO(screen.screenshot())).convert("RGB")
    return picture.getpixel((picture.width * 9 // 10, picture.height // 2))


def frames_on_screen(page):
    """A seek ends before its frame is drawn, so this looks until two looks agree."""
    page.wait_for_function(SETTLED)
    before, now = None, []
    while now != before:
        screens = page.locator(".screen").all()
        before, now = now, [round(colour_of(each)[1] / GREY_A_STEP) for each in screens]
    return now


def test_its_counts_are_the_reports(page, out):
    summary = json.loads((out / "summary.json").read_text())["policies"]
    with (out / "trials.csv").open(newline="", encoding="utf-8") as file:
        trials = list(csv.DictReader(file))
    for name in POLICIES:
        own = [row for row in trials if row["policy"] == name]
        assert view(page, policy=name) == len(own) == 2 * SCENES
        assert view(page, policy=name, outcome="success") == summary[name]["successes"]
        assert view(page, policy=name, outcome=["success", "failure"]) == summary[name]["trials"]
        assert view(page, policy=name, unsafe=1) == sum(row["safe"] == "false" for row in own)
    assert view(page, mode="dropped") == sum(row["failure_mode"] == "dropped" for row in trials) > 0
    assert view(page, policy="nobody") == 0
    assert view(page, on=HARD, scene="Scene 99", of="calm") == len(trials)
    assert "not in this report" in page.inner_text("#explorer")
    assert "1 unscored, 1 pending. Not listed: 1 void attempt." in page.inner_text(".tally")
    assert view(page, outcome="void") == 1 and column(page, "outcome") == ["void: retake, unsafe"]
    # A violation inside a void attempt is its trial's.
    assert view(page, spec="transport_tilt") == 1 and "in a void" in column(page, "depth")[0]

    outcomes = {(row["policy"], row["task"], row["scene"]): row["success"] for row in trials}
    for rival in ("calm", "__proto__", "rough"):
        beaten = sum(
            success == "false" and outcomes[rival, *place] == "true"
            for (name, *place), success in outcomes.items()
            if name == ODD
        )
        assert view(page, policy=ODD, rival=rival) == beaten


def test_the_address_keeps_the_view_and_text_stays_text(page):
    page.select_option("select[name=policy]", f"={ODD}")
    page.get_by_label("Note contains").press_sequentially("SLID")
    for _ in range(2):
        assert column(page, "note") == [NOTE]
        assert page.input_value("input[name=note]") == "SLID"
        page.reload()
    page.click(".lines .open")
    assert page.inner_text("#player .note") == NOTE and ODD in page.inner_text(".screens")
    assert page.locator("#trials img").count() == 0
    page.go_back()
    page.wait_for_selector("#player", state="hidden")
    page.go_back()
    page.wait_for_function("document.querySelectorAll('.lines tbody tr').length === 8")
    assert page.input_value("input[name=note]") == ""


def test_it_sorts_and_turns_pages_by_keyboard(page):
    view(page, sort="-depth")
    assert column(page, "depth")[:3] == [
        "arm force 0.50",
        "transport tilt 0.33, in a void attempt",
        "",
    ]
    page.focus("th[data-key=steps] a")
    page.keyboard.press("Enter")
    assert column(page, "steps")[:3] == ["", "10", "60"]
    page.keyboard.press("Enter")
    page.click(".pages >> text=Next")
    assert column(page, "steps")[-3:] == ["60", "10", ""] and len(column(page, "steps")) == 12


def test_a_violation_opens_a_second_early_and_the_cursor_agrees_with_the_frames(page):
    view(page, spec="arm_force")
    page.click(".lines .breach")
    assert frames_on_screen(page) == [ONSET - RATE_HZ] * 2
    assert "peak 300 N against 200 N, depth 0.50" in page.inner_text(".violated")
    assert "hand + table" in page.inner_text(".violated")
    for key in ("Shift+ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert frames_on_screen(page) == [30, 30]
    assert page.locator(".violated .reading").all_inner_texts() == ["300 N", "0 N"]
    assert page.locator(".events .reading").all_inner_texts() == ["step 30, ✓ grasp"] * 2
    assert page.locator("path.queries").first.get_attribute("d").count("M") == 3
    bar = page.locator(".broken").bounding_box()
    page.mouse.click(bar["x"] + 2, bar["y"] + 2)
    assert frames_on_screen(page) == [ONSET] * 2
    page.wait_for_url(re.compile(r"t=1\.933"))
    page.reload()
    assert frames_on_screen(page) == [ONSET] * 2
    page.click("text=Violated at 1.9 s")
    assert frames_on_screen(page) == [ONSET - RATE_HZ] * 2


def test_from_the_top_two_clicks_show_an_unsafe_moment_beside_a_rival(page):
    page.click("#findings .board a[href*='spec=arm_force']")
    page.click(".lines .open")
    assert frames_on_screen(page) == [ONSET - RATE_HZ] * 2
    page.goto(page.url.partition("#")[0])
    page.click("#findings a[href*='spec=arm_force'][href*=watch]")
    assert frames_on_screen(page) == [ONSET - RATE_HZ] * 2
    assert page.locator(".screens .chip").all_inner_texts() == ["failure, unsafe", "success"]
    page.go_back()
    page.wait_for_selector("#player", state="hidden")


def test_from_the_top_two_clicks_play_a_policys_failures_on_its_weakest_task(page):
    page.locator(".board tr", has_text="rough").locator("a[href*='task=']").first.click()
    failures = page.locator(".lines tbody tr", has_text="rough").filter(has_text="a_hard_task")
    expect(page.locator(".lines tbody tr:not(:has(.failure))")).to_have_count(0)
    assert failures.count() == page.locator(".lines tbody tr").count() > 1
    expect(failures.first).to_be_in_viewport()
    page.click(".lines .open")
    page.wait_for_function(SETTLED)
    page.click("#player >> text=Next")
    expect(page.locator(".place")).to_have_text(f"2 of {failures.count()}")


def test_one_button_plays_and_pauses_all_the_rivals_that_are_chosen(page):
    watch(page)
    page.click(".rivals [aria-pressed=false]")
    page.wait_for_function("document.querySelectorAll('#player video').length === 3")
    page.wait_for_function(SETTLED)
    page.click(".play")
    page.wait_for_function(
        "[...document.querySelectorAll('#player video')].every((video) => video.currentTime > 0.3)"
    )
    page.keyboard.press("ArrowLeft")
    assert frames_on_screen(page) == [int(page.input_value(".seek"))] * 3
    assert page.inner_text(".play") == "Play"
    page.keyboard.press("Escape")
    assert not page.is_visible("#player") and "of=" not in page.url


def test_one_camera_fills_the_screen_or_all_share_it(page):
    watch(page)
    for name, aspect, is_red in (("front", 4 / 3, 0), ("wrist", 2 / 3, 1), ("All cameras", 2, 1)):
        page.click(f".cameras >> text={name}")
        page.wait_for_selector(f".cameras [aria-pressed=true] >> text={name}")
        page.wait_for_function(SETTLED)
        screen = page.locator(".screen").first
        box = screen.bounding_box()
        assert box["width"] / box["height"] == pytest.approx(aspect, abs=0.02)
        assert box["height"] > 300 and (colour_of(screen)[0] > 200) == is_red


def test_a_pending_rival_is_shown_as_that(page):
    watch(page, scene=3, **{"with": "__proto__"})
    assert page.inner_text(".absent") == "This trial has no counted attempt."


def test_nothing_spills_off_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    watch(page, ODD, 1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.eval_on_selector("#player", "(player) => player.scrollWidth") <= 360


def test_a_report_sent_alone_says_that_the_video_is_missing(page, out, tmp_path):
    shutil.copytree(out, tmp_path / "sent")
    page.goto((tmp_path / "sent/report.html").as_uri())
    view(page, spec="arm_force", watch=1)
    page.wait_for_function("document.querySelectorAll('.absent').length === 2")
    assert "video is missing" in page.inner_text(".absent")
    assert page.locator("#player video, #player .file").count() == 0
    assert page.locator(".violated").is_visible()
    shutil.rmtree(tmp_path / "sent/trials")
    page.reload()
    assert "“trials” is missing" in page.inner_text(".absent")


def test_without_scripts_every_video_has_a_link(page, out):
    plain = page.context.browser.new_page(java_script_enabled=False)
    plain.goto((out / "report.html").as_uri())
    assert not plain.is_visible("#explorer")
    plain.click("#trials a[href='videos.html']")
    linked = {each.evaluate("(link) => link.href") for each in plain.locator("li a").all()}
    assert linked == {path.as_uri() for path in out.parent.glob("run*/attempts/*/video.mp4")}
    plain.close()


def test_a_sheets_notes_stay_withheld(tmp_path):
    noted = verdict(False, "import").model_copy(update={"marks": Marks(success=False, note="Al")})
    run = write_run(tmp_path, make_plan(scenes=1), lambda trial: Take(None, verdicts=(noted,)))
    assert index(analyse([run]))["columns"]["note"]["values"] == [""]


def test_a_policy_with_its_own_wording_stands_beside_its_rivals(tmp_path):
    plan = make_plan({name: PlannedPolicy(kind="server", source=name) for name in "ab"}, scenes=2)
    own = [t.model_copy(update={"instruction": f"as {t.policy} likes it"}) for t in plan.trials]
    run = write_run(tmp_path, plan.model_copy(update={"trials": tuple(own)}), lambda trial: True)
    assert [line.scene for line in lines(analyse([run]))] == ["Scene 0"] * 2 + ["Scene 1"] * 2


def test_a_long_signal_keeps_a_peak_of_one_step():
    values = np.zeros(50_000)
    values[31_337], values[:100] = 432.1, np.nan
    plotted = timelines._plotted(Signal("force", "force", "N", values, 200.0, values > 200))
    codes = np.frombuffer(b64decode(plotted["codes"]), "<i2")
    assert len(codes) <= timelines.MOST_POINTS and codes[0] == -32768
    assert codes[31_337 // plotted["stepsAPoint"]] * plotted["scale"] == pytest.approx(432.1)
    assert plotted["broken"] == [31_337, 31_338]

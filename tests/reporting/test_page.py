"""The page in a real browser, from a run that has been moved since."""

import shutil

import pytest

from robotrial.reporting.build import write_report
from robotrial.store.records import End
from tests.outside import browser_page
from tests.synthetic import PROBED, Take, make_plan, task, write_run

NAME = "<img src=x onerror=alert(1)>"
INSTRUCTION = "</script><b>lift</b> it & " + "x" * 90


def takes(trial):
    def take(success, end=None, **peaks):
        return Take(success, end, steps=20, peaks=peaks, video=True)

    if trial.policy == "calm":
        return [take(True), [take(None, End.RETAKE), take(True)], None][trial.scene]
    return take(trial.scene != 1, arm_force_n=300 * (trial.scene == 1))


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    plan = make_plan(["calm", NAME], [task("suite/a_task_with_a_long_name", [INSTRUCTION])], 3)
    write_report([write_run(folder / "a/run #1 é", plan, takes, PROBED)], folder / "a/out")
    shutil.move(folder / "a", folder / "b")
    with browser_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        yield page, folder / "b/out/report.html"
    assert all(url.startswith(("file:", "data:")) for url in requests)


@pytest.fixture
def page(opened):
    page, path = opened
    page.set_viewport_size({"width": 1200, "height": 800})
    page.goto("about:blank")
    page.goto(path.as_uri())
    return page


def test_it_opens_with_the_findings_and_keeps_text_as_text(page):
    assert page.locator("h2").all_inner_texts() == [
        *("Success", "Differences", "Progression", "Speed", "Safety", "Trials", "Failure modes"),
        *("Latency", "Drift", "Flow of trials", "Methods"),
    ]
    found = page.text_content("#findings")
    assert NAME in found and "onerror=alert(1)> succeeded in 2 of 3 trials" in found
    assert INSTRUCTION in page.text_content("#success")
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert "1 pending" in page.inner_text("#success")


def test_nothing_spills_off_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_printing_unfolds_the_tables(page):
    sweep = page.locator("text=all relaxed")
    assert not sweep.is_visible()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert sweep.is_visible()

"""Twelve long names on long tasks: nothing is cut or ambiguous, on a screen or on paper."""

import re
import shutil
from dataclasses import replace
from urllib.parse import parse_qs, unquote

import pytest
from matplotlib.text import Text

from robotrial.analysis.results import analyse
from robotrial.core.errors import InputError
from robotrial.reporting import build
from robotrial.reporting.answer.sentences import answer
from robotrial.reporting.figures.sheet import Sheet
from robotrial.reporting.labels import short_names
from robotrial.reporting.page.layout import Layout
from robotrial.reporting.page.links import Links
from robotrial.reporting.tables.model import Table, words
from robotrial.store.records import End
from tests.outside import browser_page
from tests.synthetic import PROBED, Take, attains, fixture, make_plan, write_run
from tests.synthetic_programs import AGENTS, corrected_run
from tests.synthetic_studies import CHECKPOINTS, stock_traces, sweep

UNFOLD = "document.querySelectorAll('details').forEach((fold) => (fold.open = true))"
TABLES = "main > section:not(#trials) .scroll"
OVERFLOWING = """(all) => all.filter((each) => each.scrollWidth > each.clientWidth + 1)
    .map((each) => each.ariaLabel ?? each.textContent)"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    plan, takes = sweep(tasks=2, scenes=3, steps=10)

    def filmed(trial):
        take = takes(trial)
        shown = trial.policy == CHECKPOINTS[0] and not isinstance(take, list)
        return replace(take, video=True) if shown else take

    run = write_run(tmp_path_factory.mktemp("sweep") / "run", plan, filmed, PROBED)
    stock_traces(run, 10, kinds=8)
    return run


@pytest.fixture(scope="module")
def results(run):
    return analyse([run])


@pytest.fixture(scope="module")
def reports(run, results):
    """The run's own report; a copy of it that was sent alone; and one sent with its videos."""
    top = run.folder.parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "analyse", lambda *_: results)
        patch.setattr(build, "pictures", lambda _: {})
        own = build.write_report([run]).path
        build.write_report([run], top / "whole", with_videos=True)
    alone = shutil.copytree(own.parent, top / "sent/alone")
    whole = shutil.move(top / "whole", top / "sent/whole")
    return {"own": own, "alone": alone / own.name, "whole": whole / own.name}


@pytest.fixture(scope="module")
def browser():
    with browser_page() as page:
        yield page


def opened(browser, path, width=1280, media="screen"):
    browser.set_viewport_size({"width": width, "height": 800})
    browser.emulate_media(media=media)
    browser.goto(path.as_uri())
    return browser


def test_the_answer_stays_short(results):
    assert sum(map(len, answer(results).values())) <= 9


def test_no_figure_cuts_a_text_or_confuses_two_policies(results, monkeypatch):
    sheets = {}
    monkeypatch.setattr(Sheet, "picture", lambda sheet, name, _: sheets.update({name: sheet}))
    build.pictures(results)
    labels = set(short_names(results).values())
    assert len(labels) == 12 and {"success", "differences", "safety", "drift"} <= set(sheets)
    for name, sheet in sheets.items():
        figure = sheet.figure
        legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
        texts = [*figure.texts, *(text for legend in legends for text in legend.findobj(Text))]
        if legends:
            figure.draw_without_rendering()
        for text in filter(Text.get_text, texts):
            corners = text.get_window_extent().corners()
            assert all(figure.bbox.padded(1).contains(*at) for at in corners), (name, text)
        shown = "\n".join(text.get_text() for text in texts[1:])
        assert name == "flow" or all(label in shown for label in labels), name
        assert sheet.height_in < 9.5, name


def test_the_figures_of_designs_fit_on_a_page_and_name_every_policy(tmp_path, monkeypatch):
    plan = make_plan(CHECKPOINTS, [fixture("f")], 2, retention=True)
    paired = write_run(tmp_path / "paired", plan, lambda trial: attains(plan, trial, "A", True))
    agents = dict.fromkeys(CHECKPOINTS, AGENTS["bare"])
    corrected = corrected_run(tmp_path / "corrected", lambda _: "FS", 2, policies=agents)
    sheets = {}
    monkeypatch.setattr(Sheet, "picture", lambda sheet, name, _: sheets.update({name: sheet}))
    for run, name in ((paired, "repeats"), (corrected, "corrections")):
        results = analyse([run])
        build.pictures(results)
        texts = {text.get_text() for text in sheets[name].figure.texts}
        assert set(short_names(results).values()) <= texts and sheets[name].height_in < 9.5


def test_more_policies_than_fit_are_set_in_bands(results):
    names = [f"p{at}" for at in range(30)]
    table = Table("", "", words("Task", *names), [words("pick", *names)])
    bands = list(Layout(results).bands(table))
    assert [[entry.text for entry in band.rows[0]] for band in bands] == [
        ["pick", *names[at : at + 10]] for at in (0, 10, 20)
    ]


@pytest.mark.parametrize(("width", "media"), [(1280, "screen"), (1920, "screen"), (672, "print")])
def test_every_table_shows_whole(browser, reports, results, width, media):
    page = opened(browser, reports["own"], width, media)
    page.evaluate(UNFOLD)
    assert page.locator(f"html, .board, .board td, {TABLES}").evaluate_all(OVERFLOWING) == []
    heads = page.locator("[aria-label='Success by task'] th abbr")
    assert heads.evaluate_all("(all) => all.map((each) => each.title)") == results.ranked


def test_a_phone_shows_the_whole_scoreboard_and_keeps_the_names_of_rows(browser, reports):
    page = opened(browser, reports["own"], 390)
    page.evaluate(UNFOLD)
    assert page.locator("html, .board, .board td").evaluate_all(OVERFLOWING) == []
    assert all(name in page.inner_text(".board") for name in CHECKPOINTS)
    grid = page.locator("[aria-label='Success by task']")
    grid.evaluate("(table) => (table.scrollLeft = table.scrollWidth)")
    name, last = (grid.locator("tbody tr").first.locator("td").nth(at) for at in (0, -1))
    name, last = name.bounding_box(), last.bounding_box()
    assert 0 <= name["x"] < name["x"] + name["width"] <= last["x"] <= 390 - last["width"]
    page.wait_for_selector("#success >> text=Scroll sideways for all 12 columns")


def test_one_click_leads_to_the_failures_on_a_lowest_task(browser, reports, results):
    page, worst = opened(browser, reports["own"]), results.ranked[-1]
    page.locator(".board tr").last.locator("text=failed").click()
    asked = parse_qs(page.url.partition("#trials?")[2])
    rates = {task: cells[worst].success.value for task, cells in results.by_task.items()}
    assert asked == {"policy": [worst], "task": [min(rates, key=rates.get)], "outcome": ["failure"]}


def test_a_count_leads_to_the_trials_that_it_counted(browser, tmp_path, no_figures):
    def takes(trial):
        ends = (End.OUTAGE, End.RETAKE, End.RETAKE)
        return [Take(None, ends[trial.scene], peaks={}), Take(peaks={}, video=True, result=lost)]

    lost = {"dropped_frames": 2}
    run = write_run(tmp_path / "run", make_plan("a", scenes=3), takes, PROBED)
    page = opened(browser, build.write_report([run]).path)
    for cause, voids in (("server outage", 1), ("retake", 2)):
        page.locator("#flow tr", has_text=cause).first.locator("a[href*=cause]").click()
        page.wait_for_selector(f".tally b >> text={voids} void")
    page.locator(".board a[href*=unsafe]").click()
    page.wait_for_selector(".tally >> text=0 trials known to be unsafe (of 3)")
    page.locator(".tally a", has_text=re.compile("^3$")).click()
    page.locator(".lines a.open").first.click()
    page.wait_for_selector("#player >> text=2 frames dropped")


def test_a_rate_does_not_lead_to_controls_or_to_trials_with_no_score(browser, tmp_path, no_figures):
    plan = make_plan("a", [fixture("f")], 3)
    run = write_run(tmp_path / "run", plan, lambda t: attains(plan, t, "A") if t.scene else None)
    page = opened(browser, build.write_report([run]).path)
    page.locator(".board td.rate a", has_text="2/4").click()
    page.wait_for_selector(".tally b >> text=4 trials")
    assert "Not listed: 4 controls, 4 pending" in page.inner_text(".tally")


def test_a_link_in_place_of_a_video_is_not_sent_on(tmp_path):
    run = write_run(tmp_path / "run", make_plan("a", scenes=1), lambda _: True)
    (tmp_path / "diary.txt").write_text("private")
    (run.attempts[0].folder / "video.mp4").symlink_to(tmp_path / "diary.txt")
    with pytest.raises(InputError, match="is a link"):
        Links(tmp_path / "out", whole=True).video(run.attempts[0])


def test_the_answer_and_the_tables_read_with_scripts_off(browser, reports):
    page = browser.context.browser.new_page(java_script_enabled=False)
    page.goto(reports["own"].as_uri())
    assert "too small" in page.inner_text(".answer") and "--with-videos" in page.inner_text(
        "header"
    )
    assert page.locator(".board td.bar a:visible").count() == 12
    assert page.locator("[aria-label='Success by task']").is_visible()


def test_print_says_what_it_leaves_out(browser, reports):
    page = opened(browser, reports["own"], media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("[aria-label='Success by prompt']").is_visible()
    shut = page.locator("details:not([open]) > summary:visible")
    notes = shut.evaluate_all("(all) => all.map((s) => getComputedStyle(s, '::after').content)")
    assert notes and all("left out of this print" in note for note in notes)


def test_a_report_that_is_sent_alone_says_what_is_missing(browser, reports):
    page = opened(browser, reports["alone"])
    assert "--with-videos" in page.wait_for_selector("#alone").inner_text()
    assert page.locator("video:visible, a[href^='../']").count() == 0


def test_one_with_its_videos_is_whole(browser, reports, run):
    page = opened(browser, reports["whole"])
    probe = page.get_attribute("#alone", "data-probes")
    assert (reports["whole"].parent / unquote(probe)).is_file()
    copies = sorted(path.read_bytes() for path in reports["whole"].parent.glob("videos/*.mp4"))
    assert copies == sorted(each.video.read_bytes() for each in run.attempts if each.video)
    assert "attempts/" not in reports["whole"].read_text()

"""Programs, libraries and corrections in every part of a report."""

import csv
import json
import subprocess

import pytest

from robotrial.programs.report import transcripts
from robotrial.programs.transcript import Call
from robotrial.reporting.build import write_report
from robotrial.store.records import End
from tests.outside import browser_page, program
from tests.synthetic import PROBED, SERVER, Take, event, make_plan, write_run
from tests.synthetic_programs import (
    AGENTS,
    TAUGHT,
    add_transcripts,
    corrected_run,
    planned,
    published,
    transcript,
)

MARKUP = "\n</pre></li><img src=x onerror=alert(1)><script>alert(1)</script>" + "y" * 300
BESIDE = f"library {TAUGHT.sha256[:8]}, practice budget 5 a task, 3 corrections used"


def rows(report, name):
    with (report.path.parent / name).open() as file:
        return list(csv.DictReader(file))


def text(report, name):
    return (report.path.parent / name).read_text()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corrections") / "run"
    take = {"video": True, "peaks": {"arm_force_n": 300}}
    run = corrected_run(folder, published, blinded=True, take=take, run={"host": PROBED})
    add_transcripts(run, lambda trial: transcript(f"go_home()\n# {MARKUP}\n", printed=MARKUP))
    return write_report([run])


def test_the_findings_state_the_study_and_its_limits(study):
    for said in (
        "bare (no library, no practice) took 4.67 corrections a trial",
        "succeeded uncorrected in 0/6. Unsolved, and counted as 5: 2 at the budget.",
        "taught takes 3.83 fewer corrections a trial than bare",
        "fewer with taught for 6 of 6 participants",
        "taught and bare are not separated (difference 66.7 points",
        "separated only if every one of them shows it",
        "Corrections broke the blinding: 33 corrections in 8 trials",
        "in no safety rate: bare 28 and taught 5",
    ):
        assert said in study.findings
    methods = text(study, "methods.md")
    assert "The participant was the unit" in methods and "broke the blinding" in methods
    assert "6 scenes and" not in text(study, "table.md")
    assert (study.path.parent / "figures/corrections.pdf").exists()


def test_practice_and_the_library_stand_beside_every_score(study):
    tables = [each for each in text(study, "table.md").split("### ") if "%" in each]
    assert len(tables) >= 6 and all(BESIDE in each for each in tables)
    assert all(BESIDE in each for each in (study.findings, text(study, "methods.md")))
    assert TAUGHT.sha256[:8] in text(study, "table.tex")
    keys = ("practice_budget", "practice_rollouts", "practice_corrections", "library_sha256")
    wanted = (5, 4, 3, TAUGHT.sha256)
    for name in ("trials.csv", "by_task.csv", "by_prompt.csv"):
        found = {tuple(map(r.get, keys)) for r in rows(study, name) if r["policy"] == "taught"}
        assert found == {tuple(map(str, wanted))}
    teaching = json.loads(text(study, "summary.json"))["policies"]["taught"]["teaching"]
    assert tuple(map(teaching.get, keys)) == wanted


def test_every_correction_is_listed_as_text(study):
    listed = rows(study, "corrections.csv")
    assert len(listed) == 33 and {row["correction"] for row in listed} == {"'=lower it"}
    first = rows(study, "trials.csv")[0]
    assert (first["participant"], first["corrections"], first["follow_up"]) == ("P1", "5", "budget")


def test_the_latex_fits_the_page(study, tmp_path):
    paper = r"\documentclass{article}\begin{document}\input{table}\end{document}"
    options = ["-halt-on-error", "-interaction=nonstopmode", f"-output-directory={tmp_path}"]
    command = [program("pdflatex"), *options, paper]
    done = subprocess.run(command, cwd=study.path.parent, capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-2000:]


def test_a_program_stands_beside_its_video_and_stays_text(study):
    with browser_page() as page:
        page.goto(study.path.as_uri())
        page.locator(".lines .open").nth(1).click()
        page.locator("#player a.source").last.click()
        card = page.locator(":target")
        card.locator("video").wait_for()
        assert card.locator("pre").first.text_content() == MARKUP
        assert "100 prompt and 20 reply tokens" in card.inner_text()
        assert "set_gripper(width_m=0.02)" in card.inner_text()
        card.get_by_text("0.4 s").click()
        assert card.locator("video").evaluate("(video) => video.currentTime") == pytest.approx(0.4)
        assert page.locator("#programs img, #programs script").count() == 0
        page.set_viewport_size({"width": 360, "height": 700})
        page.evaluate("document.querySelectorAll('details').forEach((d) => (d.open = true))")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_program_is_named_timed_and_counted_as_one(tmp_path, no_figures):
    plan = make_plan({"cap": planned(privileged=True), "vla": SERVER}, scenes=4)
    run = write_run(tmp_path, plan, lambda trial: Take(False, End.POLICY_FAULT))
    counts = [(100, 20), (300, 40), (None, None), (1, 1)]
    add_transcripts(run, lambda t: transcript(tokens=counts[t.scene], wait_s=2.0 * t.scene))
    (run.attempts[-2].folder / "program.json").write_text("{")
    report = write_report([run])
    cap, vla = json.loads(text(report, "summary.json"))["policies"].values()
    used = cap["program"]
    assert (used["prompt_tokens"], used["completion_tokens"]) == (400, 60)
    assert (used["attempts"], used["attempts_without_counts"]) == (3, 1)
    assert (cap["control"]["latency_median_s"], vla["control"]["latency_median_s"]) == (2.0, 0.1)
    modes = {"no program, or a faulty one": 4, "a crash or unusable actions": 0}
    assert cap["failure_modes"] == modes
    assert "faulty program, which also cuts a rollout short: cap (4 trials)." in report.findings
    assert "unusable actions, which also cuts a rollout short: vla (4 trials)." in report.findings
    assert vla["program"] is vla["teaching"] is cap["teaching"] is None
    assert "cap (program, privileged perception)" in text(report, "table.md")
    assert "damaged in 1 attempt" in report.findings


def test_the_page_is_bounded_however_much_a_model_writes(tmp_path, no_figures, monkeypatch):
    monkeypatch.setattr(transcripts, "MOST_CHARACTERS", 300_000)
    calls = tuple(Call(step=0, tool="t", result="r" * 400) for _ in range(300))
    wordy = transcript("x = 1\n" * 5000, calls=calls, printed="p" * 50_000)
    plan = make_plan({"one": planned(), "two": planned()}, scenes=20)
    run = add_transcripts(write_run(tmp_path, plan, lambda t: t.scene < 19), lambda _: wordy)
    report = write_report([run])
    page = text(report, "report.html")
    assert len(page) < 500_000 and text(report, "trials/0.js").count('["program",') == 40
    assert "of 40 rollouts" in page and "first and last 60 of 300 calls" in page


def test_a_blinded_report_holds_nothing_of_a_program(tmp_path, no_figures):
    unblinded = [event("unblinded", make_plan(AGENTS, scenes=6))]
    run = corrected_run(tmp_path / "a", published, blind=True, run={"events": unblinded})
    out = write_report([run], tmp_path / "out").path.parent
    assert (out / "corrections.csv").exists()
    hidden = corrected_run(tmp_path / "b", lambda _: "FF", blind=True)
    report = write_report([hidden], out, replace=True)
    written = report.findings + "".join(path.read_text() for path in out.iterdir())
    for word in ("taught", "m-7b", "go_home", "lower it", "P1", TAUGHT.sha256[:8], "agent"):
        assert word not in written
    assert not report.complete


def test_a_hosts_wording_is_listed_and_splits_no_prompt(tmp_path, no_figures):
    def takes(trial):
        return Take(opening={"instruction": f"lift cup {trial.scene}"}) if trial.scene else None

    report = write_report([write_run(tmp_path, make_plan(["a"], scenes=3), takes)])
    said = [(row["instruction"], row["wording"]) for row in rows(report, "trials.csv")]
    assert said == [(each, "put it there") for each in ("put it there", "lift cup 1", "lift cup 2")]
    (prompt,) = rows(report, "by_prompt.csv")
    assert (prompt["planned"], prompt["host_wordings"]) == ("3", "2")
    assert "lift cup 2" in text(report, "report.html")

"""Names and instructions stay text in every format."""

import csv
import io
import subprocess
from operator import itemgetter

import pytest
from markdown_it import MarkdownIt

from robotrial.analysis.trials import Column
from robotrial.reporting.build import write_report
from robotrial.reporting.prose import phrases
from robotrial.reporting.spreadsheets import as_csv
from robotrial.reporting.tables import markdown
from robotrial.reporting.tables.model import Table, words
from robotrial.study.tasks.task import Wording
from tests.importers.tables import imported
from tests.outside import program
from tests.synthetic import PROBED, make_plan, task, write_run
from tests.synthetic_studies import lifelike

NAMES = [
    "π0.5",
    "a_b & 100%",
    r"$\undefined{x$ #1 ^~",
    "[1] <b>*x*</b>|`y`",
    "_é--ő_ 拿",
    "[a](b) &amp; ![c][d]",
    "pi0_fast_droid_finetuned_on_kitchen_30k",
    "=1+1",
]


def read_back(values):
    columns = {str(at): Column(str(at), object, itemgetter(at)) for at in range(len(values))}
    return list(csv.reader(io.StringIO(as_csv(columns, [values]))))[1]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-cmd", "@SUM(A1)", "\tx", " =1"])
def test_a_spreadsheet_is_given_no_formula(text):
    assert read_back([text]) == ["'" + text]


def test_ordinary_values_reach_a_spreadsheet_unchanged():
    values = ("π0.5", 'say "hi", then\nstop', "a-b=c", "-3", -0.25, 0, True, None)
    read = read_back(values)
    assert read == [*values[:4], "-0.25", "0", "true", ""]


def test_markdown_shows_each_name_as_it_is():
    text = markdown.as_markdown(
        [Table("t", "c", words("name", "n"), [words(n, "1") for n in NAMES])]
    )
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    cells = [token.children for token in tokens if token.type == "inline"][3:-1:2]
    assert {child.type for children in cells for child in children} == {"text"}
    assert ["".join(child.content for child in children) for children in cells] == NAMES


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    wordings = [Wording(text=name, label=name, category=name[0]) for name in NAMES[:3]]
    plan = make_plan(NAMES, [task(NAMES[2], wordings), NAMES[3]], scenes=2)
    folder = tmp_path_factory.mktemp("awkward") / "run"
    return write_report([write_run(folder, plan, lifelike(plan, steps=3), PROBED)]).path.parent


@pytest.mark.parametrize("packages", ["", r"\usepackage{booktabs}"])
def test_the_latex_compiles_and_fits_the_page(awkward, tmp_path, packages):
    body = r"\begin{document}\input{table}\clearpage\sloppy\input{methods}\end{document}"
    (awkward / "paper.tex").write_text(rf"\documentclass{{article}}{packages}{body}")
    options = ["-halt-on-error", "-interaction=nonstopmode", f"-output-directory={tmp_path}"]
    command = [program("pdflatex"), *options, "paper.tex"]
    done = subprocess.run(command, cwd=awkward, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Float too large" not in done.stdout
    assert "Overfull" not in done.stdout.partition("(./methods.tex")[0]
    command = [program("pdftotext"), tmp_path / "paper.pdf", "-"]
    typeset = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for text in ("π0.5", "b & 100%", "undefined{x$ #1", "[1] <b>*x*</b>|", "[U+62FF]"):
        assert text in typeset


def test_tables_fit_a_two_column_paper_and_can_be_cited(tmp_path, no_figures):
    names = ["π0.5", "OpenVLA-OFT", "Ours (w/o depth)", "Ours"]
    rows = [f"{name},Wipe the table and stow it,{n % 2}" for name in names for n in range(10)]
    write_report([imported(tmp_path, "\n".join(["policy,task,success", *rows]))])
    folder = tmp_path / "run/report"
    tables = (folder / "table.tex").read_text()
    assert "continued" not in tables
    assert r"\label{tab:success-by-task}" in tables
    assert "Of 40 trials, 40 had a score" in (folder / "methods.md").read_text()
    # IEEEtran's columns are 252 pt wide.
    page = r"\documentclass[twocolumn]{article}\textwidth=516pt\columnsep=12pt"
    paper = page + r"\begin{document}\input{table}\end{document}"
    command = [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", paper]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Overfull" not in done.stdout


def test_figures_take_names_as_text_and_embed_no_type_3_font(awkward):
    # With mathtext, the third name would have raised an error.
    figures = list((awkward / "figures").glob("*.pdf"))
    assert len(figures) == 9
    assert not any(b"/Type3" in figure.read_bytes() for figure in figures)


def test_rounding_hides_nothing():
    assert [phrases.percent(v) for v in (0, 1e-4, 0.9999, 1)] == [
        "0.0%",
        "<0.1%",
        ">99.9%",
        "100.0%",
    ]
    assert [phrases.p_value(p, 0.05) for p in (0.05004, 0.04996, 1e-9)] == [
        "0.05004",
        "0.050",
        "<0.001",
    ]

"""The manual's links lead somewhere, and it covers all that a user can type."""

import re
import shlex
import subprocess
import sys

import pytest
import typer

import robotrial
from robotrial.cli.main import app
from robotrial.measures.safety.loading import _ProfileFile
from tests.manual import DOCS, FENCE, PAGES, blocks, spans, text_of
from tests.outside import ROOT
from tests.released.offered import keys, offered

COMMANDS = typer.main.get_command(app).commands
PAGES_OF = {
    "key study": ["study-file.md"],
    "key task": ["task-file.md"],
    "key fixture": ["fixture-file.md"],
    "key preset": ["presets.md"],
    "key profile": ["safety.md"],
    "key local": ["audit.md"],
    "host": [
        "study-file.md",
        "hosts/droid.md",
        "hosts/lerobot-robot.md",
        "hosts/manual.md",
        "hosts/libero.md",
        "hosts/robocasa.md",
        "hosts/environments.md",
    ],
    "builtin": ["hosts/twin.md"],
    "protocol": ["protocols.md"],
    "preset": ["presets.md"],
    "task": ["task-file.md", "fixture-file.md"],
    "tool": ["programs.md"],
    "column": ["report-data.md"],
}
"""Of the reference."""


def leads_somewhere(folder, link):
    path, _, anchor = link.partition("#")
    target = (folder / path).resolve()
    if not (anchor and target.exists()):
        return target.exists()
    pages = {path: page for page, path in PAGES.items()}
    text = text_of(pages[target]) if target in pages else target.read_text(encoding="utf-8")
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", text), re.M)
    return anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def flags(command):
    return {flag for each in COMMANDS[command].params for flag in each.opts if flag[0] == "-"}


def test_links_lead_somewhere():
    broken = [
        (page, link)
        for page, path in PAGES.items()
        for link in re.findall(r"\]\((?!http)([^)\s]+)\)", text_of(page))
        if not leads_somewhere(path.parent, path.name * link.startswith("#") + link)
    ]
    assert not broken


def test_every_page_that_the_project_points_at_exists():
    files = [ROOT / "Makefile", *ROOT.glob("*.md"), *(ROOT / ".ci").iterdir()]
    for folder in ("src", "examples", "benchmarks", "tests"):
        kinds = (".py", ".yaml", ".toml", ".md", ".html", ".js", ".sh")
        files += [path for path in (ROOT / folder).rglob("*") if path.suffix in kinds]
    named = {
        (str(path.relative_to(ROOT)), link)
        for path in files
        for link in re.findall(r"(?<![\w/])docs/[\w/-]+\.md(?:#[\w-]+)?", path.read_text("utf-8"))
    }
    assert any(name.startswith("src/") for name, _ in named)
    assert not [(name, link) for name, link in named if not leads_somewhere(ROOT, link)]


def test_the_first_page_links_every_guide():
    guides = [page for page in PAGES if page.startswith("guides/")]
    assert guides and not [page for page in guides if f"({page})" not in text_of("index.md")]


def test_the_site_has_every_page_and_fetches_nothing(tmp_path):
    """A strict build fails on a page that the navigation lacks."""
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    for page in DOCS.rglob("*.md"):
        html = (tmp_path / page.relative_to(DOCS).with_suffix(".html")).read_text("utf-8")
        assert not re.findall(r'<(?:link|script|img|iframe)\b[^>]*="(?:https?:)?//', html)
        assert "<p>{{" not in html


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_is_explained_with_just_its_flags(command):
    section = text_of("reference/commands.md").split(f"## {command}\n")[1].split("\n## ")[0]
    assert set(re.findall(r"^\| `(--[\w-]+)", section, re.M)) == flags(command)
    assert all(each.help for each in COMMANDS[command].params)


def test_every_command_line_parses():
    lines = [
        (str(block), shlex.split(line, comments=True)[1:])
        for block in blocks("sh")
        for line in block.text.replace("\\\n", " ").splitlines()
        if line.startswith("robotrial ")
    ]
    assert len(lines) > 30
    refused = []
    for place, (command, *words) in lines:
        try:
            COMMANDS[command].make_context(command, words)
        except Exception as error:
            refused.append((place, command, repr(error)))
    assert not refused


def test_commands_in_prose_exist_with_their_flags():
    """These are often partial, as `robotrial run`, so they need not parse."""
    named = [
        (page, found[1], set(re.findall(r"--[\w-]+", found[2].partition(" -- ")[0])))
        for page in PAGES
        for span in spans(page)
        if (found := re.match(rf"(?:robotrial |(?=(?:{'|'.join(COMMANDS)}) ))([a-z]+)(.*)", span))
    ]
    assert len(named) > 50
    assert not [each for each in named if each[1] not in COMMANDS or each[2] - flags(each[1])]


@pytest.fixture(scope="module")
def names_offered():
    """A profile's keys are those of its file, which differ from those of the loaded profile."""
    lines = {line for line in offered() if not line.startswith("key profile")}
    return lines | set(keys("key profile", _ProfileFile))


@pytest.mark.parametrize("group", PAGES_OF)
def test_every_key_and_name_is_on_its_page(group, names_offered):
    pages = [f"reference/{page}" for page in PAGES_OF[group]]
    code = [span for page in pages for span in spans(page)]
    code += [block.text for page in pages for block in blocks("yaml", page)]
    words = set(re.findall(r"\w+", " ".join(code)))
    # A line is a key's path, then a value that it takes, its default, or that it is required.
    names = [
        re.findall(r"\w+", re.sub(" (=|is required).*", "", line))[-1]
        for line in names_offered
        if re.match(rf"{group}[ .]", line)
    ]
    missing = set(names) - words
    assert names and not missing


def test_every_public_python_name_is_on_its_page():
    headings = re.findall(r"^### (\w+)", text_of("reference/python.md"), re.M)
    assert not set(robotrial.__all__) - {*headings, *spans("reference/python.md")}

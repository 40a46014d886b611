"""The manual's links lead somewhere, and it covers all that a user can type."""

import re
import shlex

import pytest
import typer

import robotrial
from robotrial.cli.main import app
from robotrial.measures.safety.loading import _ProfileFile
from tests.manual import FENCE, PAGES, blocks, spans, text_of
from tests.released.offered import keys, offered

COMMANDS = typer.main.get_command(app).commands
PAGES_OF = {
    "key study": ["studies.md", "instructions.md", "programs.md", "corrections.md"],
    "key task": ["tasks.md"],
    "key fixture": ["instructions.md"],
    "key preset": ["policies.md"],
    "key profile": ["safety.md"],
    "key local": ["audit.md", "programs.md"],
    "host": ["studies.md", "droid.md", "robocasa.md", "environments.md"],
    "builtin": ["baselines.md"],
    "protocol": ["policies.md"],
    "preset": ["policies.md", "robocasa.md", "vlabench.md"],
    "task": ["tasks.md", "instructions.md"],
    "column": ["report.md"],
}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def flags(command):
    return {flag for each in COMMANDS[command].params for flag in each.opts if flag[0] == "-"}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!http)([^)\s]+)\)", text_of(page.name)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, link))
    assert not broken


def test_the_readme_links_every_page():
    readme = text_of("README.md")
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_synopsis_has_just_the_commands_flags(command):
    synopses = re.findall(rf"^\| `{command} ([A-Z\[-][^`]*)` \|", text_of("commands.md"), re.M)
    assert synopses
    assert set(re.findall(r"--[\w-]+", " ".join(synopses))) == flags(command)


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
        (page.name, found[1], set(re.findall(r"--[\w-]+", found[2].partition(" -- ")[0])))
        for page in PAGES
        for span in spans(page.name)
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
    code = [span for page in PAGES_OF[group] for span in spans(page)]
    code += [block.text for page in PAGES_OF[group] for block in blocks("yaml", page)]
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
    assert not set(robotrial.__all__) - set(re.findall(r"\w+", " ".join(spans("python.md"))))

import codecs

import pytest

from robotrial import InputError
from robotrial.programs.replies import skill_in
from robotrial.programs.teaching.skills import MAX_SKILL_CHARACTERS, Skill, read_library, save
from robotrial.programs.transcript import Exchange
from tests.programs.endpoint import skill

TEXT = skill("Lower gently", "Lower until contact, as for a café cup, and only then let go.")


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.encode("utf-16"),
        TEXT.replace("é", "e\u0301").encode(),
        f"\n{TEXT}\n\n".replace("\n", "  \n").encode(),
        TEXT.rstrip().encode(),
    ],
    ids=range(6),
)
def test_saving_a_file_another_way_keeps_the_library(tmp_path, content):
    (tmp_path / "lower.md").write_bytes(content)
    for name in ("._lower.md", "lower.md~", ".DS_Store", "photo.png"):
        (tmp_path / name).write_bytes(b"\xff\0")
    assert read_library(tmp_path) == {"lower.md": TEXT}


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.md", TEXT.encode("cp1252"), "save it as UTF-8"),
        ("a.docx", b"PK", "save it as .md"),
        ("a.md", b"x" * (MAX_SKILL_CHARACTERS + 1), "8,000 characters"),
    ],
    ids=range(3),
)
def test_a_file_that_cannot_be_a_skill_is_named(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{words}"):
        read_library(tmp_path)


def test_a_skill_stays_in_its_folder_and_replaces_none(tmp_path):
    names = [save(tmp_path, Skill("../Lower: gently!", text)).name for text in ("a", "b", "a")]
    assert names == ["lower-gently.md", "lower-gently-2.md", "lower-gently.md"]
    assert read_library(tmp_path) == {"lower-gently-2.md": "b\n", "lower-gently.md": "a\n"}


def condensed(reply):
    exchange = Exchange(purpose="condense", model="m", messages=(), reply=reply)
    return skill_in(exchange, "Go lower before letting go.", "put the cup down")


@pytest.mark.parametrize("reply", [TEXT, f"Sure!\n\n{TEXT}", f"```markdown\n{TEXT}```"])
def test_the_skill_is_taken_from_the_reply(reply):
    assert condensed(reply) == Skill("Lower gently", TEXT)


def test_a_correction_is_not_lost_when_the_model_writes_no_skill():
    assert "## What to do\nGo lower before letting go.\n" in condensed("OK!").markdown

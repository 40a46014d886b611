"""Finding the program, the correction or the skill in a model's reply."""

import re
import textwrap
from dataclasses import dataclass, field

from robotrial.core.errors import PolicyFailure
from robotrial.programs.teaching.skills import MAX_SKILL_CHARACTERS, Skill
from robotrial.programs.transcript import Exchange

_OPENING = re.compile(r"(?:^[ \t]*+|[:.] )(`{3,}+|~{3,}+)[ \t]*+([\w+#-]*+)[^`]*+$")
"""Models also open a block at the end of a sentence, which Markdown itself does not allow."""
_PYTHON = ("python", "python3", "py", "starlark")
_LONGEST_FENCE_LINE = 1000
SECTIONS = ("When it applies", "What to do", "What to watch for")
MAX_CORRECTION_CHARACTERS = 1000
_TITLE_WORDS = 8
_WRAPPED = re.compile(r"^```(?:markdown|md)?[ \t]*\n(#.*)\n```\s*\Z", re.DOTALL | re.MULTILINE)
_TITLE = re.compile(r"^#[ \t]+(\S.*)", re.MULTILINE)


@dataclass
class _Block:
    fence: str
    language: str
    lines: list[str] = field(default_factory=list)
    closed: bool = False


def program_in(reply: str, finish_reason: str | None) -> str:
    """The last Python block, as earlier ones are drafts. Failing that, the last with no language.

    Nothing of a reply that was cut short runs. Its last whole block may be a draft, and half a
    block may well be valid, and end in mid-air.
    """
    if finish_reason == "length":
        raise PolicyFailure(
            "the reply reached its token limit, so its program may be a draft; "
            "the limit is 'max_tokens', or else the server's own"
        )
    if finish_reason == "content_filter":
        raise PolicyFailure("the endpoint's content filter cut the reply short")
    blocks = [block for block in _blocks(reply) if "".join(block.lines).strip()]
    tagged = [block for block in blocks if block.language in _PYTHON]
    if not (found := tagged or [block for block in blocks if not block.language]):
        raise PolicyFailure("the reply holds no program: it has no fenced Python block")
    if not found[-1].closed and finish_reason != "stop":
        raise PolicyFailure("the reply ends inside its program")
    return textwrap.dedent("\n".join(found[-1].lines)).strip("\n") + "\n"


def _blocks(reply: str) -> list[_Block]:
    blocks: list[_Block] = []
    for line in re.split(r"\r\n?|\n", reply):
        if blocks and not (block := blocks[-1]).closed:
            code = line.rstrip()
            block.closed = code.endswith(block.fence)
            block.lines.append(code.rstrip(block.fence[0]).rstrip() if block.closed else line)
        elif len(line) < _LONGEST_FENCE_LINE and (opening := _OPENING.search(line)):
            blocks.append(_Block(opening[1], opening[2].lower()))
    return blocks


def correction_in(exchange: Exchange) -> str:
    """Empty if the model said nothing."""
    return " ".join((exchange.reply or "").split())[:MAX_CORRECTION_CHARACTERS]


def skill_in(exchange: Exchange, correction: str, instruction: str) -> Skill:
    """If the model's reply is no whole skill, the correction stands as one, and is not lost."""
    text = (exchange.reply or "").replace("\r\n", "\n").strip()
    words = " ".join(correction.split())
    title = " ".join(words.split()[:_TITLE_WORDS])[:80].rstrip(".,;:")
    whole = all(section.casefold() in text.casefold() for section in SECTIONS)
    if not whole or exchange.finish_reason == "length" or len(text) > MAX_SKILL_CHARACTERS - 100:
        parts = (
            f"In tasks like this one: {instruction[:1000]}",
            words[: MAX_SKILL_CHARACTERS // 2],
            "Whether the execution trace shows that this was done.",
        )
        text = "\n\n".join(f"## {name}\n{part}" for name, part in zip(SECTIONS, parts, strict=True))
        return Skill(title, f"# {title}\n\n{text}\n")
    if wrapped := _WRAPPED.search(text):
        text = wrapped[1]
    heading = _TITLE.search(text)
    if heading and SECTIONS[0].casefold() not in text[: heading.end()].casefold():
        return Skill(heading[1].strip(), f"{text[heading.start() :]}\n")
    return Skill(title, f"# {title}\n\n{text}\n")

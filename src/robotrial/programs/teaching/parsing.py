"""From a model's words to a correction, and to a skill."""

import re

from robotrial.programs.teaching.skills import MAX_SKILL_CHARACTERS, Skill
from robotrial.programs.transcript import Exchange

SECTIONS = ("When it applies", "What to do", "What to watch for")
MAX_CORRECTION_CHARACTERS = 1000
_TITLE_WORDS = 8
_WRAPPED = re.compile(r"^```(?:markdown|md)?[ \t]*\n(#.*)\n```\s*\Z", re.DOTALL | re.MULTILINE)
_TITLE = re.compile(r"^#[ \t]+(\S.*)", re.MULTILINE)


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

"""A command from a study, as words. No shell runs it, so what is filled in stays text."""

import os
import re
import shlex
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.core.names import pick

_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
_MISTYPED = re.compile(r"\{[{ ]+(\w+)[} ]*\}|\{(\w+) +\}")
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""", re.DOTALL)
_SINGLY_QUOTED = re.compile(r"""'[^']*'|\\.|("(?:\\.|[^"\\])*")""", re.DOTALL)
_INTERPRETER = re.compile(r"(ba|da|z|k|fi)?sh|python[\d.]*|su")
_CODE_FOLLOWS = re.compile(r"-[a-z]*c")


def split(command: str, names: Collection[str], free_text: Collection[str] = ()) -> list[str]:
    """`names` may stand in it as `{name}`. Those of `free_text` may not stand inside code."""
    # A command that was copied from a terminal has these between its lines.
    command = re.sub(r"(?<=\s)\\\s+", "", command)
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"the command cannot be split into words: {str(error).lower()}") from None
    if not (words and words[0]) or "\0" in command:
        raise InputError("the command must begin with a program, and hold only text")
    expanding = _SINGLY_QUOTED.sub(lambda found: found[1] or "", command)
    if found := re.search(r"[|&;<>]+", _QUOTED.sub("", command)) or re.search(
        r"\$[\w{(]+\}?|`", expanding
    ):
        raise InputError(
            f"no shell runs the command, so {found[0]!r} would be passed on as text. Put the "
            "command in a script of its own, or single quotes round what is meant as text"
        )
    if re.search("[“”„‘]", _QUOTED.sub("", command)):
        raise InputError('curly quotes would be passed on as text; use straight ones (")')
    for found in _MISTYPED.finditer(command):
        if (name := found[1] or found[2]) in names:
            raise InputError(f"write {{{name}}}, not {found[0]}")
    if re.match(r"\w+=", words[0]):
        raise InputError(f"no shell runs the command; write 'env' before {words[0].split('=')[0]}=")
    for at, word in enumerate(words):
        for name in _PLACEHOLDER.findall(word):
            if name not in names:
                raise InputError(f"write {{{pick(name, names, 'placeholder')}}}, not {{{name}}}")
            if name in free_text and _is_code(words[:at]):
                raise InputError(
                    f"{{{name}}} would be run as code here; pass it as a word of its own to a "
                    f"script, or read ROBOTRIAL_{name.upper()} from the environment"
                )
    return [os.path.expanduser(word) for word in words]


def fill(words: Sequence[str], values: Mapping[str, str]) -> list[str]:
    return [_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in words]


def check_program(words: Sequence[str], folder: Path) -> None:
    """Refuses a command that could not start in `folder`. Nothing runs."""
    program = words[0]
    if not shutil.which(folder / program if os.sep in program else program):
        there = os.path.isfile(folder / program)
        advice = f"make it executable, and write ./{program}" if there else "give its whole path"
        raise InputError(f"the program {program!r} cannot be run; {advice.replace('././', './')}")
    if _INTERPRETER.fullmatch(Path(program).name) and words[1:]:
        script = words[1]
        if script.endswith((".py", ".sh")) and not os.path.isfile(folder / script):
            raise InputError(f"there is no file {script!r}; the command starts in {folder}")


def _is_code(before: Sequence[str]) -> bool:
    """Whether a shell or an interpreter would read the word that follows these."""
    programs = [Path(word).name for word in before]
    interpreted = any(map(_INTERPRETER.fullmatch, programs))
    return "ssh" in programs or (interpreted and bool(_CODE_FOLLOWS.fullmatch(before[-1])))

"""What a program policy leaves in an attempt's folder: its prompts, its program and its trace."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import JsonValue, PlainSerializer

from robotrial.documents.model import Frozen
from robotrial.store import files
from robotrial.study.privacy.withheld import withhold, withhold_text

PROGRAM = "program.json"
Purpose = Literal["write", "rewrite", "perceive", "correct", "condense"]


class Message(Frozen):
    role: Literal["system", "user", "assistant"]
    text: str
    images: int = 0
    """How many went with it. The images themselves are not kept."""


class Exchange(Frozen):
    """One request to a language model, with its retries."""

    purpose: Purpose
    model: Annotated[str, PlainSerializer(lambda name: withhold(name), str, "json")]
    messages: tuple[Message, ...]
    reply: str | None = None
    """None if no answer came."""
    reasoning: str = ""
    """What the model thought first, if the endpoint shows that."""
    finish_reason: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    """Both are the endpoint's own counts, and None if it gave none."""
    latency_s: float = 0.0
    tries: int = 1
    seed: int | None = None
    error: Annotated[str, PlainSerializer(withhold_text, str, "json")] = ""
    """Why no answer came."""


class Call(Frozen):
    """A line of the execution trace."""

    step: int
    """How many control steps had been taken when the program made the call."""
    line: int | None = None
    tool: str
    arguments: dict[str, JsonValue] = {}
    result: JsonValue = None
    error: str | None = None

    def listed(self, written: Callable[[JsonValue], str]) -> str:
        """Its arguments, as they would stand between the brackets."""
        return ", ".join(f"{name}={written(value)}" for name, value in self.arguments.items())


def to_the_millimetre(value: JsonValue) -> object:
    """An argument or a result of a call, with each of its numbers rounded."""
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 3))


def as_python(value: JsonValue) -> str:
    return repr(to_the_millimetre(value))


class Transcript(Frozen):
    instruction: str = ""
    exchanges: tuple[Exchange, ...] = ()
    program: str | None = None
    """None if the model gave none."""
    calls: tuple[Call, ...] = ()
    printed: str = ""
    error: str | None = None
    """The program's own fault, if it had one."""
    corrections: tuple[str, ...] = ()
    """Those that this program was rewritten from, oldest first."""


def write_transcript(folder: Path, transcript: Transcript) -> None:
    files.write_atomically(folder / PROGRAM, files.as_line(transcript))


def read_transcript(folder: Path) -> Transcript | None:
    """None unless the folder is an attempt of a program policy."""
    path = folder / PROGRAM
    return files.read(path, Transcript) if path.exists() else None

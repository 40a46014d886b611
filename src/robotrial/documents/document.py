"""A user's YAML file: its data, and the line that each piece came from."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from robotrial.core.errors import InputError
from robotrial.core.names import fold
from robotrial.documents.model import Unquoted

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 50_000
"""Counted with aliases expanded, since a small file of nested aliases can stand for a huge one."""

Place = tuple[str | int, ...]
"""Keys and list positions, from the top of the file down."""
T = TypeVar("T")
_CURLY_QUOTED = re.compile(r"[“„”][^“”]*[”“\"]|‘.*’")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.000")
_NUMBERED = re.compile(r" #[0-9]")
_DECIMAL_COMMA = re.compile(r",[0-9]+(?![\w.]*:)")
_TWO_NUMBERS = re.compile(r"(?<=[\[ ])[-+]?[0-9]+,[0-9]+(?![0-9.])[^,\]\n]{0,20}(?=, |\])")
_WORDS_AFTER_COMMA = re.compile(r", *[^\W\d]\w* \w[^:,{}\n#]*[,}]")
_BULLET_BELOW = re.compile(r"[\r\n] *- ")


@dataclass(frozen=True)
class Document:
    name: str
    folder: Path
    """What relative paths in the document start from."""
    data: Any
    lines: Mapping[Place, int] = field(default_factory=dict)

    def error(self, place: Place, message: str) -> InputError:
        """An error that starts with the file, and the line of `place` or of its nearest parent."""
        found: Place = ()
        for part in place:
            # pydantic adds the names of union members to a place, and those are not in the file.
            options = (part, fold(part)) if isinstance(part, str) else (part,)
            found = next(((*found, key) for key in options if (*found, key) in self.lines), found)
        line = f":{self.lines[found]}" if found in self.lines else ""
        return InputError(f"{self.name}{line}: {message}")

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Blames `place` for any bad input found inside the block."""
        try:
            yield
        except InputError as error:
            raise self.error(place, str(error)) from error

    def part(self, place: Place, data: Any) -> "Document":
        """`data`, which stands at `place`, as a document of its own with the same lines."""
        lines = {at[len(place) :]: n for at, n in self.lines.items() if at[: len(place)] == place}
        return Document(self.name, self.folder, data, lines)

    def validate(self, model: type[T]) -> T:
        try:
            return TypeAdapter(model).validate_python(self.data)
        except ValidationError as error:
            raise self.error(*_explain(error.errors()[0])) from None


def is_yaml(word: str) -> bool:
    return word.strip().lower().endswith((".yaml", ".yml"))


def read_document(path: Path) -> Document:
    content = read_up_to(path, MAX_BYTES)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 1024} KiB")
    # Text copied from a web page has no-break spaces, which YAML does not take for spaces.
    content = content.replace("\N{NO-BREAK SPACE}".encode(), b" ")
    try:
        _check_depth(content)
        root = yaml.compose(content, yaml.SafeLoader)
        if root is None:
            raise InputError(f"{path}: the file is empty")
        reader = _Reader()
        data = reader.value(root, ())
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if _is_stray(error) else error.problem_mark
        line = f":{mark.line + 1}" if mark else ""
        raise InputError(f"{path}{line}: {_syntax_problem(error)}") from None
    except yaml.YAMLError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{path}: not plain text ({reason}); save it as UTF-8") from None
    return Document(str(path), path.resolve().parent, data, reader.lines)


def _is_stray(error: yaml.MarkedYAMLError) -> bool:
    """YAML notices such a line only at the next one."""
    return error.problem == "could not find expected ':'"


def _syntax_problem(error: yaml.MarkedYAMLError) -> str:
    problem = error.problem or "not valid YAML"
    if _is_stray(error):
        return "this line is neither 'key: value' nor '- item'; each needs its space"
    if "'\\t'" in problem:
        return "YAML allows no tab here; use spaces"
    if "'`'" in problem:
        return "a backtick cannot start a value; remove any ``` lines copied from a page"
    if error.context and error.context_mark:
        return f"{problem} ({error.context} that starts on line {error.context_mark.line + 1})"
    if "mapping values are not allowed" in problem:
        return f"{problem}; check the indentation, and put quotes round text that has ': ' in it"
    return problem


def _refuse(mark: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def _check_depth(content: bytes) -> None:
    """Runs on events, because composing a deep file would overflow the stack first."""
    depth = 0
    for event in yaml.parse(content, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _refuse(event.start_mark, f"nested deeper than the limit of {MAX_DEPTH}")


def _check_typing(node: yaml.Node, parent: yaml.CollectionNode) -> None:
    if isinstance(node, yaml.ScalarNode) and (typo := find_typo(node, parent)):
        raise _refuse(node.start_mark, typo)


class _Reader:
    """Turns YAML nodes into dicts, lists and text. No tag is ever constructed."""

    def __init__(self) -> None:
        self.lines: dict[Place, int] = {(): 1}
        self._count = 0

    def value(self, node: yaml.Node, place: Place, depth: int = 0) -> Any:
        self._count += 1
        if self._count > MAX_VALUES:
            raise _refuse(node.start_mark, f"more values than the limit of {MAX_VALUES:,}")
        if depth > MAX_DEPTH:
            raise _refuse(node.start_mark, f"nested deeper than the limit of {MAX_DEPTH}")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                _check_typing(item, node)
                self.lines[(*place, index)] = item.start_mark.line + 1
            return [self.value(item, (*place, i), depth + 1) for i, item in enumerate(node.value)]
        assert isinstance(node, yaml.ScalarNode)
        if node.tag.endswith(":null"):
            return None
        return node.value if node.style else Unquoted(node.value)

    def _mapping(self, node: yaml.MappingNode, place: Place, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _refuse(key.start_mark, "a key must be plain text")
            if key.tag.endswith(":merge"):
                for source in item.value if isinstance(item, yaml.SequenceNode) else [item]:
                    if not isinstance(source, yaml.MappingNode):
                        raise _refuse(key.start_mark, "'<<' can merge only keys and values")
                    merged = self.value(source, place, depth) | merged
                continue
            _check_typing(key, node)
            _check_typing(item, node)
            if key.value in own:
                raise _refuse(key.start_mark, f"{key.value!r} is given twice")
            self.lines[(*place, key.value)] = key.start_mark.line + 1
            self.lines.setdefault((*place, fold(key.value)), key.start_mark.line + 1)
            own[key.value] = self.value(item, (*place, key.value), depth)
        return merged | own


def _explain(error: ErrorDetails) -> tuple[Place, str]:
    place = error["loc"]
    keys = [part for part in place if isinstance(part, str) and part.isidentifier()]
    subject = repr(keys[-1]) if keys else "the file"
    if error["type"] == "at_key":
        return (*place, error["ctx"]["key"]), error["ctx"]["message"]
    if error["type"] == "missing":
        return place, f"{subject} is missing" + (" a value" if isinstance(place[-1], int) else "")
    if error["type"] == "value_error":
        return place, str(error["ctx"]["error"])
    if error["input"] is None:
        return place, f"{subject} has no value"
    if error["type"] in ("model_type", "dict_type"):
        return place, f"{subject} must hold keys and values, as in 'key: value'"
    if error["type"] in ("tuple_type", "list_type"):
        if place and isinstance(place[-1], int):
            return place, f"{subject} must be a list of lists, as in [[a, b]]"
        return place, f"{subject} must be a list, as in [a, b]"
    if error["type"] == "too_short":
        return place, f"{subject} needs at least {error['ctx']['min_length']} item(s)"
    if error["type"] == "too_long":
        return place, f"{subject} can hold at most {error['ctx']['max_length']:,} item(s)"
    got = f", not {error['input'][:80]!r}" if isinstance(error["input"], str) else ""
    return place, f"{subject}: {error['msg'][0].lower()}{error['msg'][1:]}{got}"


def find_typo(node: yaml.ScalarNode, parent: yaml.CollectionNode) -> str | None:
    """What is doubtful about a value that is valid YAML, and how to write it. Straight quotes
    settle any doubt."""
    if node.style:
        return None
    text, source, end = node.value, node.end_mark.buffer, node.end_mark.pointer
    assert source is not None
    shown = repr(text[:80])
    if _CURLY_QUOTED.fullmatch(text):
        return f'the curly quotes of {shown} would be part of the text; use straight ones (")'
    if _THOUSANDS.fullmatch(text):
        return f"{shown} could be {text[:-4]} or {text[:-4]}000; write digits alone"
    if text[:1].isalpha() and _NUMBERED.match(source, end):
        return (
            f"'#' starts a comment, which would leave only {shown}; "
            "put quotes round the whole text, or a space after the '#' of a comment"
        )
    if isinstance(parent, yaml.SequenceNode):
        start = node.start_mark.pointer
        if _BULLET_BELOW.search(source, start, end):
            return "the '- ' below is indented further, so it would join this item; line them up"
        # In [1, 0,5] the other comma has a space, and so this one may be a decimal comma.
        found = parent.flow_style and _TWO_NUMBERS.match(source, start)
        if found and (source.endswith(", ", 0, start) or source.startswith(", ", found.end())):
            return (
                f"{found[0][:80]!r} could be one number or two; write 1.5 or 1500 with no comma, "
                "or put a space after it"
            )
    elif parent.flow_style and _WORDS_AFTER_COMMA.match(source, end):
        return f"the comma after {shown} ends the value; put quotes round the whole text"
    elif parent.flow_style and text[-1:].isdigit() and _DECIMAL_COMMA.match(source, end):
        return f"the comma after {shown} ends the value; write 1.5 or 1500, with no comma"
    return None


def read_up_to(path: Path, limit: int) -> bytes:
    """A file past the limit gives one byte more, by which the caller can refuse it."""
    try:
        with path.open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error

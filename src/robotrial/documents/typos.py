"""Typing that is valid YAML, yet most likely does not say what its writer meant."""

import re

import yaml

_CURLY_QUOTED = re.compile(r"[“„”][^“”]*[”“\"]|‘.*’")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.000")
_NUMBERED = re.compile(r" #[0-9]")
_DECIMAL_COMMA = re.compile(r",[0-9]+(?![\w.]*:)")
_BULLET_BELOW = re.compile(r"[\r\n] *- ")


def find_typo(node: yaml.ScalarNode, parent: yaml.CollectionNode) -> str | None:
    """What is doubtful about a value, and how to write it. Straight quotes settle any doubt."""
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
        if _BULLET_BELOW.search(source, node.start_mark.pointer, end):
            return "the '- ' below is indented further, so it would join this item; line them up"
    elif parent.flow_style and text[-1:].isdigit() and _DECIMAL_COMMA.match(source, end):
        return f"the comma after {shown} ends the value; write 1.5 or 1500, with no comma"
    return None

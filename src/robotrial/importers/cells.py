"""The value of one cell, however it is spelt. What could mean two things is a ValueError."""

import re
import unicodedata
from decimal import Decimal

MAX_NAME = 200
TWO_SCALES = (
    "could be a percentage or a share of 1; write % after each value, or take it out of the header"
)

# With the words that spreadsheets in other languages save for TRUE and FALSE.
_YES = re.compile("true|t|yes|y|wahr|vrai|verdadero|verdadeiro|vero|waar|[✓✔✅☑√]")
_NO = re.compile("false|f|no|n|falsch|faux|falso|onwaar")
_SUCCEEDED = re.compile("success(ful)?|succeeded|pass(ed)?|ok|成功")
_FAILED = re.compile("fail(ure|ed)?|unsuccessful|ng|timeout|失败|失敗|[✗✘❌✕✖×]")
_UNKNOWN = {"", "n/a", "#n/a", "na", "<na>", "nan", "null", "none", "unscored"}
_DASHES = {"-", "–", "—"}
_DECIMAL = re.compile(r"\+?([0-9]{1,20}([.,][0-9]{0,30})?|[.,][0-9]{1,30})([eE][-+]?[0-9]{1,2})?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([., '’])[0-9]{3}(\1[0-9]{3}){0,5}")
_RATE = r"[0-9.,]{1,9} ?%"
_OUT_OF = re.compile(
    rf"(?:{_RATE} ?\()?([0-9]{{1,6}}) ?(?:/|of|out of) ?([0-9]{{1,6}})(?:\)| ?\({_RATE}\))?"
)
_SCALE = re.compile(
    r"[(\[] ?(?:([0-9]) ?(?:[-–]|to|\.\.) ?|/ ?|out of |max\.? ?)([1-9][0-9]{0,5}) ?[)\]]"
)
_DATE = re.compile(r"\d+([-/.])\d+\1\d+|\d\d?[-. ]+[^\W\d]{3}|[^\W\d]{3}[- ]\d\d?|\d+月\d+日")
_WHOLE_LABEL = re.compile(r"0*([0-9]+?)([.,]0+)?")
_INVISIBLE = str.maketrans("\xa0\u202f", "  ", "\ufeff\u200b\u200e\u200f\u2060\ufe0f")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_TYPESET = str.maketrans("‘’“”\u2010–—−", "''\"\"----")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])[ _-](?=[^\W_])")
_ESCAPED = re.compile(r"'(?=\s*[=+\-@])")
_TOTAL = re.compile(
    r"(.* )?(sub-?)?totals?|totals? .*|sum|(overall|mean|average|avg)( (succ|rate|sr|of |over ).*)?"
    r"|success(es| rate| count)|failures|trials|count|rate|all( tasks| policies| scenes)?"
)
_DITTO = re.compile(r"""["'“”„″〃^]+|-"-|ditto|(same )?as above|同上""", re.I)
_SPREADSHEET_ERROR = re.compile(r"#(REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!)")


class Uncalculated(str):
    """A formula that was saved without its result."""


class Summed(str):
    """A formula over other rows of its own column."""


class Reduced(str):
    """A number shown as a fraction. Typed as 6/10, it has lost its trials and shows as 3/5."""


class Merged(str):
    """The value of the merged cell above."""


def text(cell: str) -> str:
    """Without padding, or the apostrophe that keeps a spreadsheet from running it."""
    cell = cell.replace("\r\n", "\n").strip()
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).translate(_INVISIBLE).strip()
    return cell[1:] if _ESCAPED.match(cell) else cell


def folded(cell: str) -> str:
    """One spelling for text that differs only in case, width, typeset marks or a final stop."""
    return unicodedata.normalize("NFKC", cell).translate(_TYPESET).casefold().removesuffix(".")


def worded(cell: str) -> str:
    """Folded, with one space between words however they were joined."""
    return _BETWEEN_WORDS.sub(" ", " ".join(folded(cell).split()))


def name(cell: str) -> str:
    cell = " ".join(cell.split())
    if not cell:
        raise ValueError("is empty; fill it in on every row, and remove totals and footnotes")
    if _DITTO.fullmatch(cell):
        raise ValueError("is a ditto mark; write the name out")
    if _SPREADSHEET_ERROR.fullmatch(cell):
        raise ValueError("is a spreadsheet's error; mend the formula")
    if len(cell) > MAX_NAME or any(unicodedata.category(c) in ("Cc", "Cs") for c in cell):
        raise ValueError(f"must be a name of at most {MAX_NAME} printable characters")
    return cell


def label(cell: str) -> str:
    """A name in which 7, 07 and 7.0 are the same, since spreadsheets turn one into another."""
    cell = name(narrow(cell))
    return match[1] if (match := _WHOLE_LABEL.fullmatch(cell)) else cell


def plain(cell: str) -> str:
    """One spelling for any cell, name or number."""
    cell = folded(cell)
    return match[1] if len(cell) <= MAX_NAME and (match := _WHOLE_LABEL.fullmatch(cell)) else cell


def is_blank(cell: str) -> bool:
    return cell.casefold() in _UNKNOWN or cell in _DASHES


def is_total(cell: str) -> bool:
    return bool(_TOTAL.fullmatch(folded(cell[:MAX_NAME]).strip(" :*()%#")))


def number(cell: str) -> Decimal | None:
    cell = narrow(cell)
    return Decimal(cell.replace(",", ".")) if _DECIMAL.fullmatch(cell) else None


def real(cell: str) -> float | None:
    size = number(cell.removeprefix("-"))
    return None if size is None else float(-size if cell.startswith("-") else size)


def out_of(cell: str) -> tuple[int, int] | None:
    return (int(match[1]), int(match[2])) if (match := _OUT_OF.fullmatch(narrow(cell))) else None


def is_unknown(cell: str) -> bool:
    """Stricter than `is_blank`: some mark a failure with a dash, and some do not."""
    return folded(cell) in _UNKNOWN


def success(cell: str, inverted: bool = False) -> bool | None:
    """None unless it says so on its own. Under `Failed`, a yes is a failure, but so is the word."""
    word = folded(cell)
    if _YES.fullmatch(word) or number(word) == 1:
        return not inverted
    if _NO.fullmatch(word) or number(word) == 0:
        return inverted
    return True if _SUCCEEDED.fullmatch(word) else False if _FAILED.fullmatch(word) else None


def is_date(cell: str) -> bool:
    """As a spreadsheet makes one of 7/10."""
    return bool(_DATE.fullmatch(cell))


def has_scale(title: str) -> bool:
    """Whether a 1 under it is less than full marks."""
    return "%" in title or bool((scale := _scale(title)) and scale[2] != "1")


def _scale(title: str) -> re.Match[str] | None:
    return _SCALE.search(narrow(title[:MAX_NAME]).casefold())


def states(cell: str, successes: float, trials: int) -> bool:
    """Whether it gives this result as a fraction, a count, or a rate rounded as it is shown."""
    if fraction := out_of(cell):
        return fraction == (successes, trials)
    if (value := number(cell.removesuffix("%").strip())) is None:
        return False
    place = 10.0 ** int(value.as_tuple().exponent)
    rate = successes / trials if trials else 0
    readings = [(100 * rate, place / 2)]
    if "%" not in cell:
        readings += [(successes, 0), (rate, place / 2 if place < 1 else 0)]
    return any(abs(float(value) - exact) <= slack + 1e-9 for exact, slack in readings)


def share(cell: str, title: str = "") -> float | None:
    """The column's title may give the scale of a bare number, as `%` or `(0-5)` do."""
    if is_blank(cell):
        return None
    cell, in_percent, scale = narrow(cell), "%" in narrow(title), _scale(title)
    if scale and not in_percent and (points := number(cell)) is not None:
        if scale[1] not in (None, "0"):
            raise ValueError("is on a scale that does not start at 0; write it as 0.6, 60% or 3/5")
        if points > int(scale[2]):
            raise ValueError(f"is above the header's maximum of {scale[2]}")
        return float(points / int(scale[2]))
    if in_percent and 0 < (number(cell) or 0) < 1:
        raise ValueError(TWO_SCALES)
    if fraction := out_of(cell):
        value = Decimal(fraction[0]) / fraction[1] if fraction[1] else None
    else:
        value = number(cell.removesuffix("%").strip())
        if value is not None and (in_percent or cell.endswith("%")):
            value /= 100
    if value is None or value > 1:
        raise ValueError(
            "is not a share from 0 to 1; write it as 0.6, 60% or 3/5, "
            "or end the header with its scale, as in (0-5)"
        )
    return float(value)


def whole(cell: str) -> int | None:
    if is_blank(cell):
        return None
    cell = " ".join(narrow(cell).split())
    value = number(cell)
    readings = {int(value)} if value is not None and value == int(value) else set()
    if _GROUPED.fullmatch(cell):
        readings.add(int(re.sub(r"\D", "", cell)))
    if len(readings) > 1:
        raise ValueError(f"could be {min(readings)} or {max(readings)}; write digits alone")
    if not readings or max(readings) >= 2**63:
        raise ValueError("is not a whole number of 0 or more")
    return readings.pop()


def narrow(cell: str) -> str:
    """Not NFKC, which would read 10² as 102."""
    return cell.translate(_FULL_WIDTH)

"""A figure laid out in inches, with its method and counts printed at its foot."""

import io
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from matplotlib import patheffects, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from robotrial.reporting.palette import INK, MUTED, RULE

WIDTH_IN = 5.5
FONT_PT = 8.0
SMALL_PT = 6.5
DPI = 200
MOST_ROWS = 66
_STYLE = {
    "font.size": FONT_PT,
    "text.parse_math": False,
    "text.color": INK,
    "axes.titlesize": FONT_PT,
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.titley": 1.0,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
}


@dataclass(frozen=True)
class Picture:
    name: str
    description: str
    """For a reader who cannot see it."""
    size_in: tuple[float, float]
    png: bytes
    pdf: bytes


@contextmanager
def house_style() -> Iterator[None]:
    """Ours, whatever the user's matplotlibrc says."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        yield


class Sheet:
    """Positions are in inches from the top left corner."""

    def __init__(self, height_in: float, footnote: str, width_in: float = WIDTH_IN) -> None:
        lines = _wrapped(footnote, width_in - 0.12)
        self.width_in, self.height_in = width_in, height_in + 0.125 * len(lines) + 0.08
        self.figure = Figure((self.width_in, self.height_in))
        note = "\n".join(lines)
        self.text(0.05, height_in + 0.03, note, size=SMALL_PT, color=MUTED, va="top")

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        x, y = self.at(left, top + height)
        return self.figure.add_axes((x, y, width / self.width_in, height / self.height_in))

    def text(self, left: float, top: float, text: str, **options: object) -> None:
        self.figure.text(*self.at(left, top), text, {"va": "center"} | options)

    def at(self, left: float, top: float) -> tuple[float, float]:
        return left / self.width_in, 1 - top / self.height_in

    def picture(self, name: str, description: str) -> Picture:
        png, pdf = io.BytesIO(), io.BytesIO()
        self.figure.savefig(png, format="png", dpi=DPI, metadata={"Software": None})
        # Text goes in as outlines. Publishers' checks refuse the Type 3 fonts that matplotlib
        # embeds by default, and embedding TrueType takes longer than all the rest of a figure.
        for text in self.figure.findobj(lambda artist: hasattr(artist, "get_fontproperties")):
            text.set_path_effects([patheffects.Normal()])
        self.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        size_in = self.width_in, self.height_in
        return Picture(name, description, size_in, png.getvalue(), pdf.getvalue())


def _wrapped(text: str, room_in: float) -> list[str]:
    """In small type. Lines of digits and capitals are wider than those of ordinary words."""
    characters = int(room_in * 20)
    while width_in(lines := textwrap.wrap(text, characters), SMALL_PT) > room_in:
        characters = int(0.93 * characters)
    return lines


def width_in(texts: Iterable[str], size_pt: float = FONT_PT) -> float:
    font = FontProperties(size=size_pt)
    measure = text_to_path.get_text_width_height_descent
    return max((measure(text, font, False)[0] for text in texts if text), default=0.0) / 72

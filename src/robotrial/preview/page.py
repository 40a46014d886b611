"""Printable pages, which fit both A4 and US Letter."""

import io
from collections.abc import Iterable, Sequence

from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robotrial.preview.lettering import GREY, wrapped

WIDTH_IN, HEIGHT_IN, MARGIN_IN = 8.27, 11.0, 0.6
TEXT_WIDTH_IN = WIDTH_IN - 2 * MARGIN_IN
_LINE_SPACING = 1.3


class Page:
    """Filled from the top down. `top_in` is where the next thing goes."""

    def __init__(self) -> None:
        self.figure = Figure((WIDTH_IN, HEIGHT_IN))
        self.top_in = MARGIN_IN

    @property
    def room_in(self) -> float:
        return HEIGHT_IN - MARGIN_IN - self.top_in

    def paragraph(self, text: str, size_pt: float, lines: int, colour: str = "black") -> None:
        text = wrapped(text, TEXT_WIDTH_IN, size_pt, lines)
        self._write(MARGIN_IN, text, size=size_pt, color=colour, linespacing=_LINE_SPACING)
        self.top_in += (text.count("\n") + 1) * size_pt * _LINE_SPACING / 72 + 0.08

    def table(self, widths_in: Sequence[float], rows: Sequence[Sequence[str]]) -> list[float]:
        """The first row is the heading. Returns how far down the middle of each other row is."""
        row_in = 0.26 if len(rows) < 12 else 0.18
        middles_in = [self.top_in + (number + 0.5) * row_in for number in range(1, len(rows))]
        for number, row in enumerate(rows):
            left_in = MARGIN_IN
            for width_in, text in zip(widths_in, row, strict=True):
                text = wrapped(text, width_in - 0.1, 9, lines=1)
                self._write(left_in, text, 0.7 * row_in, va="baseline", color=_ink(number))
                left_in += width_in
            self.top_in += row_in
            ends = (MARGIN_IN / WIDTH_IN, left_in / WIDTH_IN)
            rule = Line2D(ends, [1 - self.top_in / HEIGHT_IN] * 2, color="0.75", linewidth=0.5)
            self.figure.add_artist(rule)
        self.top_in += 0.15
        return middles_in

    def axes(self) -> Axes:
        """Takes up the rest of the page, less room for tick labels."""
        left_in, bottom_in = MARGIN_IN + 0.5, MARGIN_IN + 0.45
        width_in, height_in = TEXT_WIDTH_IN - 0.5, self.room_in - 0.5
        return self.figure.add_axes(
            (left_in / WIDTH_IN, bottom_in / HEIGHT_IN, width_in / WIDTH_IN, height_in / HEIGHT_IN)
        )

    def _write(self, left_in: float, text: str, down_in: float = 0.0, **options: object) -> None:
        top = 1 - (self.top_in + down_in) / HEIGHT_IN
        self.figure.text(left_in / WIDTH_IN, top, text, {"va": "top"} | options)


def _ink(row: int) -> str:
    return "black" if row else GREY


def as_pdf(pages: Iterable[Page]) -> bytes:
    pdf = io.BytesIO()
    with PdfPages(pdf, metadata={"CreationDate": None}) as book:
        for page in pages:
            book.savefig(page.figure)
    return pdf.getvalue()

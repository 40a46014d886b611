"""Colours and markers for policies. No figure tells policies apart by colour alone."""

from collections.abc import Iterable
from colorsys import hls_to_rgb
from itertools import chain, count, cycle

# Okabe and Ito's colour-blind-safe set, with Tol's wine for a yellow that is too pale on paper.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#333333")
_MORE_OF_TOL = ("#44AA99", "#999933", "#332288", "#AA4499", "#117733", "#CC6677")
_GOLDEN_TURN = 0.381966
MARKERS = "osD^vPX<>"
INK = "#1c2430"
MUTED = "#5b6675"
RULE = "#dde2e8"


def colours(policies: Iterable[str]) -> dict[str, str]:
    """Each has its own."""
    hues = (hls_to_rgb(at * _GOLDEN_TURN % 1, 0.3 + 0.1 * (at % 3), 0.6) for at in count())
    further = ("#" + bytes(round(255 * part) for part in each).hex() for each in hues)
    return dict(zip(policies, chain(COLOURS, _MORE_OF_TOL, further), strict=False))


def markers(policies: Iterable[str]) -> dict[str, str]:
    return dict(zip(policies, cycle(MARKERS), strict=False))

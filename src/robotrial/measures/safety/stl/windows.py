"""The future operators on whole traces, in time and memory linear in the trace whatever the bounds.

Bounds are inclusive counts of steps ahead, and a window is cut short at the end of the trace.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def always(values: Floats, first: int, last: int) -> Floats:
    """out[t] = min(values[t + first : t + last + 1]), and +inf where that is empty."""
    return _advance(_sliding_minimum(values, last - first + 1), first, np.inf)


def eventually(values: Floats, first: int, last: int) -> Floats:
    return -always(-values, first, last)


def until(left: Floats, right: Floats, first: int, last: int) -> Floats:
    """out[t] = the largest min(right[u], *left[t:u]) for u from t + first to t + last.

    A witness beyond the window needs `left` all through the window, so it can do no better than
    the window's best `right`. Capping the unbounded operator by that gives the bounded one.
    """
    reached = np.minimum(_unbounded_until(left, right), eventually(right, 0, last - first))
    if first == 0:
        return reached
    return np.minimum(always(left, 0, first - 1), _advance(reached, first, -np.inf))


def _advance(values: Floats, steps: int, fill: float) -> Floats:
    steps = min(steps, len(values))
    return np.concatenate([values[steps:], np.full(steps, fill)])


def _sliding_minimum(values: Floats, width: int) -> Floats:
    """Cut into blocks of `width`, each window is one block's tail and the next one's head."""
    length = len(values)
    if width >= length:
        return np.minimum.accumulate(values[::-1])[::-1]
    blocks = np.full((length // width + 2, width), np.inf)
    blocks.ravel()[:length] = values
    heads = np.minimum.accumulate(blocks, axis=1).ravel()
    tails = np.minimum.accumulate(blocks[:, ::-1], axis=1)[:, ::-1].ravel()
    return np.minimum(tails[:length], heads[width - 1 : width - 1 + length])


def _unbounded_until(left: Floats, right: Floats) -> Floats:
    """Solves out[t] = max(right[t], min(left[t], out[t + 1])).

    Two such steps make one of the same form, so the even steps are a problem of half the length.
    """
    length = len(left)
    if length == 1:
        return right
    if length % 2:
        left, right = np.append(left, np.inf), np.append(right, -np.inf)
    even = _unbounded_until(
        np.minimum(left[::2], left[1::2]),
        np.maximum(right[::2], np.minimum(left[::2], right[1::2])),
    )
    out = np.empty(len(left))
    out[::2] = even
    out[1::2] = np.maximum(right[1::2], np.minimum(left[1::2], _advance(even, 1, -np.inf)))
    return out[:length]

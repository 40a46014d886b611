"""How bright a start image is, and when that counts as drift."""

import numpy as np

from robotrial_hosts.api import Image

DRIFT_SHARE = 0.10


def brightness(image: Image) -> float:
    """The median luma, 0 to 255. The median, so that moving the objects barely changes it."""
    return round(float(np.median(image[::4, ::4] @ (0.299, 0.587, 0.114))), 1)


def drift(reference: float, now: float) -> float | None:
    """The relative change in brightness, if it is large enough to warn of."""
    change = (now - reference) / max(reference, 1.0)
    return change if abs(change) > DRIFT_SHARE else None

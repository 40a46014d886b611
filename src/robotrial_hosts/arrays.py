"""The types of the arrays that hosts and policies exchange."""

from typing import TYPE_CHECKING, Union

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Floats = NDArray[np.float64]
    Image = NDArray[np.uint8]
else:
    # A host's numpy may be older than `numpy.typing`.
    Floats = Image = np.ndarray

Signal = Union[bool, float, str, Floats]

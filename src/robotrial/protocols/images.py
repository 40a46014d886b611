"""Images at the size that a model was trained on."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import PIL.Image

from robotrial.protocols import rlds_images
from robotrial_hosts.api import Image

if TYPE_CHECKING:
    from robotrial.protocols.preset import Preset


def prepare(image: Image, preset: Preset) -> Image:
    if preset.resize == "jpeg_lanczos" and preset.image_size:
        image = rlds_images.lanczos(rlds_images.jpeg_round_trip(image), preset.image_size)
    else:
        image = fit(image, preset.image_size)
    return rlds_images.centre_crop(image, preset.crop_area) if preset.crop_area < 1 else image


def fit(image: Image, size: tuple[int, int] | None) -> Image:
    """Resized to fit (height, width) and centred on black, with the rounding of openpi's client."""
    if size is None or image.shape[:2] == size:
        return image
    ratio = max(image.shape[0] / size[0], image.shape[1] / size[1])
    height, width = (max(1, int(side / ratio)) for side in image.shape[:2])
    top, left = (size[0] - height) // 2, (size[1] - width) // 2
    padded = np.zeros((*size, 3), np.uint8)
    resized = PIL.Image.fromarray(image).resize((width, height), PIL.Image.Resampling.BILINEAR)
    padded[top : top + height, left : left + width] = np.asarray(resized)
    return padded

"""Images at the size that a model was trained on.

OpenVLA's training data were stored as JPEG, resized with a Lanczos filter and cropped. Those steps
have the arithmetic of the TensorFlow calls that it makes, since Pillow's own versions round
differently, and change many of the pixels.
"""

import io
from functools import lru_cache
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from robotrial.protocols.preset import Preset
from robotrial_hosts.api import Image

_LOBES = 3


def prepare(image: Image, preset: Preset) -> Image:
    if preset.resize == "jpeg_lanczos" and preset.image_size:
        image = lanczos(jpeg_round_trip(image), preset.image_size)
    else:
        image = fit(image, preset.image_size)
    return centre_crop(image, preset.crop_area) if preset.crop_area < 1 else image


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


def jpeg_round_trip(image: Image) -> Image:
    """`tf.image.encode_jpeg`, then `tf.io.decode_image`."""
    file = io.BytesIO()
    PIL.Image.fromarray(image).save(file, "JPEG", quality=95, subsampling="4:2:0")
    with PIL.Image.open(file) as jpeg:
        # TensorFlow decodes with libjpeg's fast transform. Pillow's switch for that also turns
        # off the smoothing of colour, so the decoder's last two steps are done here.
        jpeg.draft("YCbCr", None)
        jpeg.decoderconfig = (1, 1)
        planes = np.asarray(jpeg).astype(np.int32)
    height, width = image.shape[:2]
    blue, red = (_doubled(planes[::2, ::2, i])[:height, :width] - 128 for i in (1, 2))
    # JFIF's coefficients, in libjpeg's 16-bit fixed point.
    offsets = np.stack([91881 * red, -22554 * blue - 46802 * red, 116130 * blue], axis=-1)
    return np.asarray((planes[..., :1] + ((offsets + 2**15) >> 16)).clip(0, 255), np.uint8)


def _doubled(plane: NDArray[np.int32]) -> NDArray[np.int32]:
    """Each new sample is 3/4 of its nearest and 1/4 of the next, down and then across."""
    padded = np.pad(plane, 1, mode="edge")
    doubled = np.empty((2 * plane.shape[0], 2 * plane.shape[1]), np.int32)
    for row, neighbours in enumerate((padded[:-2], padded[2:])):
        sums = 3 * padded[1:-1] + neighbours
        doubled[row::2, 0::2] = (3 * sums[:, 1:-1] + sums[:, :-2] + 8) >> 4
        doubled[row::2, 1::2] = (3 * sums[:, 1:-1] + sums[:, 2:] + 7) >> 4
    return doubled


def lanczos(image: Image, size: tuple[int, int]) -> Image:
    """`tf.image.resize` with `lanczos3` and antialiasing, rounded. The aspect is not kept."""
    values: NDArray[Any] = image.astype(np.float32)
    for side in size:
        sources, weights = _taps(len(values), side)
        total = np.zeros((side, *values.shape[1:]), np.float32)
        # Term by term, since the order of a float32 sum decides which way some pixels round.
        for source, weight in zip(sources, weights, strict=True):
            total += values[source] * weight[:, None, None]
        values = np.ascontiguousarray(total.swapaxes(0, 1))
    return values.round().clip(0, 255).astype(np.uint8)


@lru_cache(maxsize=8)
def _taps(old: int, new: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The old pixels that make up each new one, and their weights. Both are (taps, new)."""
    stride = np.float32(1) / (np.float32(new) / np.float32(old))
    spread = max(stride, np.float32(1))
    centres = (np.arange(new, dtype=np.float32) + 0.5) * stride
    first = np.ceil(centres - _LOBES * spread - 0.5).clip(0, old - 1).astype(int)
    sources = first + np.arange(2 * int(np.ceil(_LOBES * spread)) + 1)[:, None]
    x = np.abs((sources.astype(np.float32) + 0.5 - centres) * (1 / spread))
    pi = np.float32(np.pi)
    sine, wide_sine = (np.sin(a, dtype=np.float64).astype(np.float32) for a in (pi * x, pi * x / 3))
    weights = np.divide(
        _LOBES * sine * wide_sine, pi * pi * x * x, out=np.ones_like(x), where=x > 1e-3
    )
    weights[(x > _LOBES) | (sources >= old)] = 0
    return sources.clip(max=old - 1), weights * (1 / weights.cumsum(axis=0)[-1])


def centre_crop(image: Image, area: float) -> Image:
    """`tf.image.crop_and_resize`: the middle, with this share of the area, at the same size."""
    share = np.sqrt(np.float32(area))
    start = (1 - share) / 2
    values: NDArray[Any] = image.astype(np.float32) * np.float32(1 / 255)
    for _ in range(2):
        values = np.ascontiguousarray(values.swapaxes(0, 1))
        last = len(values) - 1
        stride = (start + share - start) * last / max(last, 1)
        at = start * last + np.arange(last + 1, dtype=np.float32) * stride
        low, high = values[np.floor(at).astype(int)], values[np.ceil(at).astype(int)]
        values = low + (high - low) * (at - np.floor(at))[:, None, None]
    return np.asarray(values.clip(0, 1) * np.float32(255.5), np.uint8)

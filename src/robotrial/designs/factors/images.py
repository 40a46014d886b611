"""The factors that change what a policy is shown, and nothing else."""

from collections.abc import Mapping
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np
from PIL import Image as Picture
from PIL import ImageFilter

from robotrial.study.plan import PlanSettings, Trial, derive_seed
from robotrial_hosts.api import Factor, Floats, Image

NOISE, BLUR, BLANK = "image_noise", "image_blur_px", "blank_camera"
SEES = "sees."
"""With a camera's name, the column of a changed trial's trace that says if its policy uses it."""


def image_factors(cameras: tuple[str, ...]) -> dict[str, Factor]:
    if not cameras:
        return {}
    return {
        NOISE: Factor("the deviation of noise in each pixel, as a share of white", 0, 0, 1),
        BLUR: Factor("the deviation of a Gaussian blur", 0, 0, 50, "px"),
        BLANK: Factor("a camera that shows only black", "none", choices=("none", *cameras)),
    }


def shown(image: Image, camera: str, levels: Mapping[str, Any], seed: int) -> Image:
    """A lens blurs, and then a sensor adds its noise. `image` is left as it is."""
    if levels.get(BLANK) == camera:
        return np.zeros_like(image)
    if blur_px := levels.get(BLUR):
        image = np.asarray(Picture.fromarray(image).filter(ImageFilter.GaussianBlur(blur_px)))
    if deviation := levels.get(NOISE):
        # numpy keeps a generator's raw bytes the same in every release, and not its normal draws.
        raw = np.random.PCG64(seed).random_raw(image.size // 8 + 1).astype("<u8").view(np.uint8)
        noise = np.rint(255 * deviation * _quantiles()).astype(np.int16)[raw[: image.size]]
        image = (image + noise.reshape(image.shape)).clip(0, 255).astype(np.uint8)
    return image


def shown_in(plan: PlanSettings, trial: Trial, step: int, camera: str, image: Image) -> Image:
    """Every policy gets the same noise at the same step of a scene."""
    seed = derive_seed(NOISE, plan.seed, trial.task, trial.scene, trial.seed, step, camera)
    return shown(image, camera, trial.levels or {}, seed)


@cache
def _quantiles() -> Floats:
    return np.array([NormalDist().inv_cdf((byte + 0.5) / 256) for byte in range(256)])

"""Grey erosion and dilation."""

import numpy as np

from lesionfast.blocks.types import Grey
from lesionfast_kernels import morphology


def erode_square(image: Grey, radius: int) -> Grey:
    morphology.square_extreme(image, radius, 0, output := np.empty_like(image))
    return output


def dilate_square(image: Grey, radius: int) -> Grey:
    morphology.square_extreme(image, radius, 255, output := np.empty_like(image))
    return output

"""Colour conversion of planes."""

import numpy as np

from lesionfast.core.types import Field, Grey, Planes
from lesionfast_kernels import colour

# The sRGB standard's transfer curve and primaries, and the D65 white.
_ENCODED = np.arange(256) / 255
_LINEAR = np.where(_ENCODED > 0.04045, ((_ENCODED + 0.055) / 1.055) ** 2.4, _ENCODED / 12.92)
_PRIMARIES = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_WHITE = np.array([0.95047, 1, 1.08883])
_TO_XYZ = _PRIMARIES / _WHITE[:, None]


def lab(planes: Planes) -> Field:
    """CIE L*a*b* under D65, of sRGB levels along the first axis."""
    output = np.empty(planes.shape, np.float32)
    tables = _LINEAR.astype(np.float32), _TO_XYZ.astype(np.float32)
    colour.lab(np.ascontiguousarray(planes).reshape(3, -1), *tables, output.reshape(3, -1))
    return output


def look_up(table: Grey, planes: Planes) -> Planes:
    """Replace each level with its entry in a table of 256."""
    output = np.empty(planes.shape, np.uint8)
    colour.look_up(table, planes.ravel(), output.ravel())
    return output

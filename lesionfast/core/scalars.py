"""An array library for single floats, to pass as `xp`. NumPy takes ten times as long over them."""

from math import log as log
from math import tanh as tanh

maximum = max
minimum = min


def clip(value: float, least: float, most: float) -> float:
    return least if value < least else most if value > most else value

"""Functions of single-precision floats that vectorise, and round alike on every processor."""

import numpy as np

from lesionfast_kernels.compiler import strict

_ONE = np.float32(1)
_LOG_2 = np.float32(np.log(2))
_MANTISSA_BITS = 23
_EXPONENT_OF_ONE = 127
_BITS_OF_ROOT_OF_HALF = 0x3F3504F3
#: A sigmoid is 0 or 1 beyond this, to within 1e-13.
_STEEPEST = np.float32(30)
#: The coefficients of the series, highest power first: of exp(x), and of log((1 + x) / (1 - x)) / x
#: in powers of x squared.
_EXP_SERIES = tuple(np.float32(1 / divisor) for divisor in (720, 120, 24, 6, 2, 1, 1))
_LOG_SERIES = tuple(np.float32(2 / divisor) for divisor in (7, 5, 3, 1))


@strict
def sigmoid(logit: np.float32) -> np.float32:
    """Within 2e-7 of the logistic function."""
    exponent = -min(max(logit, -_STEEPEST), _STEEPEST)
    doublings = np.rint(exponent * (_ONE / _LOG_2))
    power = np.int32((np.int32(doublings) + _EXPONENT_OF_ONE) << _MANTISSA_BITS).view(np.float32)
    rest = exponent - doublings * _LOG_2
    return _ONE / (_ONE + power * _polynomial(_EXP_SERIES, rest))


@strict
def log(value: np.float32) -> np.float32:
    """The natural logarithm of a positive number that is neither tiny nor infinite."""
    bits = np.float32(value).view(np.int32)
    doublings = np.int32(bits - _BITS_OF_ROOT_OF_HALF) >> _MANTISSA_BITS
    near_one = np.int32(bits - (doublings << _MANTISSA_BITS)).view(np.float32)
    ratio = (near_one - _ONE) / (near_one + _ONE)
    return np.float32(np.int32(doublings)) * _LOG_2 + ratio * _polynomial(
        _LOG_SERIES, ratio * ratio
    )


@strict
def _polynomial(coefficients: tuple[np.float32, ...], point: np.float32) -> np.float32:
    total = np.float32(0)
    for coefficient in coefficients:
        total = total * point + coefficient
    return total

"""The errors that lesionfast raises on purpose."""


class LesionfastError(Exception):
    """Something is wrong with what was asked for, and the message says what."""


class ImageError(LesionfastError, ValueError):
    """An image or a mask cannot be read or used."""


class ParameterError(LesionfastError, ValueError):
    """A method, parameter or argument is unknown or out of range."""


class TooFewPixelsError(ParameterError):
    """A start or a training region is too small to learn from."""


class FolderError(LesionfastError):
    """A folder of inputs or outputs cannot be used as asked."""


class WeightsError(LesionfastError, ValueError):
    """A file of weights is missing, damaged, too new or of the wrong shape."""


class MissingExtraError(LesionfastError, ImportError):
    """An optional dependency is not installed."""

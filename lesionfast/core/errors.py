"""The errors that lesionfast raises on purpose."""


class LesionfastError(Exception):
    """Something is wrong with what was asked for, and the message says what.

    Examples
    --------
    >>> import lesionfast
    >>> try:
    ...     lesionfast.segment(b"not an image")
    ... except lesionfast.LesionfastError as error:
    ...     print(type(error).__name__)
    ImageError
    """


class ImageError(LesionfastError, ValueError):
    """An image or a mask cannot be read or used.

    Examples
    --------
    >>> import lesionfast
    >>> lesionfast.segment([[2.5, 0.5]])
    Traceback (most recent call last):
    lesionfast.core.errors.ImageError: floats must lie in [0, 1], ...
    """


class ParameterError(LesionfastError, ValueError):
    """A method, parameter or argument is unknown or out of range.

    Examples
    --------
    >>> import lesionfast
    >>> lesionfast.Threshold(min_area=2)
    Traceback (most recent call last):
    lesionfast.core.errors.ParameterError: min_area must be a number from 0 to 1, not 2
    """


class TooFewPixelsError(ParameterError):
    """A start or a training region is too small to learn from."""


class FolderError(LesionfastError):
    """A folder of inputs or outputs cannot be used as asked.

    Examples
    --------
    >>> import lesionfast
    >>> lesionfast.segment_files("no-such-folder", "out")
    Traceback (most recent call last):
    lesionfast.core.errors.FolderError: ...
    """


class StorageError(LesionfastError, OSError):
    """A disk or a remote storage failed, which says nothing about whether a file exists."""


class WeightsError(LesionfastError, ValueError):
    """A file of weights is missing, damaged, too new or of the wrong shape.

    Examples
    --------
    >>> import lesionfast
    >>> lesionfast.segment([[0.5]], lesionfast.Auto(weights="missing.npz"))
    Traceback (most recent call last):
    lesionfast.core.errors.WeightsError: ...
    """


class MissingExtraError(LesionfastError, ImportError):
    """An optional dependency is not installed."""

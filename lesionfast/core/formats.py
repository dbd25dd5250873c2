"""The version of a stored format, checked in one way for every file that we write."""

from collections.abc import Mapping

from lesionfast.core.errors import LesionfastError


def check_format(stored: object, newest: int, name: object, error: type[LesionfastError]) -> int:
    """Return the version of a stored file, if this release can read it.

    Parameters
    ----------
    stored
        The file's parsed content: a mapping whose ``"format"`` counts from 1.
    newest
        The version that this release writes.
    name
        What the message calls the file, such as its path.
    error
        The class of the error to raise.

    Returns
    -------
    int
        The version, from 1 to `newest`, for the caller to migrate from.

    Raises
    ------
    LesionfastError
        Of the class `error`, if the version is missing, is no version, or is above `newest`.

    Examples
    --------
    >>> from lesionfast import WeightsError
    >>> check_format({"format": 1}, 2, "w.npz", WeightsError)
    1
    >>> check_format({"format": 3}, 2, "w.npz", WeightsError)
    Traceback (most recent call last):
    lesionfast.core.errors.WeightsError: w.npz was written by a newer lesionfast; please upgrade
    """
    version = stored.get("format") if isinstance(stored, Mapping) else None
    if type(version) is not int or version < 1:
        raise error(f"{name} is damaged: it has no format version")
    if version > newest:
        raise error(f"{name} was written by a newer lesionfast; please upgrade")
    return version

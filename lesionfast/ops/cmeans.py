"""Fuzzy c-means over weighted points."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lesionfast.core.checks import check_range
from lesionfast.core.errors import ParameterError
from lesionfast.core.types import Doubles
from lesionfast_kernels import cmeans

MAX_VALUES = 300_000_000
_LARGEST = 1e100  # Squared distances must stay finite.
#: Centres closer than this share of the points' extent coincide.
_COINCIDENT = 1e-4


class Clustering(NamedTuple):
    """What `fuzzy_cmeans` finds.

    Attributes
    ----------
    centres
        (clusters, features), in rising order of the first feature.
    memberships
        (points, clusters). Each row sums to one.
    num_iter
        How many iterations it took.
    collapsed
        Whether two centres coincide, as when there are fewer distinct points than clusters.

    Examples
    --------
    >>> import lesionfast
    >>> lesionfast.fuzzy_cmeans([1, 2, 10, 11]).memberships.argmax(axis=1).tolist()
    [0, 0, 1, 1]
    """

    centres: Doubles
    memberships: Doubles
    num_iter: int
    collapsed: bool


def fuzzy_cmeans(
    points: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
    clusters: int = 2,
    fuzziness: float = 2.0,
    max_num_iter: int = 50,
    tolerance: float = 1e-5,
) -> Clustering:
    """Cluster points, each counting as often as its weight.

    The start is deterministic: the group with the most variance is split at the mean of its first
    feature that varies, until there are enough groups.

    Parameters
    ----------
    points
        (n, features) or (n,) finite numbers. Leave them out to cluster a histogram, given as
        `weights`, whose points are then 0, 1, 2 and so on.
    weights
        (n,) numbers, not negative and not all zero. All are 1 by default.
    clusters
        How many clusters to make, from 1 to 256.
    fuzziness
        The exponent m. Near 1, the clusters are as hard as those of k-means.
    max_num_iter
        The most iterations.
    tolerance
        It stops once no membership changes by this much.

    Returns
    -------
    Clustering
        The centres, and each point's memberships.

    Raises
    ------
    ParameterError
        If an argument is out of range, or not finite.

    Examples
    --------
    >>> import lesionfast
    >>> lesionfast.fuzzy_cmeans([1, 2, 10, 11]).centres.round(1).tolist()
    [[1.5], [10.5]]
    """
    check_range("clusters", clusters, 1, 256, whole=True)
    check_range("fuzziness", fuzziness, 1.01, 100)
    check_range("max_num_iter", max_num_iter, 1, 100_000, whole=True)
    check_range("tolerance", tolerance, 0, 1)
    features, masses = _checked(points, weights, clusters)
    moved = _starting_centres(features, masses, clusters)
    memberships = np.zeros((clusters, masses.size))
    num_iter = 0
    change = np.inf
    while num_iter < max_num_iter and change >= tolerance:
        centres = moved
        moved = np.empty_like(centres)
        num_iter += 1
        change = cmeans.update(features, masses, float(fuzziness), centres, memberships, moved)
    order = np.argsort(centres[:, 0], kind="stable")
    gaps = np.linalg.norm(centres[:, None] - centres, axis=-1)[np.triu_indices(clusters, 1)]
    extent = np.ptp(features.compress(masses > 0, axis=1), axis=1).max()
    collapsed = bool(gaps.size and (not extent or gaps.min() <= _COINCIDENT * extent))
    return Clustering(centres[order], memberships[order].T, num_iter, collapsed)


def _checked(
    points: ArrayLike | None, weights: ArrayLike | None, clusters: int
) -> tuple[Doubles, Doubles]:
    if points is None:
        if weights is None:
            raise ParameterError("give points, or a histogram as weights")
        points = np.arange(np.size(weights))
    if max(np.size(points), clusters * len(np.atleast_1d(points))) > MAX_VALUES:
        raise ParameterError(
            f"the points' features, and their memberships, may number {MAX_VALUES:,}"
        )
    values = np.asarray(points, np.float64)
    if values.ndim not in (1, 2) or not values.size or not (np.abs(values) < _LARGEST).all():
        raise ParameterError("points must be (n, features) or (n,) finite numbers, at least one")
    masses = np.ones(len(values)) if weights is None else np.asarray(weights, np.float64)
    if masses.shape != (len(values),):
        raise ParameterError(f"weights has shape {masses.shape}, not ({len(values)},)")
    if not (np.isfinite(masses).all() and masses.min() >= 0 and masses.max() > 0):
        raise ParameterError("weights must be finite, not negative, and not all zero")
    return np.ascontiguousarray(values.reshape(masses.size, -1).T), masses / masses.max()


def _starting_centres(features: Doubles, masses: Doubles, clusters: int) -> Doubles:
    def summary(members: NDArray[np.intp]) -> tuple[float, Doubles, NDArray[np.intp]]:
        values = features.take(members, axis=1)
        weights = masses[members]
        mean = values @ weights / weights.sum()
        scatter = ((values - mean[:, None]) ** 2 @ weights).sum()
        return float(scatter), mean, members

    groups = [summary(np.flatnonzero(masses))]
    while len(groups) < clusters:
        widest = max(range(len(groups)), key=lambda group: groups[group][0])
        _, mean, members = groups[widest]
        sides = features.take(members, axis=1) <= mean[:, None]
        lower = next((side for side in sides if side.any() and not side.all()), None)
        halves = (members, members) if lower is None else (members[lower], members[~lower])
        groups[widest : widest + 1] = map(summary, halves)
    return np.array([mean for _, mean, _ in groups])

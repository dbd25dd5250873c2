"""Rout's core."""

import numpy as np

from lesionfast.core.photo import Photo
from lesionfast.core.types import Labels, Mask, Planes
from lesionfast.methods.shared.prepared import PreparedImage
from lesionfast.methods.superpixel.method import Superpixel, clean_up, fall_back
from lesionfast.methods.superpixel.regions import median_colours
from lesionfast.ops import hair
from lesionfast.ops.cmeans import Clustering, fuzzy_cmeans
from lesionfast.ops.colour import lab
from lesionfast.ops.filters import blur_planes
from lesionfast.ops.morphology import disk, erode
from lesionfast.ops.reconstruction import multiscale_reconstruction, reconstruction
from lesionfast.ops.texture import equalize_planes
from lesionfast.ops.variance import variance_relief
from lesionfast.ops.watershed import watershed
from lesionfast.reference import hair as slow_hair
from lesionfast.reference import superpixel as slow
from lesionfast.verification.bench import DOUBLE, SINGLE, Bench

_LAB = 5 * SINGLE  # a* is 500 times the difference of two values near one.


def check_photo(bench: Bench, method: Superpixel, photo: Photo) -> Mask:
    return _check_core(bench, method, photo.planes(), photo.valid, None)


def check_prepared(bench: Bench, method: Superpixel, prepared: PreparedImage) -> Mask:
    return _check_core(bench, method, prepared.planes, prepared.valid, prepared)


def _check_core(
    bench: Bench,
    method: Superpixel,
    planes: Planes,
    valid: Mask | None,
    prepared: PreparedImage | None,
) -> Mask:
    enhanced = planes = _check_hair(bench, method, planes) if method.remove_hair else planes
    if method.equalize:
        enhanced = bench.twins("DOTHE", equalize_planes, slow.equalize, planes, valid)
    labels = _check_superpixels(bench, method, enhanced)
    counted = labels if valid is None else labels * valid
    bench.twins(
        "colours", median_colours, slow.median_colours, counted, enhanced, int(labels.max())
    )
    colours, sizes = method.describe(labels, enhanced, valid, prepared)

    def cluster() -> Clustering:
        return fuzzy_cmeans(
            colours, weights=sizes, clusters=method.clusters, fuzziness=method.fuzziness
        )

    if not sizes.any() or cluster().collapsed:
        mask, _ = fall_back(planes, valid, prepared)
    else:
        _, memberships = bench.compare(
            "c-means",
            lambda: cluster()[:2],
            lambda: slow.fuzzy_cmeans(colours, sizes, method.clusters, method.fuzziness),
            DOUBLE,
        )
        options = method.lesion_clusters, method.membership_smoothing
        mask = method.min_membership < bench.compare(
            "labelling",
            lambda: method.lesion_shares(memberships, labels),
            lambda: slow.lesion_shares(memberships, labels, *options),
            SINGLE,
        )
    weights = np.outer(*prepared.weights) if prepared else np.ones(mask.shape)
    return bench.compare(
        "clean-up",
        lambda: clean_up(mask, valid, prepared).to_mask(),
        lambda: slow.clean_up(mask if valid is None else mask & valid, weights),
    )


def _check_hair(bench: Bench, method: Superpixel, planes: Planes) -> Planes:
    scale = hair.hair_scale(planes.shape[1:])
    dark = bench.twins(
        "hair: closings",
        hair.find_dark_lines,
        slow_hair.find_dark_lines,
        planes,
        hair.THRESHOLD,
        scale,
    )
    strands = bench.twins(
        "hair: long and thin", hair.keep_strands, slow_hair.keep_strands, dark, scale
    )
    filled = bench.twins(
        "hair: replacement",
        hair.fill_across,
        slow_hair.fill_across,
        planes,
        strands,
        scale,
        method.hair_fill,
    )
    return bench.twins(
        "hair: median", hair.smooth_over, slow_hair.smooth_over, filled, strands, scale
    )


def _check_superpixels(bench: Bench, method: Superpixel, planes: Planes) -> Labels:
    gaussian = method.blur_sigma, method.blur_size // 2
    smooth = bench.twins("Gaussian", blur_planes, slow.blur, planes, *gaussian, tolerance=1)
    colours = bench.twins("L*a*b*", lab, slow.lab, smooth, tolerance=_LAB).astype(np.float32)
    relief = bench.twins(
        "local variance",
        variance_relief,
        slow.variance_relief,
        colours,
        method.window,
        tolerance=SINGLE,
    ).astype(np.float32)
    radius = method.min_radius
    eroded = bench.compare(
        "erosion", lambda: erode(relief, disk(radius)), lambda: slow.erode(relief, radius)
    )
    bench.twins("reconstruction", reconstruction, slow.reconstruction, eroded, relief)
    scales = relief, radius, method.max_num_iter, method.tolerance
    basins = bench.twins(
        "multiscale loop", multiscale_reconstruction, slow.multiscale_reconstruction, *scales
    )
    return bench.twins("watershed", watershed, slow.watershed, basins)

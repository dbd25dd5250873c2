"""The twins of Rout's stages."""

from lesionfast.core.types import Doubles
from lesionfast.methods.superpixel.method import Superpixel
from lesionfast.methods.superpixel.regions import median_colours
from lesionfast.ops import dull_razor
from lesionfast.ops.cmeans import fuzzy_cmeans
from lesionfast.ops.colour import lab
from lesionfast.ops.filters import blur_planes
from lesionfast.ops.reconstruction import multiscale_reconstruction
from lesionfast.ops.texture import equalize_planes
from lesionfast.ops.variance import variance_relief
from lesionfast.ops.watershed import watershed
from lesionfast.reference import dull_razor as slow_razor
from lesionfast.reference import superpixel as slow
from lesionfast.verification.comparing import DOUBLE, SINGLE
from lesionfast.verification.twins import Twin, Twins, beyond_rounding

_LAB = 5e-4  # a* is 500 times the difference of two single-precision cube roots.


def _cluster(
    points: Doubles, weights: Doubles, clusters: int, fuzziness: float
) -> slow.Clusters | None:
    if not weights.any():
        return None
    clustering = fuzzy_cmeans(points, weights=weights, clusters=clusters, fuzziness=fuzziness)
    return None if clustering.collapsed else (clustering.centres, clustering.memberships)


def twins(method: Superpixel) -> Twins:
    return {
        slow_razor.find_dark_lines: Twin("hair: closings", dull_razor.find_dark_lines),
        slow_razor.keep_strands: Twin("hair: long and thin", dull_razor.keep_strands),
        slow_razor.fill_across: Twin("hair: replacement", dull_razor.fill_across),
        slow_razor.smooth_over: Twin("hair: median", dull_razor.smooth_over),
        slow.equalize: Twin("DOTHE", equalize_planes),
        slow.blur: Twin("Gaussian", blur_planes, SINGLE, beyond_rounding),
        slow.lab: Twin("L*a*b*", lab, _LAB),
        slow.variance_relief: Twin("local variance", variance_relief, SINGLE),
        slow.multiscale_reconstruction: Twin("reconstruction", multiscale_reconstruction),
        slow.watershed: Twin("watershed", watershed),
        slow.median_colours: Twin("colours", median_colours),
        slow.cluster: Twin("c-means", _cluster, DOUBLE),
        slow.with_own_shares: Twin(
            "pixels' own shares",
            lambda shares, grey, centres, *_: method.with_own_shares(shares, grey, centres),
            SINGLE,
        ),
        slow.lesion_shares: Twin(
            "labelling",
            lambda memberships, labels, *_: method.lesion_shares(memberships, labels),
            SINGLE,
        ),
    }

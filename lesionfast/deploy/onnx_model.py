"""`auto`'s pass over the whole image as one ONNX model, from pixels to probability and confidence.

It computes in floats, which every runtime has, and needs no control flow.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import lesionfast
from lesionfast.core.atomic import write_atomic
from lesionfast.deploy.graph import Graph, Value
from lesionfast.network import confidence, unet
from lesionfast.network.prediction import FLIPS
from lesionfast.network.quantisation import fold
from lesionfast.network.weights import Weights, load_weights

_ROWS, _COLUMNS = unet.INPUT_SHAPE
_COLOURS = 3
_IMAGE_AXES = (-2, -1)
_FAR = 1 << 30  # Beyond the end of any axis.


def write_model(path: Path, weights: str | Path | None = None) -> None:
    """Write the model of some weights, or of the shipped ones."""
    loaded = load_weights(weights)
    graph = Graph()
    image = graph.input("image", np.uint8, ["height", "width", _COLOURS])
    sides = graph.asarray(graph.add("Shape", image), np.float32)
    height = sides.take(0)
    width = sides.take(1)
    is_portrait = height > width
    rows = graph.add("Where", is_portrait, _COLUMNS, _ROWS)
    columns = graph.add("Where", is_portrait, _ROWS, _COLUMNS)

    shorter = _shrunk(image, height, rows)
    narrower = _shrunk(shorter.transpose(1, 0, 2), width, columns)
    levels = graph.add("Floor", narrower / (height * width) + 0.5)
    upright = levels.transpose(2, 1, 0).reshape(_COLOURS, _ROWS, _COLUMNS)
    turned = levels.transpose(2, 0, 1).reshape(_COLOURS, _ROWS, _COLUMNS)
    probability, certainty = _predicted(graph.add("Where", is_portrait, turned, upright), loaded)

    turned_back = probability.transpose(1, 0).reshape(-1)
    pixels = graph.add("Where", is_portrait, turned_back, probability.reshape(-1))
    shape = graph.add("Concat", rows.reshape(1), columns.reshape(1), axis=0)
    probability = graph.add("Reshape", pixels, graph.asarray(shape, np.int64))
    graph.output("probability", probability, ["rows", "columns"])
    graph.output("confidence", certainty, [])
    model = graph.model(
        "auto",
        producer_name="lesionfast",
        producer_version=lesionfast.__version__,
        doc_string=f"A skin lesion's map, for research and not diagnosis. Weights {loaded.digest}.",
    )
    write_atomic(path, model.SerializeToString())


def _shrunk(image: Value, old: Value, new: Value) -> Value:
    """From `old` to `new` rows of pixels: the sums of the old, each times its overlap with the new.

    A new row is `old` units high and an old one `new`, so that every edge is a whole number.
    """
    graph = image.graph
    begins = graph.add("Range", 0, new, 1).reshape(-1, 1, 1) * old
    steps = graph.add("Range", 0, graph.add("Ceil", old / new) + 1, 1)
    sources = graph.add("Floor", begins / new) + steps
    overlaps = graph.minimum((sources + 1) * new, begins + old) - graph.maximum(
        sources * new, begins
    )
    indices = graph.asarray(graph.minimum(sources, old - 1), np.int64).reshape(0, -1)
    lines = graph.asarray(image.reshape(0, -1).take(indices), np.float32)
    return graph.add("MatMul", graph.maximum(overlaps, 0), lines).reshape(0, -1, _COLOURS)


def _predicted(levels: Value, weights: Weights) -> tuple[Value, Value]:
    """The probability and the confidence, from a thumbnail's planes in landscape."""
    graph = levels.graph
    inputs = unet.density(levels, _skin(levels), graph)
    flips = FLIPS[: weights.flips]
    views = [_flipped(inputs, steps).reshape(1, _COLOURS, _ROWS, _COLUMNS) for steps in flips]
    heads = _network(graph.add("Concat", *views, axis=0), weights)
    cells = graph.add("Slice", heads, [0], [unet.PIXELS_PER_CELL], [1])
    logits = _flipped_back(graph.add("DepthToSpace", cells, blocksize=2).take(0, axis=1), flips)
    expected = _flipped_back(_doubled(heads).take(unet.JACCARD_CHANNEL, axis=1), flips)
    skin = heads.take(unet.SKIN_CHANNEL, axis=1).mean((0, *_IMAGE_AXES))

    is_not_blank = graph.asarray(abs(inputs).sum((0, *_IMAGE_AXES)) > 0, np.float32)
    probability = _mean([confidence.sigmoid(each, graph) for each in logits]) * is_not_blank
    mask = graph.asarray(probability > 0.5, np.float32)
    colours = [inputs.take(colour) for colour in range(_COLOURS)]
    sums = confidence.mask_sums(colours, logits, probability, _mean(expected), mask, graph)
    features = confidence.confidence_features(sums, graph)
    jaccard = confidence.expected_jaccard(features, weights.own_calibration.tolist(), graph)
    is_found = graph.minimum(sums.area, 1)
    return probability, jaccard * confidence.sigmoid(skin, graph) * is_found


def _skin(levels: Value) -> Value:
    pixels = math.prod(unet.INPUT_SHAPE)
    count = pixels - unet.skin_rank(pixels)
    lightest = levels.graph.add("TopK", levels.reshape(_COLOURS, -1), [count], sorted=0)
    return levels.graph.add("ReduceMin", lightest, [1]).reshape(_COLOURS, 1, 1)


def _network(maps: Value, weights: Weights) -> Value:
    """The head of each view, without a prompt."""
    graph = maps.graph
    ceilings = unet.ceilings(weights.layers, weights.arrays)
    outputs: dict[str, Value] = {}
    for layer in weights.layers:
        filters, biases = fold(layer, weights.arrays)
        if not outputs:
            filters = filters[:, :_COLOURS]
        geometry = {"strides": [layer.stride] * 2, "pads": [layer.size // 2] * 4}
        maps = graph.add("Conv", maps, filters, biases, kernel_shape=[layer.size] * 2, **geometry)
        if layer.skip:
            maps = _doubled(maps) + outputs[layer.skip]
        if layer.name in ceilings:
            maps = graph.minimum(graph.add("Relu", maps), ceilings[layer.name][:, None, None])
        outputs[layer.name] = maps
    return maps


def _doubled(maps: Value) -> Value:
    nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return maps.graph.add("Resize", maps, None, np.array([1, 1, 2, 2.0]), **nearest)


def _flipped(maps: Value, steps: tuple[int, int]) -> Value:
    if steps == FLIPS[0]:
        return maps
    starts = [min(step, 0) for step in steps]
    stops = [step * _FAR for step in steps]
    return maps.graph.add("Slice", maps, starts, stops, list(_IMAGE_AXES), list(steps))


def _flipped_back(maps: Value, flips: Sequence[tuple[int, int]]) -> list[Value]:
    return [_flipped(maps.take(view), steps) for view, steps in enumerate(flips)]


def _mean(maps: list[Value]) -> Value:
    return maps[0].graph.add("Mean", *maps)

"""The editor's tools without a browser."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from scipy import ndimage

from lesionfast import Snake, Spline
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.review import algebra, curves, pieces
from tests.helpers import random_mask, random_shape


def test_unions_differences_and_offsets_equal_those_of_pixels(random):
    shape = random_shape(random)
    one, other = random_mask(random, shape), random_mask(random, shape)
    first, second = Outline.from_mask(one), Outline.from_mask(other)
    distance = random.uniform(0, 7)
    disc = np.hypot(*np.mgrid[-7:8, -7:8]) <= distance
    for outline, expected in (
        (algebra.union(first, second), one | other),
        (algebra.without(first, second), one & ~other),
        (algebra.offset(first, distance), ndimage.binary_dilation(one, disc)),
        (algebra.offset(first, -distance), ~ndimage.binary_dilation(~one, disc)),
    ):
        assert np.array_equal(outline.runs, Outline.from_mask(expected).runs)


def test_removing_takes_one_whole_piece(random):
    mask = random_mask(random, shape := random_shape(random))
    pixel = tuple(random.integers(shape))
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    rest = pieces.remove_at(Outline.from_mask(mask), pixel)
    assert np.array_equal(rest.to_mask(), mask & (labels != labels[pixel]))


def test_a_box_replaces_the_pieces_that_it_is_meant_for(sample):
    photo = Photo.from_array(sample.image)
    box = top, left, _, _ = Outline.from_mask(sample.mask).bbox
    found = pieces.add_in(photo, Outline.empty(photo.shape), box).to_mask()
    inside, beside = np.zeros((2, *photo.shape), bool)
    inside[top : top + 2, left : left + 2] = True
    beside[top + 10 : top + 20, : left + 3] = True
    for mask, kept in ((inside | beside, beside), (np.ones_like(inside), False)):
        added = pieces.add_in(photo, Outline.from_mask(mask), box)
        assert np.array_equal(added.to_mask(), found | kept)


@pytest.mark.parametrize("count", [3, 8, 13, 64])
def test_the_pages_line_is_the_curve_through_its_handles(count):
    handles = np.random.default_rng(count).uniform(0, 100, (count, 2))
    line = curves.line_matrix(count) @ handles
    samples = len(line) // count
    assert line[::samples] == pytest.approx(handles)
    assert np.roll(line, samples // 2, 0) == pytest.approx(curves.through(handles).sample(samples))


def test_requests_at_once_each_get_their_own_curve(sample, monkeypatch):
    photo = Photo.from_array(sample.image)
    sketches = [
        curves.Sketch(curves.handles_of(Spline.ellipse(centre, radius)), [], "none")
        for centre, radius in (((54, 88), 36), ((25, 25), 12))
    ]
    alone = [curves.PhotoSnake(photo).projection(sketch) for sketch in sketches]
    barrier, landscape = Barrier(2, timeout=60), Snake.landscape

    def together(*arguments):
        barrier.wait()
        return landscape(*arguments)

    monkeypatch.setattr(Snake, "landscape", together)
    with ThreadPoolExecutor(2) as pool:
        at_once = list(pool.map(curves.PhotoSnake(photo).projection, sketches))
    assert not np.array_equal(*alone)
    assert np.array_equal(at_once, alone)

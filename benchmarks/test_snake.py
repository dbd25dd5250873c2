import cv2
import numpy as np
import pytest

import lesionfast
from benchmarks.peers import snake
from lesionfast.reference.snake import pixel_energy
from lesionfast.reference.spline import bases

PAPER = {
    "lesionfast": lambda rgb: lesionfast.segment(rgb, "snake-paper").mask,
    "SciPy": snake.segment,
}


def square(rgb, side):
    return cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("contender", PAPER)
@pytest.mark.parametrize("side", ["512", "1000"])
def test_snake_paper(race, standard, side, contender):
    assert race(PAPER[contender], square(standard, int(side)), rounds=3).any()


@pytest.mark.parametrize("contender", ["lesionfast", "pixel sums, energy alone", "pixel sums"])
def test_energy_and_gradient(race, standard, contender):
    landscape = lesionfast.Snake.paper().prepare(square(standard, 512))
    curve = landscape.optimize().curve  # At the start, the energy can be nearly zero.
    points, basis = curve.control_points, bases(6, 24)[0]

    def alone(nudge=0):
        return snake.pixel_energy(landscape.projected, basis, points + nudge)

    def with_gradient():
        value = alone()
        return value, [alone(nudge) - value for nudge in np.eye(12).reshape(12, 6, 2)]

    if contender == "lesionfast":
        value, _ = race(landscape.energy, curve, rounds=201)
    else:
        value = race(with_gradient)[0] if contender == "pixel sums" else race(alone)
    # Counting whole pixels is itself off by up to a percent, so a finer sum is the judge.
    exact = pixel_energy(landscape.projected, points)
    assert value == pytest.approx(exact, rel=0.005 if contender == "lesionfast" else 0.02)


@pytest.mark.parametrize("contender", ["lesionfast", "the first fit"])
@pytest.mark.parametrize("name", ["snake", "snake-paper"])
def test_optimising_again(race, standard, name, contender):
    method, image = (
        lesionfast.Snake() if name == "snake" else lesionfast.Snake.paper(),
        square(standard, 512),
    )
    landscape = method.prepare(image)
    curve = landscape.optimize().curve
    assert not curve.crosses_itself()
    outward = 1.15 * curve.control_points - 0.15 * np.array(curve.centroid)
    # Where a curve is pinched, even a move outward can make it cross itself.
    index, point = next(
        move for move in enumerate(outward) if not curve.moved(*move).crosses_itself()
    )
    if contender == "lesionfast":
        fit = race(lambda: landscape.optimize(curve.moved(index, point), pinned=[index]))
    else:
        fit = race(lambda: method.prepare(image).optimize())
    assert not fit.curve.crosses_itself()

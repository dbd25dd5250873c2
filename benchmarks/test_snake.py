import cv2
import numpy as np
import pytest
from PIL import Image
from scipy import fft

import lesionfast
from benchmarks.peers import banks, snake
from lesionfast.ops.fourier import Transform, new_planes
from lesionfast.reference.snake import pixel_energy
from lesionfast.reference.spline import bases
from tests.helpers import jaccard

PAPER = {
    "lesionfast": lambda rgb: lesionfast.segment(rgb, "snake-paper").mask,
    "OpenCV on the same grids, and SciPy's L-BFGS-B": snake.segment,
    "the same, with our bounded steps in NumPy": lambda rgb: snake.segment(
        rgb, snake.by_bounded_steps
    ),
}


def square(rgb, side):
    return cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("contender", PAPER)
@pytest.mark.parametrize("side", ["512", "1000"])
def test_snake_paper(race, standard, side, contender):
    """`snake-paper`, {side}x{side}."""
    assert race(PAPER[contender], square(standard, int(side)), rounds=3).any()


def test_the_peers_find_our_masks(data, figure):
    paths = sorted((data / "validation/images").iterdir())[::17]
    images = [square(np.asarray(Image.open(path)), 512) for path in paths]
    ours, quick, same = ([segment(image) for image in images] for segment in PAPER.values())
    quick, same = (np.mean(list(map(jaccard, masks, ours))) for masks in (quick, same))
    words = "Mean Jaccard of `snake-paper` with its peer, by L-BFGS-B and by bounded steps"
    figure(words, f"{quick:.2f} and {same:.2f}")
    assert same > 0.8


@pytest.mark.parametrize("contender", ["lesionfast", "OpenCV, on the same grids"])
@pytest.mark.parametrize("bank", ["circular_harmonics", "gabor_bank"])
def test_bank(race, standard, bank, contender):
    """`{bank}`, 1024x768."""
    ours = getattr(lesionfast, bank)
    if contender == "lesionfast":
        groups = race(ours, standard, rounds=3).groups
    else:
        groups = race(getattr(banks, bank), standard, rounds=3)
    for (_, maps), expected in zip(groups, ours(standard).groups, strict=True):
        np.testing.assert_allclose(maps, expected.maps, atol=1e-3)


@pytest.mark.parametrize("contender", ["lesionfast", "SciPy", "OpenCV"])
@pytest.mark.parametrize("side", [288, 1080])
def test_fft(race, side, contender):
    """One response of a bank: a filter, an inverse FFT of {side}x{side}, and the moduli."""
    parts = np.random.default_rng(0).standard_normal((2, 2, side, side), np.float32)
    spectrum, gains = parts[:, 0] + 1j * parts[:, 1]

    def by_scipy():
        return abs(fft.ifft2(spectrum * gains, norm="forward", overwrite_x=True))

    def by_opencv():
        pairs = (spectrum * gains)[..., None].view(np.float32)
        return abs(cv2.idft(pairs, pairs).view(np.complex64)[..., 0])

    if contender == "lesionfast":
        planes = [new_planes(2, (side, side)) for _ in parts]
        for plane, part in zip(planes, parts, strict=True):
            plane[..., :side] = part
        everything = (np.arange(side),) * 2
        transform = Transform(everything, everything)
        moduli = race(transform, planes[0], transform.new_output(1), planes[1], rounds=21)
        moduli = moduli[0, :side, :side]
    else:
        moduli = race(by_scipy if contender == "SciPy" else by_opencv, rounds=21)
    np.testing.assert_allclose(moduli, by_scipy(), atol=1e-5 * side)


@pytest.mark.parametrize("contender", ["lesionfast", "pixel sums, energy alone", "pixel sums"])
def test_energy_and_gradient(race, standard, contender):
    """The snake's energy and its gradient, 512x512."""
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
    """Optimising `{name}` again after a point is moved, 512x512."""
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

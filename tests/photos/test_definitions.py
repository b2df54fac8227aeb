"""The features against the formulas of docs/photos.md."""

import colorsys

import numpy as np
import pytest

from gpubench.data.photos.colour import COLOURS, colour_features, to_hsv
from gpubench.data.photos.folder import describe_pixels
from gpubench.data.photos.shape import elongation_and_spread
from gpubench.data.photos.texture import texture_features
from tests.photos.pictures import BLUE, RED, assert_close, flat

NAMES = [colour.name for colour in COLOURS]


@pytest.mark.parametrize(
    ("name", "rgb"),
    [
        ("black", (50, 0, 0)),
        ("grey", (51, 51, 51)),
        ("grey", (191, 191, 191)),
        ("white", (200, 171, 171)),
        ("red", (200, 170, 170)),
        ("red", (240, 0, 60)),
        ("pink", (240, 0, 61)),
        ("brown", (120, 60, 0)),
        ("orange", (240, 60, 0)),
        ("yellow", (255, 255, 0)),
        ("green", (0, 255, 0)),
        ("cyan", (0, 255, 255)),
        ("blue", (0, 0, 255)),
        ("purple", (160, 0, 240)),
    ],
)
def test_colours_and_their_boundaries(name, rgb):
    assert_close(colour_features(flat(rgb))[:, 0], np.eye(12)[NAMES.index(name)])


def test_hsv_matches_the_standard_library():
    rgb = np.random.default_rng(0).integers(0, 256, (500, 3), dtype=np.uint8)
    hue, saturation, value = to_hsv(rgb)
    expected = [colorsys.rgb_to_hsv(*pixel) for pixel in rgb / 255]
    assert_close(np.column_stack([hue / 360 % 1, saturation, value]), expected)


def test_two_halves():
    picture = np.hstack([flat(RED, columns=8), flat(BLUE, columns=8)])
    # A 1/2 x 1 rectangle has variances 1/48 and 1/12.
    shape = [3 / 5, np.sqrt(5 / 8) - 1]
    expected = np.zeros((12, 9))
    for name, hue in (("red", 0), ("blue", 1 / 3)):
        details = np.array([hue, 1, 1, 0, 0, 0, *shape])
        expected[NAMES.index(name)] = np.sqrt(0.5) * np.array([1, *details / 2])
    assert_close(describe_pixels(picture)[:108], expected.ravel())


def test_red_is_one_range_across_zero_degrees():
    picture = np.hstack([flat((240, 40, 0)), flat((240, 0, 40))])  # +10 and -10 degrees
    red = colour_features(picture)[NAMES.index("red")]
    assert_close(red[[1, 4]], [0, (10 / 15) / 2])


@pytest.mark.parametrize(("rgb", "sign"), [((200, 190, 180), 1), ((180, 190, 200), -1)])
def test_white_is_warm_or_cool(rgb, sign):
    assert_close(colour_features(flat(rgb))[NAMES.index("white"), 1], sign * (0.1 / 0.15) / 2)


def test_shape_of_a_diagonal_a_pixel_and_nothing():
    maps = np.stack([np.eye(8), np.pad([[1.0]], (0, 7)), np.zeros((8, 8))])
    assert_close(elongation_and_spread(maps), [[1 - 1 / 64, 0], [0, 1 / 8 - 1], [0, 0]])


@pytest.mark.parametrize("scale", range(3))
@pytest.mark.parametrize("orientation", range(3))
def test_stripes_and_checks_excite_one_band(scale, orientation):
    rows, columns = np.indices((16, 32)) >> scale
    lit = (rows, columns, rows + columns)[orientation] % 2
    expected = np.zeros((9, 4))
    expected[3 * scale + orientation, 0] = np.log(1 + 100) / 4
    assert_close(texture_features(np.dstack([200 * lit] * 3).astype(np.uint8)), expected)


def test_green_stripes_in_half_the_frame():
    picture = flat((0, 0, 0))
    picture[::2, :8, 1] = 200
    mean = deviation = 0.587 * 200 / 4
    shape = np.array([3 / 5, np.sqrt(5 / 8) - 1]) * mean / (mean + 1) / 2
    assert_close(texture_features(picture)[0], [*np.log1p([mean, deviation]) / 4, *shape])


@pytest.mark.parametrize("seed", range(20))
def test_any_picture_is_bounded_and_like_its_mirror_image(seed):
    rng = np.random.default_rng(seed)
    palette = rng.integers(0, 256, (rng.integers(1, 300), 3), dtype=np.uint8)
    picture = palette[rng.integers(0, len(palette), 8 * rng.integers(1, 6, size=2))]
    vector = describe_pixels(picture)
    assert vector.shape == (144,)
    assert np.all(np.abs(vector) <= np.log(1 + 127.5) / 4)
    assert_close(np.sum(vector[:108:9] ** 2), 1)  # Each pixel has exactly one colour.
    assert_close(describe_pixels(picture[:, ::-1]), vector)
    assert_close(describe_pixels(picture.transpose(1, 0, 2))[:108], vector[:108])

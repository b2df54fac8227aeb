"""108 colour features: nine for each of twelve named colours."""

from typing import NamedTuple

import numpy as np

from gpubench.data.photos.shape import elongation_and_spread

Range = tuple[float, float]
Channels = tuple[np.ndarray, np.ndarray, np.ndarray]

_DARK = 0.2
_PALE = 0.15
_WARMEST_HUE = 30
# Eight details follow each share, so at full weight they would drown it.
_DETAIL_WEIGHT = 0.5


class Colour(NamedTuple):
    """A box in HSV space. Ranges include their start; black, grey and white take every hue."""

    name: str
    hue: Range | None
    saturation: Range = (_PALE, 1)
    value: Range = (_DARK, 1)


COLOURS = (
    Colour("black", None, (0, 1), (0, _DARK)),
    Colour("grey", None, (0, _PALE), (_DARK, 0.75)),
    Colour("white", None, (0, _PALE), (0.75, 1)),
    Colour("red", (-15, 15)),
    Colour("brown", (15, 45), value=(_DARK, 0.6)),
    Colour("orange", (15, 45), value=(0.6, 1)),
    Colour("yellow", (45, 70)),
    Colour("green", (70, 165)),
    Colour("cyan", (165, 200)),
    Colour("blue", (200, 260)),
    Colour("purple", (260, 300)),
    Colour("pink", (300, 345)),
)

_NEUTRAL = np.array([colour.hue is None for colour in COLOURS])
_EVERY_HUE = (-15, 345)
# Indexed by channel (H, S, V), end (low, high) and colour.
_BOXES = np.array(
    [(colour.hue or _EVERY_HUE, colour.saturation, colour.value) for colour in COLOURS]
).transpose(1, 2, 0)


def colour_features(rgb: np.ndarray) -> np.ndarray:
    """Return the (12, 9) colour features of a (rows, columns, 3) uint8 picture."""
    # All colours go through each NumPy call together: many small calls would queue for the GIL.
    hsv = to_hsv(rgb.reshape(-1, 3))
    masks = _masks(hsv)
    colours = masks.argmax(axis=0)
    counts = np.bincount(colours, minlength=len(COLOURS))

    def mean_by_colour(values: np.ndarray) -> np.ndarray:
        return np.bincount(colours, values, len(COLOURS)) / np.maximum(counts, 1)

    means, deviations = [], []
    for places in _places_in_boxes(hsv, colours):
        means.append(mean_by_colour(places))
        deviations.append(np.sqrt(mean_by_colour((places - means[-1][colours]) ** 2)))
    shapes = elongation_and_spread(masks.reshape(-1, *rgb.shape[:2]))
    details = _DETAIL_WEIGHT * np.column_stack([*means, *deviations, shapes])
    root_shares = np.sqrt(counts / len(colours))[:, None]
    # Details fade with the share: a few stray pixels must not move a picture far.
    return np.hstack([root_shares, root_shares * details])


def to_hsv(rgb: np.ndarray) -> Channels:
    """Return hue in degrees from -15 to 345, so that red is one range, then S and V in [0, 1]."""
    red, green, blue = (rgb[..., channel].astype(np.int32) for channel in range(3))
    top = np.maximum(np.maximum(red, green), blue)
    chroma = top - np.minimum(np.minimum(red, green), blue)
    # Integers up to the one division, so a pixel on a boundary falls alike on every machine.
    sixths = np.where(
        top == red,
        green - blue,
        np.where(top == green, blue - red + 2 * chroma, red - green + 4 * chroma),
    )
    sixths += 6 * chroma * (4 * sixths < -chroma)
    return 60 * sixths / np.maximum(chroma, 1), chroma / np.maximum(top, 1), top / 255


def _masks(hsv: Channels) -> np.ndarray:
    """Return which pixels have each colour, as (12, pixels) booleans."""
    masks = np.ones((len(COLOURS), len(hsv[0])), dtype=bool)
    for values, (low, high) in zip(hsv, _BOXES[..., None], strict=True):
        # Full saturation and full value belong to the last range.
        masks &= (values >= low) & (values < np.where(high == 1, np.inf, high))
    return masks


def _places_in_boxes(hsv: Channels, colours: np.ndarray) -> list[np.ndarray]:
    """Return each pixel's H, S and V, from -1 to 1 across its own colour's box."""
    places = [
        (2 * values - (low + high)[colours]) / (high - low)[colours]
        for values, (low, high) in zip(hsv, _BOXES, strict=True)
    ]
    # A whole circle has no mean, and hue is noise near grey: take warm against cool.
    neutral = _NEUTRAL[colours]
    strength = (places[1][neutral] + 1) / 2
    places[0][neutral] = strength * np.cos(np.radians(hsv[0][neutral] - _WARMEST_HUE))
    return places

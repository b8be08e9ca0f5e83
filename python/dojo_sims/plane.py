"""What the games on a plane share. A place is a complex number: x to the right, and y upwards."""

import numpy as np

from dojo_sims.game import Actions

BRANCHES = (3, 3)  # along x and along y: stay, forwards or backwards
_STRIDES = np.array([0, 1, -1])
_HEADINGS = _STRIDES[:, None] + 1j * _STRIDES
_HEADINGS /= np.maximum(np.abs(_HEADINGS), 1)

Colour = tuple[int, int, int]


def headings(actions: Actions) -> np.ndarray:
    """Of length 1, or 0 for an agent that stays."""
    return _HEADINGS[actions.discrete[:, 0], actions.discrete[:, 1]]


def steer(wanted: np.ndarray, speed: float) -> Actions:
    """The actions that come nearest to these moves."""
    best = np.abs(wanted[:, None] - speed * _HEADINGS.ravel()).argmin(axis=1)
    return Actions(np.zeros((len(wanted), 0), np.float32), np.stack(np.divmod(best, BRANCHES[1]), axis=1))


def within(places: np.ndarray, corner: complex) -> np.ndarray:
    """The nearest places in the rectangle from `-corner` to `corner`."""
    return places.real.clip(-corner.real, corner.real) + 1j * places.imag.clip(-corner.imag, corner.imag)


def scatter(random: np.random.Generator, corner: complex, *shape: int) -> np.ndarray:
    """Uniform over that rectangle."""
    return corner.real * random.uniform(-1, 1, shape) + 1j * corner.imag * random.uniform(-1, 1, shape)


def as_floats(places: np.ndarray) -> np.ndarray:
    """The x and y of each, side by side."""
    return np.ascontiguousarray(places, np.complex64).view(np.float32)


class Canvas:
    """A picture of the rectangle from `-corner` to `corner`."""

    def __init__(self, corner: complex, background: Colour, width: int = 240) -> None:
        xs = np.linspace(-corner.real, corner.real, width)
        ys = np.linspace(corner.imag, -corner.imag, round(width * corner.imag / corner.real))
        self._places = xs + 1j * ys[:, None]
        self.picture = np.full((*self._places.shape, 3), background, np.uint8)

    def disc(self, centre: complex, radius: float, colour: Colour) -> None:
        self.picture[np.abs(self._places - centre) <= radius] = colour

    def rectangle(self, centre: complex, corner: complex, colour: Colour) -> None:
        offsets = self._places - centre
        self.picture[offsets == within(offsets, corner)] = colour

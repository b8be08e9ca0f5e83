"""The circuits. Points are complex numbers x + iy in metres, and angles grow to the left."""

from collections.abc import Sequence

import numpy as np

from dojo_sims.race.random_corners import random_corners

SAMPLES = 1024  # along each centreline
HALF_WIDTH = 8.0  # from the centreline to either wall


class Circuit:
    """A polygon of (x, y, radius) corners, rounded off. The line is where the last corner ends."""

    def __init__(self, name: str, corners: Sequence[tuple[float, float, float]]) -> None:
        self.name = name
        x, y, radii = np.array(corners, dtype=float).T
        points = x + 1j * y
        sides = points - np.roll(points, 1)  # each leads into its corner
        turns = np.angle(np.roll(sides, -1) / sides)
        cuts = radii * np.tan(np.abs(turns) / 2)  # what a bend takes from the side at either end
        straights = np.abs(sides) - cuts - np.roll(cuts, 1)
        piece_ends = np.append(0, np.column_stack([straights, radii * np.abs(turns)]).cumsum())
        turned = np.append(0, np.column_stack([np.zeros_like(turns), turns]).cumsum())

        self.length = float(piece_ends[-1])
        self.spacing = self.length / SAMPLES
        # Headings and points have one entry more than SAMPLES, which closes the loop.
        self.headings = np.angle(sides[0]) + np.interp(
            np.arange(SAMPLES + 1) * self.spacing, piece_ends, turned
        )
        self.curvatures = np.diff(self.headings) / self.spacing
        steps = np.exp(0.5j * (self.headings[:-1] + self.headings[1:])) * self.spacing
        line = points[-1] + cuts[-1] * np.exp(1j * self.headings[0])
        self.centre = line + np.append(0, (steps - steps.mean()).cumsum())
        across = 1j * HALF_WIDTH * np.exp(1j * self.headings)
        self.left_edge, self.right_edge = self.centre + across, self.centre - across


CIRCUITS = (
    Circuit(
        "Harbour",
        [
            (270, 0, 18),
            (270, 38, 18),
            (175, 48, 40),
            (160, 135, 28),
            (85, 150, 60),
            (50, 105, 30),
            (-25, 120, 24),
            (-45, 55, 70),
            (-20, 0, 35),
        ],
    ),
    Circuit(
        "Quarry",
        [
            (225, 0, 45),
            (250, -85, 26),
            (175, -125, 55),
            (120, -70, 32),
            (60, -85, 50),
            (25, -165, 19),
            (-15, -150, 19),
            (5, -75, 65),
            (-35, 0, 24),
        ],
    ),
)

# Circuits are numbered: the two above, and then the randomly made ones.
TRAINING_CIRCUITS, HELD_OUT_CIRCUITS = range(2, 102), range(102, 118)
ALL_CIRCUITS = CIRCUITS + tuple(
    Circuit(f"Circuit {number}", corners)
    for number, corners in zip([*TRAINING_CIRCUITS, *HELD_OUT_CIRCUITS], random_corners(), strict=False)
)

# The same by [circuit, sample], for looking up many cars at once.
LENGTHS = np.array([circuit.length for circuit in ALL_CIRCUITS])
SPACINGS = LENGTHS / SAMPLES
CURVATURES = np.stack([circuit.curvatures for circuit in ALL_CIRCUITS])
_HEADINGS = np.stack([circuit.headings for circuit in ALL_CIRCUITS])
_CENTRES = np.stack([circuit.centre for circuit in ALL_CIRCUITS])


def sample_at(circuits: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The last sample before each distance from the line, which may count any number of laps."""
    return np.floor(distances / SPACINGS[circuits]).astype(int) % SAMPLES


def bend_at(circuits: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centreline's heading and curvature at each distance from the line."""
    samples, rest = _split(circuits, distances)
    curvatures = CURVATURES[circuits, samples]
    return _HEADINGS[circuits, samples] + curvatures * rest, curvatures


def centre_at(circuits: np.ndarray, distances: np.ndarray) -> np.ndarray:
    samples, rest = _split(circuits, distances)
    before, after = _CENTRES[circuits, samples], _CENTRES[circuits, samples + 1]
    return before + (after - before) * (rest / SPACINGS[circuits])


def _split(circuits: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The last sample before each distance, and the metres past it."""
    whole, rest = np.divmod(distances, SPACINGS[circuits])
    return whole.astype(int) % SAMPLES, rest

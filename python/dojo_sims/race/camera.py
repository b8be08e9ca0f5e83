"""Pictures of the race. Each pixel looks up how far its spot of ground lies from the centreline."""

from functools import cache

import numpy as np

from dojo_sims.race.circuits import ALL_CIRCUITS, HALF_WIDTH

CELL = 0.25  # metres to a cell of the ground map
MAP_CORNER, MAP_CELLS = -72 - 192j, 1472  # a square that holds every circuit, with grass all round
LEVELS_PER_METRE, LAST_LEVEL = 16, 255  # so the map tells distances of up to 16 m
SKY = (150, 200, 245)

# Metres from the centreline, and the colour there. Blends let a pixel tell where in it an edge lies.
GROUND = np.array(
    [
        (0.0, 124, 124, 130),
        (1.0, 92, 92, 100),
        (HALF_WIDTH - 1.25, 56, 56, 64),
        (HALF_WIDTH - 0.5, 240, 240, 240),
        (HALF_WIDTH + 0.25, 224, 48, 40),
        (HALF_WIDTH + 1.25, 224, 48, 40),
        (HALF_WIDTH + 2.25, 216, 192, 120),
        (16.0, 48, 136, 64),
    ]
)
_METRES = np.arange(LAST_LEVEL + 1) / LEVELS_PER_METRE
_PALETTE = np.array(
    [np.interp(_METRES, GROUND[:, 0], shades) + 0.5 for shades in GROUND.T[1:]], dtype=np.uint8
)


@cache
def ground_map(circuit: int) -> np.ndarray:
    """uint8 [MAP_CELLS, MAP_CELLS]: the level of each cell's distance from the nearest centreline sample."""
    reach = int((LAST_LEVEL + 1) / LEVELS_PER_METRE / CELL)
    span = np.arange(-reach, reach + 1)
    points = (ALL_CIRCUITS[circuit].centre - MAP_CORNER) / CELL
    rows, columns = points.imag.astype(int), points.real.astype(int)
    # Squared levels, for each sample and each row or column near it. Whole numbers are quicker to compare.
    down = ((rows[:, None] + span + 0.5 - points.imag[:, None]) * CELL * LEVELS_PER_METRE) ** 2
    across = ((columns[:, None] + span + 0.5 - points.real[:, None]) * CELL * LEVELS_PER_METRE) ** 2
    squares = np.full((MAP_CELLS, MAP_CELLS), LAST_LEVEL**2, dtype=np.int32)
    for row, column, row_squares, column_squares in zip(rows, columns, down, across, strict=True):
        patch = squares[row - reach : row + reach + 1, column - reach : column + reach + 1]
        np.minimum(patch, (row_squares[:, None] + column_squares).astype(np.int32), out=patch)
    return np.sqrt(squares, dtype=np.float32).astype(np.uint8)


class Camera:
    """A pinhole camera that rides with a car, `behind` and `above` it in metres, pitched down."""

    def __init__(
        self, rows: int, columns: int, focal: float, above: float, behind: float, pitch: float
    ) -> None:
        self.shape = (3, rows, columns)
        self._focal, self._above, self._behind, self._pitch = focal, above, behind, pitch
        down = (np.arange(rows) + 0.5 - rows / 2)[:, None] / focal
        left = (columns / 2 - np.arange(columns) - 0.5) / focal
        descent = np.sin(pitch) + down * np.cos(pitch)
        self._sky_rows = int((descent <= 0).sum())
        ahead = np.cos(pitch) - down * np.sin(pitch)
        # Where each pixel's ray meets the ground, in cells from the car: forward + i leftward.
        self._spots = ((above * (ahead + 1j * left) / descent - behind) / CELL)[self._sky_rows :]

    def shoot(self, circuits: np.ndarray, positions: np.ndarray, facings: np.ndarray) -> np.ndarray:
        """uint8 [cars, 3, rows, columns]."""
        pictures = np.empty((len(circuits), *self.shape), dtype=np.uint8)
        pictures[:, :, : self._sky_rows] = np.array(SKY)[:, None, None]
        # Car by car is faster than all at once, as one picture's numbers stay in the processor's cache.
        for picture, circuit, cell, facing in zip(
            pictures, circuits.tolist(), (positions - MAP_CORNER) / CELL, facings, strict=True
        ):
            cells = (self._spots * facing + cell).view(float).astype(np.int32)
            # Negative cells wrap round to huge ones, so whatever is off the map lands on its grassy rim.
            cells = np.minimum(cells.view(np.uint32), MAP_CELLS - 1)
            levels = ground_map(circuit).take(cells[:, 1::2] * MAP_CELLS + cells[:, ::2])
            picture[:, self._sky_rows :] = _PALETTE.take(levels, axis=1)
        return pictures

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns that show points of the ground, given as forward + i leftward of the car."""
        ahead = points.real + self._behind
        depth = ahead * np.cos(self._pitch) + self._above * np.sin(self._pitch)
        down = self._above * np.cos(self._pitch) - ahead * np.sin(self._pitch)
        _, rows, columns = self.shape
        return (
            (rows / 2 + self._focal * down / depth).astype(int),
            (columns / 2 - self._focal * points.imag / depth).astype(int),
        )


# It rides high, since from a driver's seat everything past 40 m would fall within one row.
FRONT_CAMERA = Camera(rows=48, columns=64, focal=36, above=14, behind=0, pitch=np.radians(30))
_CHASE_CAMERA = Camera(rows=192, columns=256, focal=190, above=10, behind=14, pitch=np.radians(21))
# The car from above: (back, front, half width) in metres, and the colour.
_BODYWORK = (((-2.2, 2.2, 1.0), (255, 196, 0)), ((-0.9, 0.7, 0.75), (30, 40, 60)))


def chase_view(circuit: np.ndarray, position: np.ndarray, facing: np.ndarray) -> np.ndarray:
    """One car from behind, given arrays of length 1: uint8 [rows, columns, 3]."""
    picture = _CHASE_CAMERA.shoot(circuit, position, facing)[0].transpose(1, 2, 0).copy()
    for (back, front, half_width), colour in _BODYWORK:
        panel = np.linspace(back, front, 64)[:, None] + 1j * np.linspace(-half_width, half_width, 64)
        picture[_CHASE_CAMERA.project(panel)] = colour
    return picture

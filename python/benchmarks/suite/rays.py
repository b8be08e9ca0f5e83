"""Unity's ray sensor on a plane, and its stacks of observations.

A place is a complex64, x + iz as seen from above, and a heading is one of length 1. Distances are
[things, rays, agents], and infinite where a ray misses. For a sphere cast, grow each shape by the sphere's
radius. As in Unity, a ray passes through a shape that it starts in.
"""

import numpy as np

from dojo_sims.game import Sensor

MISS = np.float32(np.inf)


class Rays:
    """A fan of rays in Unity's order: ahead, then right and left in turn, out to `degrees`."""

    def __init__(self, per_side: int, degrees: float, length: float, tags: int) -> None:
        steps = [0] + [side * step for step in range(1, per_side + 1) for side in (-1, 1)]
        self._turns = np.exp(1j * np.radians(steps) * degrees / max(per_side, 1)).astype(np.complex64)
        self._readings = np.eye(tags + 1, tags + 2, dtype=np.float32)  # for each tag, then for a miss
        self.length, self.tags, self.size = length, tags, len(steps) * (tags + 2)

    def aim(self, headings: np.ndarray) -> np.ndarray:
        """The directions, [rays, agents]."""
        return self._turns[:, None] * headings

    def read(self, distances: np.ndarray) -> np.ndarray:
        """[agents, size]: for each ray its tag one-hot, 1 for a miss, and the share of its length it went.

        `distances` has one row for each tag: that of the nearest thing which bears it.
        """
        nearest = distances.min(axis=0).T
        readings = self._readings.take(np.where(nearest > self.length, self.tags, distances.argmin(0).T), 0)
        readings[..., -1] = np.minimum(nearest / self.length, 1)
        return readings.reshape(len(readings), self.size)


def to_discs(offsets: np.ndarray, radius: float | np.ndarray, directions: np.ndarray) -> np.ndarray:
    """`offsets`, [things, agents], lead from each agent to the centres."""
    return _to_circles(offsets[:, None] * directions.conj(), radius)


def _to_circles(seen: np.ndarray, radius: float | np.ndarray) -> np.ndarray:
    """`seen` holds the centres, along and across each ray."""
    squares = radius * radius - seen.imag * seen.imag
    distances = seen.real - np.sqrt(np.abs(squares))
    return np.where(np.minimum(squares, distances) < 0, MISS, distances)


def to_boxes(offsets: np.ndarray, corners: complex | np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Boxes along the axes, each reaching from `offset - corner` to `offset + corner`.

    `corners` is one for all, [things, 1] or [things, agents].
    """
    enter, leave = box_spans(offsets, corners, directions)
    return np.where((enter < 0) | (enter > leave), MISS, enter)


def to_rounded_boxes(
    offsets: np.ndarray, corners: np.ndarray, radius: float, directions: np.ndarray
) -> np.ndarray:
    """A sphere cast at boxes, exact at their corners too. `corners` is [things, 1] or [things, agents]."""
    enter, _ = box_spans(offsets, corners + radius * (1 + 1j), directions)
    # The sphere can only touch the point of the box that is nearest to where it enters the grown box.
    points, low, high = (
        directions * np.maximum(enter, 0),
        (offsets - corners)[:, None],
        (offsets + corners)[:, None],
    )
    points.real = np.minimum(np.maximum(points.real, low.real), high.real)
    points.imag = np.minimum(np.maximum(points.imag, low.imag), high.imag)
    return _to_circles(points * directions.conj(), radius)


def box_spans(
    offsets: np.ndarray, corners: complex | np.ndarray, directions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where the line of each ray enters and leaves each box. It leaves first if it passes by."""
    per_x, per_z = _reciprocals(directions)
    low, high = (offsets - corners)[:, None], (offsets + corners)[:, None]
    left, right, near, far = low.real * per_x, high.real * per_x, low.imag * per_z, high.imag * per_z
    return (
        np.maximum(np.minimum(left, right), np.minimum(near, far)),
        np.minimum(np.maximum(left, right), np.maximum(near, far)),
    )


def to_segments(offsets: np.ndarray, spans: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Thin walls, each reaching from its offset to `offset + span`. `spans` is [things, 1]."""
    x, z = directions.real.copy(), directions.imag.copy()
    starts, spans = offsets[:, None], spans[:, None]
    scales = 1 / (spans.imag * x - spans.real * z + 1e-20)
    distances, shares = (starts.conj() * spans).imag * scales, (starts.real * z - starts.imag * x) * scales
    return np.where((distances < 0) | (abs(shares - 0.5) > 0.5), MISS, distances)


def to_walls(places: np.ndarray, corner: complex, directions: np.ndarray) -> np.ndarray:
    """[1, rays, agents], from inside the room that reaches from `-corner` to `corner`."""
    return np.maximum(box_spans(-places[None], corner, directions)[1], 0)


def _reciprocals(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return 1 / (directions.real + 1e-20), 1 / (directions.imag + 1e-20)  # a ray may lie along an axis


def stacked(name: str, size: int, depth: int) -> Sensor:
    """The sensor that Unity makes of `depth` observations in a row."""
    return Sensor(f"StackingSensor_size{depth}_{name}", (size * depth,))


class Stack:
    """Each agent's last observations, oldest first, with zeros for those before its episode began."""

    def __init__(self, agents: int, size: int, depth: int) -> None:
        self._rows = np.zeros((agents, size * depth), np.float32)

    def push(self, newest: np.ndarray) -> np.ndarray:
        """Adds an observation of every agent. The result is never written to again."""
        self._rows = np.concatenate((self._rows[:, newest.shape[1] :], newest), axis=1)
        return self._rows

    def restart(self, agents: np.ndarray, first: np.ndarray) -> np.ndarray:
        """Leaves these agents with only the first observation of a new episode. Returns every stack."""
        self._rows = self._rows.copy()
        self._rows[agents] = 0
        self._rows[agents, -first.shape[1] :] = first
        return self._rows

"""The parts of a sensor that a developer has names for: rays, tags, values, frames, channels and regions."""

from collections.abc import Iterator
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from dojo_sims.game import Sensor

GRID = 8  # regions along each side of an image
MOST_VALUES = 256  # of one sensor; more are taken in runs

Kind = Literal["ray", "tag", "reading", "value", "frame", "channel", "region"]


class Part(NamedTuple):
    kind: Kind
    name: str
    mask: np.ndarray  # bool, which broadcasts to the sensor's shape


def parts_of(sensor: Sensor, observations: np.ndarray) -> Iterator[Part]:
    """A part of a stacked sensor covers all frames, unless it is a frame."""
    depth = sensor.stack_depth
    if sensor.visual:
        yield from _image_parts(sensor)
    elif len(sensor.shape) == 2:
        yield from _values(sensor.shape[1], 1, sensor.feature_names)
    elif width := ray_width(sensor, observations):
        yield from _ray_parts(sensor, width)
    else:
        yield from _values(sensor.size // depth, depth, sensor.feature_names)
    if depth > 1:
        ages = (depth - 1 - np.arange(sensor.shape[0]) * depth // sensor.shape[0]).reshape(
            -1, *[1] * (len(sensor.shape) - 1)
        )
        yield Part("frame", "the newest frame", ages == 0)
        yield Part("frame", "the older frames", ages > 0)


def ray_width(sensor: Sensor, observations: np.ndarray) -> int | None:
    """How many values each ray has, if these are a ray sensor's. Unity sends only their total.

    A ray is a one-hot of its tag or of a miss, and then the share of its length, which is 1 for a miss.
    """
    size = sensor.size // sensor.stack_depth
    endings = [name.partition(": ")[2] for name in sensor.feature_names]  # as in "35° left: Wall"
    if endings[-2:] == ["miss", "distance"]:
        return endings.index("miss") + 2
    if "VectorSensor" in sensor.name or endings:
        return None
    for width in (width for width in range(size, 1, -1) if size % width == 0):
        rays = observations.reshape(-1, width)
        flags, distances = rays[:, :-1], rays[:, -1]
        if (
            ((distances > 0) & (distances < 1)).any()
            and flags.any()
            and np.isin(flags, (0, 1)).all()
            and (flags.sum(axis=1) <= 1).all()
            and ((flags[:, -1] <= distances) & (distances <= 1)).all()
        ):
            return width
    return None


def _ray_parts(sensor: Sensor, width: int) -> Iterator[Part]:
    size = sensor.size // sensor.stack_depth
    rays, columns = np.divmod(np.arange(sensor.size) % size, width)
    known = [name.partition(": ") for name in sensor.feature_names]
    for ray in range(size // width):
        yield Part("ray", f"ray {known[ray * width][0] if known else ray}", rays == ray)
    for tag in range(width - 2):
        yield Part("tag", f"tag {known[tag][2] if known else tag}", columns == tag)
    yield Part("reading", "whether a ray misses", columns == width - 2)
    yield Part("reading", "the distances", columns == width - 1)


def _values(size: int, depth: int, names: tuple[str, ...]) -> Iterator[Part]:
    places, run = np.arange(size * depth) % size, -(-size // MOST_VALUES)
    for first in range(0, size, run):
        name = f"value {first}" + (f" ({names[first]})" if first < len(names) else "")
        name = name if run == 1 else f"values {first} to {min(first + run, size) - 1}"
        yield Part("value", name, places // run == first // run)


def _image_parts(sensor: Sensor) -> Iterator[Part]:
    stacked, height, width = sensor.shape
    channels = stacked // sensor.stack_depth
    if channels not in (1, 3) or "Grid" in sensor.name:  # a grid has a channel for each tag
        for channel in range(min(channels, MOST_VALUES)):
            mask = (np.arange(stacked) % channels == channel)[:, None, None]
            yield Part("channel", f"channel {channel}", mask)
    rows, columns = (np.arange(side) * min(side, GRID) // side for side in (height, width))
    for row, column in product(range(rows[-1] + 1), range(columns[-1] + 1)):
        yield Part("region", f"row {row}, column {column}", np.outer(rows == row, columns == column))

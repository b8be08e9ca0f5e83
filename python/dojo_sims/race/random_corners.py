"""The corners of randomly made circuits. RandomCorners.cs makes the same from the same numbers."""

import cmath
import math
from collections.abc import Iterator
from itertools import accumulate

Corners = list[tuple[float, float, float]]  # x, y and radius in metres

MIDDLE = 112 - 8j  # of the ground map
FEWEST_LOBES, MOST_LOBES = 2, 4
# The least and the most for each of a lobe's three corners.
REACHES = [(20, 130), (90, 165), (90, 165)]  # metres from the middle
GAPS = [(0.4, 2), (0.4, 2), (0.3, 2)]  # shares of the way round: wide for a straight, narrow for a hairpin
TIGHTEST_RADIUS, WIDEST_RADIUS = 16.0, 80.0
SHORTEST_LAP, LONGEST_LAP = 740.0, 900.0  # on a shorter one, the panels near a car would not reach 100 m

_MODULUS, _MULTIPLIER = 2**31 - 1, 48271  # of the minimal standard generator, which C# repeats exactly


def random_corners() -> Iterator[Corners]:
    """Always the same endless series. Its circuits run anticlockwise and clockwise in turns."""
    draws, direction = _draws(), 1
    while True:
        if corners := _rounded(_polygon(draws, direction), draws):
            yield corners
            direction = -direction


def _draws() -> Iterator[float]:
    state = 123456789
    while True:
        state = state * _MULTIPLIER % _MODULUS
        yield state / _MODULUS


def _polygon(draws: Iterator[float], direction: int) -> list[complex]:
    """Its points go once round the middle, so no two sides cross. A lobe has one near and two far."""
    lobes = FEWEST_LOBES + int(next(draws) * (MOST_LOBES + 1 - FEWEST_LOBES))
    gaps = [least + (most - least) * next(draws) ** 2 for least, most in GAPS * lobes]
    reaches = [least + (most - least) * next(draws) for least, most in REACHES * lobes]
    angles = list(accumulate(gaps))
    step = direction * 2 * math.pi / angles[-1]
    return [MIDDLE + cmath.rect(reach, step * angle) for reach, angle in zip(reaches, angles, strict=True)]


def _rounded(points: list[complex], draws: Iterator[float]) -> Corners | None:
    """None if a bend would be too tight, or the lap too short or too long."""
    count = len(points)
    sides = [points[index] - points[index - 1] for index in range(count)]  # each leads into its corner
    turns = [abs(cmath.phase(sides[(index + 1) % count] / sides[index])) for index in range(count)]
    cuts = [math.tan(turn / 2) for turn in turns]  # what a bend takes from a side, for each metre of radius
    widest = [abs(sides[index]) / (cuts[index - 1] + cuts[index]) for index in range(count)]
    if min(widest) < TIGHTEST_RADIUS:
        return None
    corners, length = [], 0.0
    for index, point in enumerate(points):
        wanted = TIGHTEST_RADIUS * (WIDEST_RADIUS / TIGHTEST_RADIUS) ** next(draws)
        radius = min(wanted, widest[index], widest[(index + 1) % count])
        corners.append((point.real, point.imag, radius))
        length += abs(sides[index]) + radius * (turns[index] - 2 * cuts[index])
    return corners if SHORTEST_LAP <= length <= LONGEST_LAP else None

"""The Penguins of Unity's course: a parent catches four fish, and brings each to its baby.

It keeps the 8 numbers, the 5 sphere casts with 3 tags, the 2 branches, the rewards (1 for a catch, 1 for a
meal, -0.0002 a tick), Max Step 5000, the decision period of 5, and the speeds and starts. It simplifies: the
area is a flat disc, the animals are discs that pass through each other, and all move once for each decision.
"""

import numpy as np

from benchmarks.suite.rays import MISS, Rays, to_discs
from benchmarks.suite.twin import TICK_SECONDS, Twin, discrete
from dojo_sims.game import Actions, GameSpec, Sensor

SECONDS = 5 * TICK_SECONDS  # between decisions
SPEED, TURN_SPEED, FISH_SPEED = 5.0, np.pi, 0.5
FISH = 4
AREA, CAST_RADIUS, ANIMAL_RADIUS, REACH = 14.0, 0.5, 0.25, 0.75
# The bearings in degrees, and the distances from the middle.
PARENT_START, BABY_START, WATER = ((0, 360), (0, 9)), ((-45, 45), (4, 9)), ((100, 260), (2, 13))

_RAYS = Rays(per_side=2, degrees=60, length=20, tags=3)  # baby, fish, rocks
_TURNS = np.exp(1j * TURN_SPEED * SECONDS * np.array([0, 1, -1])).astype(np.complex64)


class Penguin(Twin):
    spec = GameSpec(
        "Penguin",
        (Sensor("RayPerceptionSensor", (_RAYS.size,)), Sensor("VectorSensor_size8", (8,))),
        branches=(2, 3),  # swim forwards, turn left or right
    )
    agents_in_scene = 8
    max_decisions = 1000

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.place, self.heading, self.baby = np.zeros((3, agents), np.complex64)
        self.fish, self.fish_goals = np.zeros((2, FISH, agents), np.complex64)
        self.fish_strides = np.zeros((FISH, agents), np.float32)
        self.swimming, self.full = np.zeros((FISH, agents), bool), np.zeros(agents, bool)

    def begin(self, agents: np.ndarray) -> None:
        count = len(agents)
        self.place[agents], self.baby[agents] = self._draw(PARENT_START, count), self._draw(BABY_START, count)
        self.heading[agents] = self._draw(((0, 360), (1, 1)), count)
        self.fish[:, agents] = self.fish_goals[:, agents] = self._draw(WATER, (FISH, count))
        self.swimming[:, agents], self.full[agents], self.fish_strides[:, agents] = True, False, 1

    def play(self, actions: Actions) -> tuple[np.ndarray, np.ndarray]:
        self.place += self.heading * (actions.discrete[:, 0] * SPEED * SECONDS)
        self.place *= (AREA - REACH) / np.maximum(abs(self.place), AREA - REACH)
        self.heading *= _TURNS[actions.discrete[:, 1]]
        if (arrived := abs(self.fish_goals - self.fish) <= self.fish_strides).any():
            self.fish_goals[arrived] = self._draw(WATER, count := arrived.sum())
            self.fish_strides[arrived] = FISH_SPEED * SECONDS * self.random.uniform(0.5, 1.5, count)
        ways = self.fish_goals - self.fish
        self.fish += ways * (self.fish_strides / abs(ways))

        touched = self.swimming & (abs(self.fish - self.place) < REACH) & ~self.full
        caught, fed = touched.any(axis=0), self.full & (abs(self.baby - self.place) < REACH)
        self.swimming[touched.argmax(axis=0), self.agents] &= ~caught
        self.full ^= caught | fed
        return (caught | fed) - 1 / self.max_decisions, fed & ~self.swimming.any(axis=0)

    def sense(self) -> list[np.ndarray]:
        directions, to_baby = _RAYS.aim(self.heading), self.baby - self.place
        animals = to_discs(
            np.vstack([to_baby, self.fish - self.place]), ANIMAL_RADIUS + CAST_RADIUS, directions
        )
        fish = np.where(self.swimming[:, None], animals[1:], MISS).min(axis=0)
        middle = -self.place * directions.conj()
        rocks = middle.real + np.sqrt((AREA - CAST_RADIUS) ** 2 - middle.imag**2)
        distance = abs(to_baby)
        way, level = to_baby / np.maximum(distance, 1e-6), 0 * distance
        own = self.full, distance, way.real, level, way.imag, self.heading.real, level, self.heading.imag
        return [_RAYS.read(np.stack([animals[0], fish, rocks])), np.array(own, np.float32).T]

    def scripted_actions(self) -> Actions:
        nearest = np.where(self.swimming, abs(self.fish - self.place), MISS).argmin(axis=0)
        goal = np.where(self.full, self.baby, self.fish[nearest, self.agents])
        bearing = np.angle((goal - self.place) / self.heading)
        return discrete(abs(bearing) < 0.5, (bearing > 0.16) + 2 * (bearing < -0.16))

    def _draw(self, sector: tuple[tuple[int, int], ...], shape: int | tuple[int, int]) -> np.ndarray:
        bearings, distances = (self.random.uniform(*limits, shape) for limits in sector)
        return 1j * distances * np.exp(-1j * np.radians(bearings))

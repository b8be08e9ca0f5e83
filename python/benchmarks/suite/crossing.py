"""A chicken that crosses four lanes of traffic.

Users' habits: stacked rays, a raw position, a timer of the game's own that calls EndEpisode, and a reward
only for success. Places are complex numbers, x + iz.
"""

import numpy as np

from benchmarks.suite.rays import Rays, Stack, stacked, to_boxes
from benchmarks.suite.scene import TICK_SECONDS, Scene, vector, within
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

SECONDS = 5 * TICK_SECONDS  # between decisions
TIMER = 300  # decisions
SPEED, HALF_WIDTH, FAR_SIDE = 5.0, 5.0, 10.0  # of the chicken, and of where it can go
LANES = np.array([2, 4, 6, 8]).repeat(2)[:, None]  # each has two cars, half a loop apart
LOOP = 30.0  # the length of road on which a car comes round again
CAR_SPEEDS, CAR_CORNER, CHICKEN = (3, 7), 1.5 + 0.6j, 0.3 + 0.3j

CROSSING_REWARD = 1.0

RAYS = Rays(per_side=5, degrees=120, length=12, tags=1)  # cars
_DIRECTIONS = RAYS.aim(np.array([1j], dtype=np.complex64))
_MOVES = np.array([0, 1j, -1j, -1, 1], dtype=np.complex64) * SPEED * SECONDS


class Crossing(Scene):
    """Always faces the far side. It waits, or goes forwards, back, left or right."""

    spec = GameSpec(
        "Crossing",
        (stacked("RayPerceptionSensor", RAYS.size, 2), Sensor("VectorSensor_size2", (2,))),
        branches=(5,),
    )
    agents_in_scene = 32
    longest_episode = TIMER

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.position = np.zeros(agents, dtype=np.complex64)
        self.driven, self.speeds = np.zeros((2, len(LANES), agents), dtype=np.float32)
        self.age = np.zeros(agents, dtype=int)
        self._stack = Stack(agents, RAYS.size, 2)
        self._seen = self._stack.push(self._cast(self.agents))

    def step(self, actions: Actions) -> Tick:
        moved = self.position + _MOVES[actions.discrete[:, 0]]
        self.position[:] = within(moved.real, HALF_WIDTH) + 1j * np.maximum(moved.imag, 0)
        self.driven += self.speeds * SECONDS
        self.age += 1
        self._seen = self._stack.push(self._cast(self.agents))
        ways, touching = self._to_cars(self.agents), CAR_CORNER + CHICKEN
        hit = ((abs(ways.real) < touching.real) & (abs(ways.imag) < touching.imag)).any(axis=0)
        across = self.position.imag >= FAR_SIDE
        return self._report(CROSSING_REWARD * across, across | hit | (self.age >= TIMER))

    def _to_cars(self, agents: np.ndarray) -> np.ndarray:
        return (self.driven[:, agents] % LOOP - LOOP / 2 + 1j * LANES) - self.position[agents]

    def _cast(self, agents: np.ndarray) -> np.ndarray:
        return RAYS.read(to_boxes(self._to_cars(agents), CAR_CORNER, _DIRECTIONS).min(axis=0, keepdims=True))

    def _begin(self, agents: np.ndarray) -> None:
        lanes, cars = (len(LANES) // 2, len(agents)), np.arange(len(LANES))[:, None]
        self.speeds[:, agents] = self.random.uniform(*CAR_SPEEDS, lanes).repeat(2, 0) * (-1) ** (cars // 2)
        self.driven[:, agents] = self.random.uniform(0, LOOP, lanes).repeat(2, 0) + LOOP / 2 * cars
        self.position[agents] = self.age[agents] = 0
        self._seen = self._stack.restart(agents, self._cast(agents))

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        return [self._seen[agents], vector(self.position[agents].real, self.position[agents].imag)]

"""A warehouse, where a courier picks up a parcel and brings it to a depot while a forklift drives to and fro.

Users' habits: three branches, raw positions, a timer of the game's own that calls EndEpisode, and a reward
only for success, of 500. Places are complex numbers, x + iz.
"""

import numpy as np

from benchmarks.suite.scene import TICK_SECONDS, Scene, vector, within
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

SECONDS = 5 * TICK_SECONDS  # between decisions
TIMER = 200  # decisions
HALF_SIDE = 6.5  # of the floor that the courier's centre can reach
HEIGHT = 0.5  # of everything's centre
SPEED = 6.0
REACH = 1.5  # within which the parcel can be picked up, and is delivered
SPAWN_CORNER = 5 + 5j
AISLE = 2.0  # nothing starts nearer than this to the forklift's lane, which runs along x
FORKLIFT_SPEED = 3.0
FORKLIFT_REACH = 1.2

DELIVERY_REWARD = 500.0

_STRIDES = np.array([0, -1, 1], dtype=np.float32) * SPEED * SECONDS


class Courier(Scene):
    """Sees its position, the parcel's, the depot's, the forklift's x and way, and whether it has the parcel.

    One branch walks along x, one along z, and one picks up.
    """

    spec = GameSpec("Courier", (Sensor("VectorSensor_size12", (12,)),), branches=(3, 3, 2))
    agents_in_scene = 32
    longest_episode = TIMER

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.position, self.parcel, self.depot = np.zeros((3, agents), dtype=np.complex64)
        self.forklift, self.forklift_way = np.zeros((2, agents), dtype=np.float32)
        self.carrying = np.zeros(agents, dtype=bool)
        self.age = np.zeros(agents, dtype=int)

    def step(self, actions: Actions) -> Tick:
        x_and_z = self.position.view(np.float32)
        x_and_z[:] = within(x_and_z + _STRIDES[actions.discrete[:, :2]].ravel(), HALF_SIDE)
        self.carrying |= (actions.discrete[:, 2] == 1) & (abs(self.parcel - self.position) < REACH)
        np.copyto(self.parcel, self.position, where=self.carrying)
        self.forklift += self.forklift_way * (FORKLIFT_SPEED * SECONDS)
        self.forklift_way[self.forklift * self.forklift_way > HALF_SIDE] *= -1
        self.age += 1

        delivered = self.carrying & (abs(self.depot - self.position) < REACH)
        run_over = abs(self.position - self.forklift) < FORKLIFT_REACH
        return self._report(DELIVERY_REWARD * delivered, delivered | run_over | (self.age >= TIMER))

    def _begin(self, agents: np.ndarray) -> None:
        x, z = self.random.uniform(-1, 1, (2, 4, len(agents)))
        places = SPAWN_CORNER.real * x + 1j * (np.copysign(AISLE, z) + (SPAWN_CORNER.imag - AISLE) * z)
        self.position[agents], self.parcel[agents], self.depot[agents] = places[:3]
        self.forklift[agents], self.forklift_way[agents] = places[3].real, np.copysign(1, z[3])
        self.carrying[agents] = self.age[agents] = 0

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        places = self.position[agents], self.parcel[agents], self.depot[agents]
        columns = [column for place in places for column in (place.real, HEIGHT, place.imag)]
        return [vector(*columns, self.forklift[agents], self.forklift_way[agents], self.carrying[agents])]

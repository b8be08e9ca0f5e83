"""A top-down arena, where the player must shoot every zombie before one of them reaches it.

Users' habits: hybrid actions, rays with two tags, Max Step 0, and a reward only for success, of 100,000.
Places are complex numbers, x + iz.
"""

import numpy as np

from benchmarks.suite.rays import MISS, Rays, to_discs, to_walls
from benchmarks.suite.scene import TICK_SECONDS, Scene, vector, within
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

SECONDS = 5 * TICK_SECONDS  # between decisions
HALF_SIDE = 10.0
PLAYER_RADIUS = 0.5
PLAYER_SPEED = 4.0
TURN_SPEED = float(np.radians(240))
COOLDOWN = 4  # decisions from one shot to the next
ZOMBIES = 3
ZOMBIE_RADIUS = 0.75
ZOMBIE_SPEED = 1.0
SPAWN_DISTANCES = (7.0, 9.0)
CAST_RADIUS = 0.5  # of the sensor's spheres. A shot is a thin ray that stops at the first zombie

CLEARED_REWARD = 100_000.0

RAYS = Rays(per_side=7, degrees=90, length=20, tags=2)  # zombies and walls
_MOVES = np.array([0, 1, -1], dtype=np.float32) * PLAYER_SPEED * SECONDS


class Shooter(Scene):
    """Sees whether its gun is ready and how many zombies are left.

    The continuous action turns right. One branch stands, walks on or walks back, and the other fires.
    """

    spec = GameSpec(
        "Shooter",
        (Sensor("RayPerceptionSensor", (RAYS.size,)), Sensor("VectorSensor_size2", (2,))),
        continuous_size=1,
        branches=(3, 2),
    )
    agents_in_scene = 16
    longest_episode = 500

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.position, self.heading = np.zeros((2, agents), dtype=np.complex64)
        self.zombies = np.zeros((ZOMBIES, agents), dtype=np.complex64)
        self.alive = np.zeros((ZOMBIES, agents), dtype=bool)
        self.cooldown = np.zeros(agents, dtype=int)

    def step(self, actions: Actions) -> Tick:
        self.heading *= np.exp(within(actions.continuous[:, 0], 1.0) * (-1j * TURN_SPEED * SECONDS))
        walked = self.position + self.heading * _MOVES[actions.discrete[:, 0]]
        self.position = within(walked.view(np.float32), HALF_SIDE - PLAYER_RADIUS).view(np.complex64)
        offsets = self.zombies - self.position

        firing = (actions.discrete[:, 1] == 1) & (self.cooldown <= 0)
        self.cooldown = np.where(firing, COOLDOWN, self.cooldown) - 1
        ranges = np.where(
            self.alive & firing, to_discs(offsets, ZOMBIE_RADIUS, self.heading[None])[:, 0], MISS
        )
        self.alive[ranges.argmin(axis=0), self.agents] &= ranges.min(axis=0) == MISS

        distances, stride = abs(offsets), ZOMBIE_SPEED * SECONDS
        self.zombies -= offsets * (stride / np.maximum(distances, stride))
        bitten = (self.alive & (distances - stride < PLAYER_RADIUS + ZOMBIE_RADIUS)).any(axis=0)
        cleared = ~self.alive.any(axis=0)
        return self._report(CLEARED_REWARD * cleared, cleared | bitten)

    def _begin(self, agents: np.ndarray) -> None:
        bearings = np.exp(2j * np.pi * self.random.random((ZOMBIES, len(agents))))
        self.zombies[:, agents] = bearings * self.random.uniform(*SPAWN_DISTANCES, bearings.shape)
        self.alive[:, agents] = True
        self.position[agents] = self.cooldown[agents] = 0
        self.heading[agents] = 1j

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        place, alive = self.position[agents], self.alive[:, agents]
        directions = RAYS.aim(self.heading[agents])
        zombies = to_discs(self.zombies[:, agents] - place, ZOMBIE_RADIUS + CAST_RADIUS, directions)
        nearest = np.where(alive[:, None], zombies, MISS).min(axis=0, keepdims=True)
        walls = to_walls(place, (HALF_SIDE - CAST_RADIUS) * (1 + 1j), directions)
        return [
            RAYS.read(np.concatenate((nearest, walls))),
            vector(self.cooldown[agents] <= 0, alive.sum(axis=0)),
        ]

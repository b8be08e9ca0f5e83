"""A cube that collects three pellets in a room, and must not touch its walls.

Users' habits: rays, a raw position, two continuous actions, a timer of the game's own that calls EndEpisode,
and rewards of 5 to 15 for events alone. Places are complex numbers, x + iz.
"""

import numpy as np

from benchmarks.suite.rays import MISS, Rays, to_discs, to_walls
from benchmarks.suite.scene import TICK_SECONDS, Scene, vector, within
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

SECONDS = 5 * TICK_SECONDS  # between decisions
TIMER = 200  # decisions
ROOM, SPAWN, CUBE, PELLET, CAST_RADIUS = 7.0, 5.5, 0.5, 0.3, 0.5  # half of each side, or a radius
PELLETS = 3
SPEED, TURN_SPEED = 4.0, float(np.radians(200))

PELLET_REWARD, CLEARED_REWARD, LOST_REWARD = 10.0, 5.0, -15.0  # the last at a wall, or when time is up

RAYS = Rays(per_side=3, degrees=70, length=20, tags=2)  # pellets, walls


class Pellets(Scene):
    """Sees its position beside its rays. It turns right, and goes forwards."""

    spec = GameSpec(
        "Pellets",
        (Sensor("RayPerceptionSensor", (RAYS.size,)), Sensor("VectorSensor_size3", (3,))),
        continuous_size=2,
    )
    agents_in_scene = 32
    longest_episode = TIMER

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.position, self.heading = np.zeros((2, agents), dtype=np.complex64)
        self.pellets = np.zeros((PELLETS, agents), dtype=np.complex64)
        self.left = np.zeros((PELLETS, agents), dtype=bool)
        self.age = np.zeros(agents, dtype=int)

    def step(self, actions: Actions) -> Tick:
        turn, forwards = within(actions.continuous, 1.0).T
        self.heading *= np.exp(turn * (-1j * TURN_SPEED * SECONDS))
        self.position += self.heading * (forwards * SPEED * SECONDS)
        self.age += 1
        eaten = self.left & (abs(self.pellets - self.position) < CUBE + PELLET)
        self.left &= ~eaten
        cleared = ~self.left.any(axis=0)
        at_wall = np.maximum(abs(self.position.real), abs(self.position.imag)) > ROOM - CUBE
        lost = ~cleared & (at_wall | (self.age >= TIMER))
        rewards = PELLET_REWARD * eaten.sum(axis=0) + CLEARED_REWARD * cleared + LOST_REWARD * lost
        return self._report(rewards, cleared | lost)

    def _begin(self, agents: np.ndarray) -> None:
        x, z = self.random.uniform(-SPAWN, SPAWN, (2, PELLETS + 1, len(agents)))
        self.position[agents], self.pellets[:, agents] = x[0] + 1j * z[0], x[1:] + 1j * z[1:]
        self.heading[agents], self.left[:, agents], self.age[agents] = 1j, True, 0

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        place, directions = self.position[agents], RAYS.aim(self.heading[agents])
        pellets = to_discs(self.pellets[:, agents] - place, PELLET + CAST_RADIUS, directions)
        nearest = np.where(self.left[:, None, agents], pellets, MISS).min(axis=0, keepdims=True)
        walls = to_walls(place, (ROOM - CAST_RADIUS) * (1 + 1j), directions)
        return [RAYS.read(np.concatenate([nearest, walls])), vector(place.real, CUBE, place.imag)]

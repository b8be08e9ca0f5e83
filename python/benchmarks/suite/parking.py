"""A car that drives into the one free bay of a row.

Users' habits: raw positions, a timer of the game's own that calls EndEpisode (so Max Step is 0, and a
time-out arrives as a true end), rays with two tags, and a shaped reward with 100 for parking. Places are
complex numbers, x + iz.
"""

import numpy as np

from benchmarks.suite.rays import Rays, to_boxes, to_walls
from benchmarks.suite.scene import TICK_SECONDS, Scene, vector, within
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

SECONDS = 5 * TICK_SECONDS  # between decisions
TIMER = 200  # decisions
LOT = 12 + 10j  # the corner of the lot, seen from its centre
ORIGIN = -LOT  # positions are observed from the opposite corner
BAYS = (np.arange(-2, 3) * 3.5 + 6.5j).astype(np.complex64)
CAR = 0.9 + 2j  # the corner of a parked car. The driven one collides as two discs of the same width
START_ANGLE = float(np.radians(45))  # either side of facing the row

ACCELERATION = 5.0
DRAG = 0.8  # a second
WHEELBASE = 2.6
STEERING = float(np.radians(35))

PARKED_DISTANCE = 1.2
PARKED_ALIGNMENT = float(np.cos(np.radians(25)))  # nose first or tail first
PARKED_SPEED = 2.0

METRE_REWARD = 1.0  # for coming closer to the bay
STEP_REWARD = -0.01
CRASH_REWARD = -10.0
PARKED_REWARD = 100.0

RAYS = Rays(per_side=6, degrees=150, length=15, tags=2)  # cars and walls
_DISCS = np.array([[1], [-1]], dtype=np.float32) * (CAR.imag - CAR.real)
_TAKEN = np.array([np.delete(BAYS, free) for free in range(len(BAYS))]).T


class Parking(Scene):
    """Sees its position, the bay's, its heading and its speed. Steers right, and accelerates."""

    spec = GameSpec(
        "Parking",
        (Sensor("RayPerceptionSensor", (RAYS.size,)), Sensor("VectorSensor_size7", (7,))),
        continuous_size=2,
    )
    agents_in_scene = 12
    longest_episode = TIMER

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.position, self.heading, self.bay = np.zeros((3, agents), dtype=np.complex64)
        self.parked_cars = np.zeros((len(_TAKEN), agents), dtype=np.complex64)
        self.speed = np.zeros(agents, dtype=np.float32)
        self.age = np.zeros(agents, dtype=int)

    def step(self, actions: Actions) -> Tick:
        steering, throttle = within(actions.continuous, 1.0).T
        before = abs(self.bay - self.position)
        self.speed += (ACCELERATION * throttle - DRAG * self.speed) * SECONDS
        travel = self.speed * SECONDS
        self.heading *= np.exp(travel * np.tan(STEERING * steering) * (-1j / WHEELBASE))
        self.position += self.heading * travel
        self.age += 1

        distance, crashed = abs(self.bay - self.position), self._crashed()
        parked = (distance < PARKED_DISTANCE) & (abs(self.heading.imag) > PARKED_ALIGNMENT)
        parked &= (abs(self.speed) < PARKED_SPEED) & ~crashed
        shaping = STEP_REWARD + METRE_REWARD * (before - distance)
        rewards = shaping + PARKED_REWARD * parked + CRASH_REWARD * crashed
        return self._report(rewards, parked | crashed | (self.age >= TIMER))

    def _crashed(self) -> np.ndarray:
        discs = self.position + self.heading * _DISCS
        walls = np.minimum(LOT.real - abs(discs.real), LOT.imag - abs(discs.imag))
        offsets = self.parked_cars[:, None] - discs
        across, along = abs(offsets.real) - CAR.real, abs(offsets.imag) - CAR.imag
        cars = np.hypot(np.maximum(across, 0), np.maximum(along, 0)).min(axis=0)
        return np.minimum(walls, cars).min(axis=0) < CAR.real

    def _begin(self, agents: np.ndarray) -> None:
        x, z, turn = self.random.uniform(-1, 1, (3, len(agents)))
        self.position[agents] = 5 * x + 1j * (z - 5)
        self.heading[agents] = 1j * np.exp(1j * START_ANGLE * turn)
        self.speed[agents] = self.age[agents] = 0
        free = self.random.integers(len(BAYS), size=len(agents))
        self.bay[agents], self.parked_cars[:, agents] = BAYS[free], _TAKEN[:, free]

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        place, heading = self.position[agents], self.heading[agents]
        directions = RAYS.aim(heading)
        cars = to_boxes(self.parked_cars[:, agents] - place, CAR, directions).min(axis=0, keepdims=True)
        car, bay = place - ORIGIN, self.bay[agents] - ORIGIN
        return [
            RAYS.read(np.concatenate((cars, to_walls(place, LOT, directions)))),
            vector(car.real, car.imag, bay.real, bay.imag, heading.real, heading.imag, self.speed[agents]),
        ]

"""A rocket that falls from a height, and must come down slowly and upright on a pad.

Users' habits: raw positions, an angle in degrees, a shaped reward with large constants, and a timer of the
game's own that calls EndEpisode. Places are complex numbers, x + iy, from the pad.
"""

import numpy as np

from benchmarks.suite.scene import TICK_SECONDS, Scene, vector, within
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

SECONDS = 5 * TICK_SECONDS  # between decisions
TIMER = 300  # decisions
GRAVITY, THRUST, DRAG = 9.81, 18.0, 0.1
TORQUE, SPIN_DRAG = 3.0, 1.0
START_HEIGHTS, START_SPREAD, START_TILT = (15, 25), 10, 0.2
SKY = 25 + 40j  # the corner beyond which it is lost
PAD, SAFE_SPEED, SAFE_TILT = 4.0, 4.0, 0.35

LANDING_REWARD, CRASH_REWARD = 100.0, -50.0
METRE_REWARD = 1.0  # for coming closer to the pad
SPEED_REWARD = -2.0  # for each m/s at which it meets the ground


class Lander(Scene):
    """Sees its position and velocity, its tilt and its spin. The actions are the throttle and a torque."""

    spec = GameSpec("Lander", (Sensor("VectorSensor_size6", (6,)),), continuous_size=2)
    agents_in_scene = 32
    longest_episode = TIMER

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.position, self.velocity = np.zeros((2, agents), dtype=np.complex64)
        self.tilt, self.spin = np.zeros((2, agents), dtype=np.float32)  # to the left
        self.age = np.zeros(agents, dtype=int)

    def step(self, actions: Actions) -> Tick:
        throttle, torque = within(actions.continuous, 1.0).T
        self.spin += (TORQUE * torque - SPIN_DRAG * self.spin) * SECONDS
        self.tilt += self.spin * SECONDS
        push = 1j * (THRUST * (throttle + 1) / 2 * np.exp(1j * self.tilt) - GRAVITY)
        self.velocity += (push - DRAG * self.velocity) * SECONDS
        before = abs(self.position)
        self.position += self.velocity * SECONDS
        self.age += 1

        down, across, speed = self.position.imag <= 0, abs(self.position.real), abs(self.velocity)
        landed = down & (across < PAD) & (speed < SAFE_SPEED) & (abs(self.tilt) < SAFE_TILT)
        lost = (across > SKY.real) | (self.position.imag > SKY.imag) | (abs(self.tilt) > np.pi / 2)
        over = down | lost | (self.age >= TIMER)
        rewards = METRE_REWARD * (before - abs(self.position)) + SPEED_REWARD * speed * down
        return self._report(rewards + np.where(landed, LANDING_REWARD, CRASH_REWARD * over), over)

    def _begin(self, agents: np.ndarray) -> None:
        across, tilt = self.random.uniform(-1, 1, (2, len(agents)))
        self.position[agents] = START_SPREAD * across + 1j * self.random.uniform(*START_HEIGHTS, len(agents))
        self.tilt[agents] = START_TILT * tilt
        self.velocity[agents] = self.spin[agents] = self.age[agents] = 0

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        place, velocity, degrees = self.position[agents], self.velocity[agents], np.degrees(self.tilt[agents])
        return [vector(place.real, place.imag, velocity.real, velocity.imag, degrees, self.spin[agents])]

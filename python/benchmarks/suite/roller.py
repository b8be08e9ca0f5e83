"""The ball of Unity's tutorial, which rolls to a cube without falling off its platform.

Users' habits: raw positions on a platform that does not stand at the origin, Max Step 0, and a reward only
for success. As in the tutorial, the agent decides every 10 ticks, and a ball that reached its target rolls on
into the next episode. Places on the floor are complex numbers, x + iz.
"""

import numpy as np

from benchmarks.suite.scene import TICK_SECONDS, Scene, vector, within
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

DECISION_PERIOD = 10
PLATFORM = 15 - 10j  # its centre
HALF_SIDE = 5.0
HEIGHT = 0.5  # of the ball's centre and the target's
TARGET_SPREAD = 4.0
REACH = 1.42
ACCELERATION = 10 * 5 / 7  # the rest of the force spins the ball

_TICKS = np.arange(1, DECISION_PERIOD + 1)[:, None]
_SECONDS = _TICKS * TICK_SECONDS
_PUSHED = _SECONDS * (_SECONDS + TICK_SECONDS) / 2  # how far a unit of acceleration has moved the ball


class Roller(Scene):
    """Sees the target's position, its own, and its velocity. Pushes along x and z."""

    spec = GameSpec("RollerBall", (Sensor("VectorSensor_size8", (8,)),), continuous_size=2)
    agents_in_scene = 12
    longest_episode = 100

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.position, self.velocity, self.target = np.zeros((3, agents), dtype=complex)
        self.fallen = np.ones(agents, dtype=bool)

    def reset(self) -> Tick:
        self.fallen[:] = True
        return super().reset()

    def step(self, actions: Actions) -> Tick:
        force = within(actions.continuous, 1.0) * ACCELERATION
        push = force[:, 0] + 1j * force[:, 1]
        positions = self.position + self.velocity * _SECONDS + push * _PUSHED  # [tick, agent]
        off = np.maximum(abs(positions.real), abs(positions.imag)) > HALF_SIDE
        stops = off | (abs(positions - self.target) < REACH)
        over = stops.any(axis=0)
        last = np.where(over, stops.argmax(axis=0), DECISION_PERIOD - 1)
        self.position, self.fallen = positions[last, self.agents], off[last, self.agents]
        self.velocity += push * _SECONDS[last, 0]
        return self._report(over & ~self.fallen, over)

    def _begin(self, agents: np.ndarray) -> None:
        fallen = agents[self.fallen[agents]]
        self.position[fallen] = self.velocity[fallen] = 0
        x, z = self.random.uniform(-TARGET_SPREAD, TARGET_SPREAD, (2, len(agents)))
        self.target[agents] = x + 1j * z

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        target, ball = self.target[agents] + PLATFORM, self.position[agents] + PLATFORM
        speed = self.velocity[agents]
        return [
            vector(target.real, HEIGHT, target.imag, ball.real, HEIGHT, ball.imag, speed.real, speed.imag)
        ]

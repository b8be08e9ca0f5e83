"""An endless runner, who jumps over crates and stays under birds while the track speeds up.

Users' habits: a leftover branch of size 1, Max Step 0, tiny rewards, and raw distances.
"""

import numpy as np

from benchmarks.suite.scene import TICK_SECONDS, Scene, vector
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

DECISION_PERIOD = 5
JUMP_SPEED = 8.0
GRAVITY = 20.0
START_SPEED = 8.0
SPEED_UP = 0.025  # each decision, until obstacles come too quickly for anyone
GAPS = (12.0, 24.0)  # from one obstacle to the next
TOUCH = 0.8  # half the runner's width and half an obstacle's
CLEARANCE = 0.7  # feet below this hit a crate, and feet above it put the head in a bird's way
BIRD_SHARE = 0.25
BIRD_HEIGHT = 1.7

STEP_REWARD = 0.0001
PASSED_REWARD = 0.0005
CRASH_REWARD = -0.001

_AIR_TICKS = round(2 * JUMP_SPEED / GRAVITY / TICK_SECONDS)
_TICKS = np.arange(1, DECISION_PERIOD + 1)[:, None]
# By the ticks since take-off. From _AIR_TICKS on, the runner is on the ground.
_AIRBORNE = np.arange(_AIR_TICKS + DECISION_PERIOD + 1) < _AIR_TICKS
_SECONDS = np.arange(len(_AIRBORNE)) * TICK_SECONDS
_HEIGHT = _AIRBORNE * _SECONDS * (JUMP_SPEED - GRAVITY / 2 * _SECONDS)
_CLIMB = _AIRBORNE * (JUMP_SPEED - GRAVITY * _SECONDS)
_HIGH = _HEIGHT.round(6) >= CLEARANCE


class Jumper(Scene):
    """Sees its height, climb and speed, and the distance and height of two obstacles. Action 1 jumps."""

    spec = GameSpec("Jumper", (Sensor("VectorSensor_size7", (7,)),), branches=(2, 1))
    agents_in_scene = 12
    longest_episode = 2000

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.since_jump = np.zeros(agents, dtype=int)  # in ticks
        self.speed = np.zeros(agents)
        self.distance = np.zeros((2, agents))  # to the next obstacle and the one after
        self.bird = np.zeros((2, agents), dtype=bool)

    def step(self, actions: Actions) -> Tick:
        self.since_jump[(actions.discrete[:, 0] == 1) & (self.since_jump == _AIR_TICKS)] = 0
        ticks = self.since_jump + _TICKS  # [tick, agent]
        runs = self.speed * TICK_SECONDS * _TICKS
        crashed = ((abs(self.distance[0] - runs) < TOUCH) & (_HIGH[ticks] == self.bird[0])).any(axis=0)
        self.since_jump = np.minimum(ticks[-1], _AIR_TICKS)
        self.distance -= runs[-1]
        self.speed += SPEED_UP
        rewards = np.where(crashed, CRASH_REWARD, STEP_REWARD)
        if len(passed := ((self.distance[0] <= -TOUCH) & ~crashed).nonzero()[0]):
            rewards[passed] += PASSED_REWARD
            self._spawn(passed)
        return self._report(rewards, crashed)

    def _spawn(self, agents: np.ndarray) -> None:
        """Drops the nearest obstacle, and adds one behind the other."""
        self.distance[0, agents], self.bird[0, agents] = self.distance[1, agents], self.bird[1, agents]
        self.distance[1, agents] += self.random.uniform(*GAPS, len(agents))
        self.bird[1, agents] = self.random.random(len(agents)) < BIRD_SHARE

    def _begin(self, agents: np.ndarray) -> None:
        self.since_jump[agents] = _AIR_TICKS
        self.speed[agents] = START_SPEED
        self.distance[:, agents] = self.random.uniform(*GAPS, (2, len(agents))).cumsum(axis=0)
        self.bird[:, agents] = self.random.random((2, len(agents))) < BIRD_SHARE

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        ticks, speed = self.since_jump[agents], self.speed[agents]
        distance, height = self.distance[:, agents], self.bird[:, agents] * BIRD_HEIGHT
        return [vector(_HEIGHT[ticks], _CLIMB[ticks], speed, distance[0], height[0], distance[1], height[1])]

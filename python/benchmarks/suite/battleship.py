"""Battleship: fire at the cells of a sea until the hidden fleet is sunk.

Users' habits: one branch with an action for each cell, masks, a code for each cell as the observation, and
Max Step 0.
"""

import numpy as np

from benchmarks.suite.scene import Scene
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

SIDE = 8
FLEET = (4, 3, 3, 2)  # the ships' lengths
UNKNOWN, MISS, HIT = 0, 1, 2
HIT_REWARD, MISS_REWARD = 1.0, -0.2


def _berths(length: int) -> np.ndarray:
    """The cells of every place where such a ship may lie."""
    grid = np.arange(SIDE * SIDE).reshape(SIDE, SIDE)
    lines = np.concatenate([grid, grid.T])
    return np.lib.stride_tricks.sliding_window_view(lines, length, axis=1).reshape(-1, length)


_BERTHS = [_berths(length) for length in FLEET]


class Battleship(Scene):
    """Sees what each shot has found. Fires at a cell that it has not tried."""

    spec = GameSpec("Battleship", (Sensor("VectorSensor_size64", (SIDE * SIDE,)),), branches=(SIDE * SIDE,))
    agents_in_scene = 16
    longest_episode = SIDE * SIDE

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.ships = np.zeros((agents, SIDE * SIDE), dtype=bool)
        self.chart = np.zeros((agents, SIDE * SIDE), dtype=np.float32)

    def step(self, actions: Actions) -> Tick:
        targets = self.agents, actions.discrete[:, 0]
        hits = self.ships[targets] & (self.chart[targets] == UNKNOWN)
        self.chart[targets] = np.where(self.ships[targets], HIT, MISS)
        sunk = (self.chart == HIT).sum(axis=1) == sum(FLEET)
        return self._report(np.where(hits, HIT_REWARD, MISS_REWARD), sunk)

    def _masks(self) -> np.ndarray:
        return self.chart == UNKNOWN

    def _begin(self, agents: np.ndarray) -> None:
        self.ships[agents] = self.chart[agents] = 0
        for agent in agents.tolist():
            for berths in _BERTHS:
                self.ships[agent, self.random.choice(berths[~self.ships[agent, berths].any(axis=1)])] = True

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        return [self.chart[agents].copy()]

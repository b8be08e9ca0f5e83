"""Minesweeper: open every safe cell of a field, by the numbers of mines around those already open.

Users' habits: one branch with an action for each cell, masks, the cells' raw numbers as the observation, and
Max Step 0.
"""

import numpy as np

from benchmarks.suite.scene import Scene
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

SIDE, MINES = 6, 4
CLOSED = -1
SAFE_REWARD, MINE_REWARD, WIN_REWARD = 0.1, -1.0, 1.0

_PLACES = np.array(np.divmod(np.arange(SIDE * SIDE), SIDE))
_AROUND = (np.abs(_PLACES[:, :, None] - _PLACES[:, None]).max(axis=0) <= 1).astype(np.float32)


class Mines(Scene):
    """Sees each cell's number, or that it is closed. Opens a closed cell, and a 0 opens those around it."""

    spec = GameSpec("Mines", (Sensor("VectorSensor_size36", (SIDE * SIDE,)),), branches=(SIDE * SIDE,))
    agents_in_scene = 16
    longest_episode = SIDE * SIDE

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.mines, self.open = np.zeros((2, agents, SIDE * SIDE), dtype=bool)

    def step(self, actions: Actions) -> Tick:
        chosen = self.agents, actions.discrete[:, 0]
        blown, clear = self.mines[chosen], self.mines @ _AROUND == 0
        self.open[chosen] = True
        while (reached := ((self.open & clear) @ _AROUND > 0) & ~self.open).any():
            self.open |= reached
        won = (self.open != self.mines).all(axis=1)
        return self._report(np.where(blown, MINE_REWARD, np.where(won, WIN_REWARD, SAFE_REWARD)), blown | won)

    def _masks(self) -> np.ndarray:
        return ~self.open

    def _begin(self, agents: np.ndarray) -> None:
        self.mines[agents] = self.random.random((len(agents), SIDE * SIDE)).argsort() < MINES
        self.open[agents] = False

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        return [np.where(self.open[agents], self.mines[agents] @ _AROUND, np.float32(CLOSED))]

"""Knight: bring a chess knight to a marked square.

Users' habits: one branch with an action for each square, masks, raw coordinates as the observation, a reward
only for success, and a count of moves that calls EndEpisode.
"""

import numpy as np

from benchmarks.suite.scene import Scene, vector
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

SIDE = 6
MOST_MOVES = 8

_ROWS, _COLUMNS = np.divmod(np.arange(SIDE * SIDE), SIDE)
_JUMPS = np.abs((_ROWS[:, None] - _ROWS) * (_COLUMNS[:, None] - _COLUMNS)) == 2  # from a square to a square


class Knight(Scene):
    """Sees its square and the marked one. Names the square to jump to."""

    spec = GameSpec("Knight", (Sensor("VectorSensor_size4", (4,)),), branches=(SIDE * SIDE,))
    agents_in_scene = 16
    longest_episode = MOST_MOVES

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.square, self.goal, self.moves = np.zeros((3, agents), dtype=np.int64)

    def step(self, actions: Actions) -> Tick:
        wanted = actions.discrete[:, 0]
        self.square = np.where(_JUMPS[self.square, wanted], wanted, self.square)
        self.moves += 1
        arrived = self.square == self.goal
        return self._report(arrived, arrived | (self.moves == MOST_MOVES))

    def _masks(self) -> np.ndarray:
        return _JUMPS[self.square]

    def _begin(self, agents: np.ndarray) -> None:
        self.square[agents], self.moves[agents] = self.random.integers(SIDE * SIDE, size=len(agents)), 0
        further = self.random.integers(1, SIDE * SIDE, size=len(agents))
        self.goal[agents] = (self.square[agents] + further) % (SIDE * SIDE)

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        square, goal = self.square[agents], self.goal[agents]
        return [vector(_COLUMNS[square], _ROWS[square], _COLUMNS[goal], _ROWS[goal])]

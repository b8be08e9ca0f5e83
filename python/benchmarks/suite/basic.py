"""Unity's Basic: a line with a small prize three cells to the left, and a large one seven to the right.

It keeps the one-hot position among 20, the 3 actions, the rewards of 0.1 and 1 less 0.01 a step, and Max Step
0. It departs only in having 32 areas, where the scene has one.
"""

import numpy as np

from benchmarks.suite.scene import Scene
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

CELLS = 20
SMALL_GOAL, START, LARGE_GOAL = 7, 10, 17
SMALL_REWARD, LARGE_REWARD, STEP_REWARD = 0.1, 1.0, -0.01

_MOVES = np.array([0, -1, 1])
_ONE_HOT = np.eye(CELLS, dtype=np.float32)


class Basic(Scene):
    spec = GameSpec("Basic", (Sensor("Basic", (CELLS,)),), branches=(3,))
    agents_in_scene = 32
    longest_episode = 300

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.cell = np.zeros(agents, dtype=int)

    def step(self, actions: Actions) -> Tick:
        self.cell += _MOVES[actions.discrete[:, 0]]
        small, large = self.cell == SMALL_GOAL, self.cell == LARGE_GOAL
        return self._report(STEP_REWARD + SMALL_REWARD * small + LARGE_REWARD * large, small | large)

    def _begin(self, agents: np.ndarray) -> None:
        self.cell[agents] = START

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        return [_ONE_HOT[self.cell[agents]]]

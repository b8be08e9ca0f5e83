"""Unity's GridWorld as of its release 0.2, the last with a vector: walk to the goal, and not into the pit.

It keeps the 5x5 grid, the 6 coordinates divided by 6, the 4 moves without masks, the rewards of 1, -1 and
-0.01 a step, and Max Step 100. It departs in leaving out the camera, which showed the same, and in having 32
areas. Its tuned config is today's, which Unity uses with the camera alone.
"""

import numpy as np

from benchmarks.suite.twin import Twin
from dojo_sims.game import Actions, GameSpec, Sensor

SIDE = 5
GOAL_REWARD, PIT_REWARD, STEP_REWARD = 1.0, -1.0, -0.01

_PLACES = np.array([(x, z) for x in range(SIDE) for z in range(SIDE)])  # by cell
_MOVES = np.array([(0, 1), (0, -1), (-1, 0), (1, 0)])
_NEXT_CELLS = (_PLACES[:, None] + _MOVES).clip(0, SIDE - 1) @ (SIDE, 1)  # by cell and move
_SEEN = (_PLACES / (SIDE + 1)).astype(np.float32)


class VectorGrid(Twin):
    spec = GameSpec("GridWorld", (Sensor("VectorSensor_size6", (6,)),), branches=(4,))
    agents_in_scene = 32
    max_decisions = 100

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.cells = np.zeros((agents, 3), int)  # of the agent, the goal and the pit

    def begin(self, agents: np.ndarray) -> None:
        self.cells[agents] = self.random.random((len(agents), SIDE * SIDE)).argsort(axis=1)[:, :3]

    def play(self, actions: Actions) -> tuple[np.ndarray, np.ndarray]:
        cell, goal, pit = self.cells.T
        cell[:] = _NEXT_CELLS[cell, actions.discrete[:, 0]]
        won, lost = cell == goal, cell == pit
        return np.where(won, GOAL_REWARD, np.where(lost, PIT_REWARD, STEP_REWARD)), won | lost

    def sense(self) -> list[np.ndarray]:
        return [_SEEN.take(self.cells, axis=0).reshape(-1, 6)]

"""Snake on a walled board of 10 by 10 cells.

Users' habits: raw cells, Max Step 0, rewards of 10 for events alone, and a count of the game's own that ends
a hungry episode. A cell is a complex number, x + iz.
"""

import numpy as np

from benchmarks.suite.scene import Scene, vector
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

SIDE = 10
START_LENGTH = 3
MOST_HUNGER = 100  # moves without an apple
APPLE_REWARD, DEATH_REWARD = 10.0, -10.0

_TURNS = np.array([1, 1j, -1j])
_ROW = SIDE + 2  # with the walls
_WALLS = np.pad(np.zeros((SIDE, SIDE), dtype=bool), 1, constant_values=True).ravel()
_CELLS = (np.arange(_ROW**2) % _ROW) + 1j * (np.arange(_ROW**2) // _ROW)


def _index(cells: np.ndarray) -> np.ndarray:
    return (cells.real + _ROW * cells.imag).astype(int)


class Snake(Scene):
    """Sees its head, the way to the apple, its heading, and whether each move would kill it.

    It goes straight on, left or right.
    """

    spec = GameSpec("Snake", (Sensor("VectorSensor_size9", (9,)),), branches=(3,))
    agents_in_scene = 32
    longest_episode = 1000

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.head, self.heading, self.apple = np.zeros((3, agents), dtype=complex)
        self.body = np.zeros((agents, _ROW**2), dtype=int)  # for how many more moves each cell is taken
        self.length, self.hunger = np.zeros((2, agents), dtype=int)

    def step(self, actions: Actions) -> Tick:
        self.heading *= _TURNS[actions.discrete[:, 0]]
        dead = self._deadly(self.agents, self.head + self.heading)
        self.head += self.heading * ~dead
        ate = self.head == self.apple
        self.body -= (self.body > 0) & ~ate[:, None]
        self.length += ate
        self.body[self.agents, _index(self.head)] = self.length
        self.hunger = np.where(ate, 0, self.hunger + 1)
        self._drop_apples(ate.nonzero()[0])
        return self._report(APPLE_REWARD * ate + DEATH_REWARD * dead, dead | (self.hunger >= MOST_HUNGER))

    def _deadly(self, agents: np.ndarray, cells: np.ndarray) -> np.ndarray:
        return _WALLS[_index(cells)] | (self.body[agents, _index(cells)] > 1)  # the tail moves on

    def _drop_apples(self, agents: np.ndarray) -> None:
        free = (self.body[agents] == 0) & ~_WALLS
        self.apple[agents] = _CELLS[(self.random.random(free.shape) + free).argmax(axis=1)]

    def _begin(self, agents: np.ndarray) -> None:
        middle = SIDE // 2 * (1 + 1j)
        self.head[agents], self.heading[agents], self.length[agents] = middle, 1, START_LENGTH
        self.body[agents] = self.hunger[agents] = 0
        behind = np.arange(START_LENGTH)
        self.body[agents[:, None], _index(middle - behind)] = START_LENGTH - behind
        self._drop_apples(agents)

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        head, heading = self.head[agents], self.heading[agents]
        way, dangers = (
            self.apple[agents] - head,
            self._deadly(self.agents[agents], head + _TURNS[:, None] * heading),
        )
        return [vector(head.real, head.imag, way.real, way.imag, heading.real, heading.imag, *dangers)]

"""2048: slide the tiles of a 4x4 board, and merge equal ones, until nothing can move.

Users' habits: decisions on demand, masks, raw tile values as observations, the game's own score as the
reward, and Max Step 0. A board asks for its next move when its animation ends, which takes longer after a
merge.
"""

from functools import cache

import numpy as np

from benchmarks.suite.scene import Scene
from dojo_sims.game import Actions, Decisions, Endings, GameSpec, Sensor, Tick

FOUR_SHARE = 0.1  # of new tiles; the others are twos
LARGEST = 15  # a cell holds its tile's power of two, in four bits, and 0 if it is empty

_GRID = np.arange(16).reshape(4, 4)
# For left, right, up and down, the cells of the four lines. Each line starts at the wall that it slides to.
_LINES = np.array([_GRID, _GRID[:, ::-1], _GRID.T, _GRID.T[:, ::-1]])
_DIGITS = 16 ** np.arange(4)  # which turn a line into its number
_VALUES = np.array([0, *2 ** np.arange(1, LARGEST + 1)], dtype=np.float32)


def _packed(lines: np.ndarray) -> np.ndarray:
    return np.take_along_axis(lines, np.argsort(lines == 0, axis=1, kind="stable"), axis=1)


@cache
def _slides() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By a line's number: its cells after a slide, the points scored, and whether anything moved."""
    before = (np.arange(16**4)[:, None] // _DIGITS % 16).astype(np.uint8)
    lines, points = _packed(before), np.zeros(len(before), dtype=np.float32)
    for cell in range(3):
        tile = lines[:, cell]
        merged = (tile == lines[:, cell + 1]) & (tile > 0) & (tile < LARGEST)
        lines[merged, cell] += 1
        lines[merged, cell + 1] = 0
        points[merged] += _VALUES[lines[merged, cell]]
    after = _packed(lines)
    return after, points, (after != before).any(axis=1)


class Tiles(Scene):
    """Sees the 16 tiles row by row. Slides left, right, up or down, where that moves a tile."""

    spec = GameSpec("Tiles", (Sensor("VectorSensor_size16", (16,)),), branches=(4,))
    agents_in_scene = 16
    longest_episode = 5000

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.slid, self.points, self.moves = _slides()
        self.board = np.zeros((agents, 16), dtype=np.uint8)
        self.unreported = np.zeros(agents, dtype=np.float32)  # points
        self.asking = self.agents

    def reset(self) -> Tick:
        self._begin(self.agents)
        return Tick(self._ask(self.agents, self._movable(self.board)))

    def step(self, actions: Actions) -> Tick:
        movers, cells = self.asking, _LINES[actions.discrete[:, 0]]
        boards = movers[:, None, None]
        lines = self.board[boards, cells] @ _DIGITS
        self.board[boards, cells] = self.slid[lines]
        self.unreported[movers] = self.points[lines].sum(axis=1)
        self._spawn(movers[self.moves[lines].any(axis=1)])

        allowed, ended = self._movable(self.board), None
        if len(done := (~allowed.any(axis=1)).nonzero()[0]):
            ended = Endings(done, self._observe(done), self.unreported[done], np.zeros(len(done), dtype=bool))
            self._begin(done)
            allowed[done] = self._movable(self.board[done])
        ready = np.ones(len(self.agents), dtype=bool)
        ready[movers] = self.unreported[movers] == 0
        # Unity sends nothing while every board is busy.
        return Tick(self._ask(ready.nonzero()[0] if ready.any() else self.agents, allowed), ended)

    def _ask(self, agents: np.ndarray, allowed: np.ndarray) -> Decisions:
        self.asking = agents
        return Decisions(agents, self._observe(agents), self.unreported[agents], allowed[agents])

    def _movable(self, boards: np.ndarray) -> np.ndarray:
        return self.moves[boards[:, _LINES] @ _DIGITS].any(axis=2)

    def _spawn(self, agents: np.ndarray) -> None:
        draws = self.random.random((len(agents), 17))
        cells = (draws[:, :16] + (self.board[agents] == 0)).argmax(axis=1)
        self.board[agents, cells] = 1 + (draws[:, 16] < FOUR_SHARE)

    def _begin(self, agents: np.ndarray) -> None:
        self.board[agents] = self.unreported[agents] = 0
        self._spawn(agents)
        self._spawn(agents)

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        return [_VALUES[self.board[agents]]]

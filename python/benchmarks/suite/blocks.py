"""Blocks: drop pieces of four cells into a well, where full rows vanish, until one no longer fits.

Users' habits: one branch with an action for each turn and column, masks, the raw heights of the columns as
the observation, the game's own score as the reward, and Max Step 0.
"""

import numpy as np

from benchmarks.suite.scene import Scene
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

WIDTH, HEIGHT, TURNS = 10, 12, 4
PIECE_REWARD, ROW_REWARD = 1.0, 10.0
SHAPES = ("xxxx", "xx/xx", "xxx/.x.", "xxx/x..", "xxx/..x", "xx./.xx", ".xx/xx.")


def _cells(shape: str, turn: int) -> np.ndarray:
    """[2, 4]: the rows of a turned piece's cells, counted from its bottom, and their columns."""
    filled = np.array([[cell == "x" for cell in row] for row in shape.split("/")])
    return np.array(np.rot90(filled, turn)[::-1].nonzero())


_CELLS = np.array([[_cells(shape, turn) for turn in range(TURNS)] for shape in SHAPES])
_FITS = (_CELLS[:, :, 1].max(-1, keepdims=True) + np.arange(WIDTH) < WIDTH).reshape(len(SHAPES), -1)


class Blocks(Scene):
    """Sees each column's height and which piece is next. Chooses its turn and its leftmost column."""

    spec = GameSpec("Blocks", (Sensor("VectorSensor_size17", (17,)),), branches=(TURNS * WIDTH,))
    agents_in_scene = 16
    longest_episode = 500

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.well = np.zeros((agents, HEIGHT + 4, WIDTH), dtype=bool)  # with room for the piece that ends it
        self.piece = np.zeros(agents, dtype=np.int64)

    def step(self, actions: Actions) -> Tick:
        turn, left = np.divmod(actions.discrete[:, 0], WIDTH)
        rows, columns = _CELLS[self.piece, turn].transpose(1, 0, 2)
        columns = columns + np.minimum(left, WIDTH - 1 - columns.max(axis=1))[:, None]
        agents = self.agents[:, None]
        bottom = (self._heights()[agents, columns] - rows).max(axis=1, keepdims=True)
        self.well[agents, bottom + rows, columns] = True

        full = self.well.all(axis=2)
        self.well[full] = False
        self.well = self.well[agents, full.argsort(axis=1, kind="stable")]
        self.piece = self.random.integers(len(SHAPES), size=len(self.agents))
        over = self.well[:, HEIGHT:].any(axis=(1, 2))
        return self._report(PIECE_REWARD * ~over + ROW_REWARD * full.sum(axis=1), over)

    def _heights(self) -> np.ndarray:
        return (self.well * np.arange(1, HEIGHT + 5)[:, None]).max(axis=1)

    def _masks(self) -> np.ndarray:
        return _FITS[self.piece]

    def _begin(self, agents: np.ndarray) -> None:
        self.well[agents], self.piece[agents] = False, self.random.integers(len(SHAPES), size=len(agents))

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        return [np.hstack([self._heights(), np.eye(len(SHAPES))[self.piece]]).astype(np.float32)[agents]]

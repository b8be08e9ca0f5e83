"""Unity's Match3 with vector observations: swap two neighbours so that three of a colour line up.

It keeps the board of 9 rows and 8 columns, the one-hot colours and special types, the 127 masked swaps in
Unity's order, the reward of 0.01 a point, and the interruption after 500 moves. It departs in having 32
boards, always of the full size, where later releases can vary it.
"""

import numpy as np

from benchmarks.suite.twin import Twin
from dojo_sims.game import Actions, GameSpec, Sensor

ROWS, COLUMNS, COLOURS = 9, 8, 6
CELLS = ROWS * COLUMNS  # counted row by row from the bottom
SPECIAL_TYPES = 3  # which are worth 1, 2 and 3 points
POINT_REWARD = 0.01

# A piece is four times its colour, plus its special type. New ones are drawn evenly from these.
_NEW_PIECES = (4 * np.arange(COLOURS)[:, None] + ([0] * 7 + [1, 1, 2])).astype(np.uint8).ravel()
_GRID = np.arange(CELLS).reshape(ROWS, COLUMNS)
SWAPS = np.array(
    [(cell, cell + 1) for cell in _GRID[:, :-1].flat] + [(cell, cell + COLUMNS) for cell in _GRID[:-1].flat]
)


def _partners(source: int, target: int) -> np.ndarray:
    """The four pairs of cells with which a piece may line up after this move. `CELLS` is off the board."""
    start, end = (complex(*divmod(cell, COLUMNS)) for cell in (source, target))
    pairs = end + (end - start) * np.array([(1, 2), (1j, 2j), (-1j, -2j), (1j, -1j)])
    return np.pad(_GRID, 2, constant_values=CELLS)[pairs.real.astype(int) + 2, pairs.imag.astype(int) + 2]


_MOVED = np.concatenate((SWAPS, SWAPS[:, ::-1]))  # from and to, for each piece of each swap
_PARTNERS = np.array([_partners(*move) for move in _MOVED]).T.copy()  # [2, 4, moves]
_COLOUR_CODES, _TYPE_CODES = np.eye(COLOURS, dtype=np.float32), np.eye(SPECIAL_TYPES, dtype=np.float32)


def lined_up(boards: np.ndarray) -> np.ndarray:
    """Which pieces of [rows, columns, boards] lie in a line of three or more."""
    colours, found = boards >> 2, np.zeros(boards.shape, bool)
    for lines, marks in (colours, found), (colours.swapaxes(0, 1), found.swapaxes(0, 1)):
        twos = lines[1:] == lines[:-1]
        threes = twos[1:] & twos[:-1]
        marks[:-2] |= threes
        marks[1:-1] |= threes
        marks[2:] |= threes
    return found


def matching_swaps(pieces: np.ndarray) -> np.ndarray:
    """[boards, swaps], from the pieces as [cells, boards]."""
    colours = np.full((CELLS + 1, pieces.shape[1]), COLOURS, np.uint8)
    colours[:-1] = pieces >> 2
    first, second = colours.take(_PARTNERS, axis=0) == colours.take(_MOVED[:, 0], axis=0)
    return (first & second).reshape(8, len(SWAPS), -1).any(axis=0).T.copy()


class Match3(Twin):
    spec = GameSpec(
        "Match3VectorObs",
        (
            Sensor("Match3 Sensor (cells)", (CELLS * COLOURS,)),
            Sensor("Match3 Sensor (special)", (CELLS * SPECIAL_TYPES,)),
        ),
        branches=(len(SWAPS),),
    )
    agents_in_scene = 32
    max_decisions = 500
    masks: np.ndarray

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.pieces = np.zeros((CELLS, agents), np.uint8)

    def begin(self, agents: np.ndarray) -> None:
        """Deals until there is a swap to make."""
        while len(agents):
            self.pieces[:, agents] = self._draw(CELLS, len(agents))
            self._settle(agents)
            self.masks = matching_swaps(self.pieces)
            agents = agents[~self.masks[agents].any(axis=1)]

    def play(self, actions: Actions) -> tuple[np.ndarray, bool]:
        chosen = actions.discrete[:, 0]
        movers = self.masks[self.agents, chosen].nonzero()[0]
        cells = SWAPS[chosen[movers]].T
        self.pieces[cells, movers] = self.pieces[cells[::-1], movers]
        points = self._settle(self.agents)
        self.masks = matching_swaps(self.pieces)
        self.begin((~self.masks.any(axis=1)).nonzero()[0])
        return POINT_REWARD * points, False

    def sense(self) -> list[np.ndarray]:
        pieces, count = self.pieces.T, len(self.agents)
        return [
            _COLOUR_CODES.take(pieces >> 2, axis=0).reshape(count, -1),
            _TYPE_CODES.take(pieces & 3, axis=0).reshape(count, -1),
        ]

    def _settle(self, agents: np.ndarray) -> np.ndarray:
        """Clears lines and lets pieces fall until no line is left. Returns every board's points."""
        points = np.zeros(len(self.agents))
        while len(agents):
            boards = self.pieces.take(agents, axis=1).reshape(ROWS, COLUMNS, -1)
            cleared = lined_up(boards)
            earned = (((boards & 3) + 1) * cleared).sum(axis=(0, 1))
            points[agents] += earned
            boards[cleared] = self._draw(np.count_nonzero(cleared))
            stacks = boards.reshape(ROWS, -1)
            order = cleared.reshape(ROWS, -1).argsort(axis=0, kind="stable")  # the new pieces go on top
            self.pieces[:, agents] = stacks[order, np.arange(stacks.shape[1])].reshape(CELLS, -1)
            agents = agents[earned > 0]
        return points

    def _draw(self, *shape: int) -> np.ndarray:
        return _NEW_PIECES[self.random.integers(len(_NEW_PIECES), size=shape)]

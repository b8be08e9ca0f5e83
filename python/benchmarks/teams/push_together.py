"""Unity's Cooperative PushBlock: three cubes push six blocks to the strip, and larger blocks need more cubes.

It keeps the group's rewards (1, 2 and 3 for the sizes, less 0.5 over a whole episode), the limit of 5,000
ticks, and PushBlock's court, actions and decision period. A block that scores is removed.

It differs: rays stand in for the grid sensor; blocks neither turn nor touch each other, and cubes pass
through each other; a cube has no inertia; and a block moves only while 1, 2 or 3 cubes push the same face.
"""

import numpy as np

from benchmarks.suite.push_block import CAST_RADIUS, COURT, CUBE, DECISION_PERIOD, GOAL_EDGE, MAX_TICKS
from benchmarks.suite.rays import MISS, Rays, to_boxes, to_discs, to_walls
from benchmarks.suite.twin import discrete, within
from dojo_sims import plane
from dojo_sims.game import Actions, Decisions, Endings, Game, GameSpec, Sensor, Tick

MEMBERS = 3
NEEDS = np.array([1, 1, 2, 2, 3, 3])  # the cubes that move each block, and its reward
HALVES = 0.25 + 0.5 * NEEDS  # of a block's side
MAX_DECISIONS = MAX_TICKS // DECISION_PERIOD
STRIDE = 0.8  # in a decision

# By action: nothing, forwards, backwards, turn right, turn left, step left, step right.
_MOVES = STRIDE * np.array([0, 1, -1, 0, 0, 0.75j, -0.75j])
_TURNS = np.exp(1j * np.radians([0, 0, 0, -20, 20, 0, 0]))
_FACES = np.array([1, 1j, -1, -1j])  # the ways in which a block is pushed
_START_CELLS = 4.5 * (np.arange(-2, 3)[:, None] + 1j * np.arange(-1, 2)).ravel() + 1j
_RAYS = Rays(per_side=6, degrees=160, length=20, tags=6)  # three sizes, mate, goal, wall


class PushTogether(Game):
    spec = GameSpec("PushTogether", (Sensor("RayPerceptionSensor", (_RAYS.size,)),), branches=(7,))

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        courts = self.require_multiple(MEMBERS)
        self.groups = 1 + self.agents // MEMBERS
        self.cubes, self.headings = np.zeros((2, courts, MEMBERS), complex)
        self.blocks, self.left = np.zeros((courts, len(NEEDS)), complex), np.ones((courts, len(NEEDS)), bool)
        self.age = np.zeros(courts, int)

    def reset(self) -> Tick:
        self._begin(np.arange(len(self.age)))
        return Tick(self._decisions(np.zeros(len(self.agents), np.float32)))

    def step(self, actions: Actions) -> Tick:
        chosen = actions.discrete[:, 0].reshape(self.cubes.shape)
        self.headings *= _TURNS[chosen]
        self.cubes += self.headings * _MOVES[chosen]
        # A block gives way as far as the cubes that it needs have all entered one face.
        depths = np.sort(self._overlaps(), axis=1)[:, MEMBERS - NEEDS, np.arange(len(NEEDS))]
        self.blocks = _inside(self.blocks + depths @ _FACES, HALVES)
        self.cubes = _inside(self.cubes - self._overlaps().sum(axis=2) @ _FACES, CUBE)
        scored = self.left & (self.blocks.imag - HALVES <= GOAL_EDGE)
        self.left &= ~scored
        self.age += 1

        paid = np.float32(scored @ NEEDS - 0.5 / MAX_DECISIONS).repeat(MEMBERS)
        cleared = ~self.left.any(axis=1)
        over = cleared | (self.age >= MAX_DECISIONS)
        ended = None
        if len(agents := np.flatnonzero(over.repeat(MEMBERS))):
            own, cut = np.zeros(len(agents), np.float32), ~cleared[agents // MEMBERS]
            ended = Endings(agents, [self._observe()[agents]], own, cut, paid[agents], self.groups[agents])
            paid[agents] = 0
            self._begin(np.flatnonzero(over))
        return Tick(self._decisions(paid), ended)

    def scripted_actions(self) -> Actions:
        """All face the strip, go round behind the block that is nearest to it, and push."""
        chosen = np.where(self.left, self.blocks.imag, np.inf).argmin(axis=1)[:, None]
        gaps, reach = self.cubes - np.take_along_axis(self.blocks, chosen, 1), HALVES[chosen] + CUBE
        beside = np.where(gaps.real < 0, -1, 1) * (reach + 0.6) + 9j * (abs(gaps.real) > reach)
        behind = np.where(abs(gaps.real) < 0.6, -2j, 1j * (reach + 0.5))
        wanted = (np.where(gaps.imag > reach - 0.1, behind, beside) - gaps) * self.headings.conj()
        wanted += plane.scatter(self.random, 0.2 + 0.2j, *wanted.shape) * abs(wanted)  # to get unstuck
        moves, off = abs(wanted[..., None] - _MOVES).argmin(axis=-1), np.angle(1j * self.headings, deg=True)
        return discrete(np.where(abs(off) > 10, np.where(off > 0, 3, 4), moves).ravel())

    def _overlaps(self) -> np.ndarray:
        """[courts, cubes, blocks, faces]: how far each cube is inside each block, at the nearest face."""
        along = ((self.blocks[:, None] - self.cubes[..., None])[..., None] * _FACES.conj()).real
        depths = (HALVES + CUBE)[:, None] - along
        nearest = depths == depths.min(axis=-1, keepdims=True)
        return np.maximum(depths, 0) * nearest * self.left[:, None, :, None]

    def _begin(self, courts: np.ndarray) -> None:
        order = self.random.random((len(courts), len(_START_CELLS))).argsort(axis=1)[
            :, : MEMBERS + len(NEEDS)
        ]
        places = _START_CELLS[order] + plane.scatter(self.random, 0.5 + 0.5j, *order.shape)
        self.cubes[courts], self.blocks[courts] = places[:, :MEMBERS], places[:, MEMBERS:]
        self.headings[courts] = np.exp(2j * np.pi * self.random.random((len(courts), MEMBERS)))
        self.left[courts], self.age[courts] = True, 0

    def _observe(self) -> np.ndarray:
        cubes, directions = self.cubes.ravel(), _RAYS.aim(self.headings.ravel())
        blocks, mates, left = (
            each.repeat(MEMBERS, axis=0).T for each in (self.blocks, self.cubes, self.left)
        )
        to_blocks = to_boxes(blocks - cubes, (HALVES[:, None] + CAST_RADIUS / 2) * (1 + 1j), directions)
        distances = [
            np.where(left[:, None], to_blocks, MISS).reshape(3, 2, *directions.shape).min(axis=1),
            to_discs(mates - cubes, CUBE + CAST_RADIUS, directions).min(axis=0, keepdims=True),
            [np.maximum(cubes.imag - GOAL_EDGE, 1e-6) / np.maximum(-directions.imag, 1e-9)],
            to_walls(cubes, COURT * (1 + 1j), directions),
        ]
        return _RAYS.read(np.concatenate(distances))

    def _decisions(self, paid: np.ndarray) -> Decisions:
        return Decisions(self.agents, [self._observe()], np.zeros_like(paid), None, paid, self.groups)


def _inside(places: np.ndarray, half: np.ndarray | float) -> np.ndarray:
    """Within the walls, and short of the strip, whose face is solid."""
    return within(places.real, COURT - half) + 1j * np.clip(
        places.imag, GOAL_EDGE + half - 0.01, COURT - half
    )

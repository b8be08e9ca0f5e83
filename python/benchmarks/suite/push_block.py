"""Unity's PushBlock: a cube pushes a block to the strip along one side of a walled court.

It keeps the two fans of 7 sphere casts stacked 3 deep, the 7 actions, the reward of 5 less 1/5000 a tick, Max
Step 5000, the decision period of 5, and the scene's sizes, masses, drags, friction and starts. As there, an
agent keeps its heading from one episode to the next. The scene's own script pays 5; its manual says 1.

It simplifies: nothing leaves the ground; the walls have no friction; a turn of 20 degrees is made at once;
and the upper fan, which only grazes the top of the walls in Unity, always sees them. It reads no parameters.
"""

import numpy as np

from benchmarks.suite.rays import MISS, Rays, stacked, to_rounded_boxes, to_walls
from benchmarks.suite.twin import (
    CONTACT_OFFSET,
    FRICTION,
    GRAVITY,
    TICK_SECONDS,
    Twin,
    after_friction,
    discrete,
    floats,
    within,
)
from dojo_sims.game import Actions, GameSpec, Tick

DECISION_PERIOD = 5
MAX_TICKS = 5000
GOAL_REWARD = 5.0

COURT = 12.5  # half of each side, as are the next two
CUBE = 0.5
BLOCK = 1.0
GOAL_EDGE = -8.3  # the z of the strip's face, which is solid
START_SPREAD = 6.25
START_CLEARANCE = 2.5
CAST_RADIUS = 0.5

# By action: nothing, forwards, backwards, turn right, turn left, step left, step right.
_PUSHES = 3 * np.array([0, 1, -1, 0, 0, 0.75j, -0.75j], np.complex64)  # the speed gained in a tick
_TURNS = np.exp(1j * np.radians([0, 0, 0, -20, 20, 0, 0])).astype(np.complex64)
_AFTER_DRAG = 1 - TICK_SECONDS * np.array([[4], [0.5]], np.float32)
_SLIDING_LOSS = FRICTION / 2 * 2.5 * GRAVITY * TICK_SECONDS  # averaged with a ground that has no friction
_BLOCK_CORNER = np.array([[BLOCK * (1 + 1j)]], np.complex64)
_OPPOSITE = np.array([[-1], [1]], np.float32)
_RAYS = Rays(per_side=3, degrees=90, length=12, tags=3)  # block, goal, wall


class PushBlock(Twin):
    spec = GameSpec(
        "PushBlock",
        (stacked("OffsetRayPerceptionSensor", _RAYS.size, 3), stacked("RayPerceptionSensor", _RAYS.size, 3)),
        branches=(7,),
    )
    agents_in_scene = 32
    max_decisions = MAX_TICKS // DECISION_PERIOD

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.places = np.zeros((2, agents), np.complex64)  # the cubes, then the blocks
        self.velocities = np.zeros((2, agents), np.complex64)
        self.headings = np.zeros(agents, np.complex64)

    def reset(self) -> Tick:
        self.headings[:] = -1j
        return super().reset()

    def begin(self, agents: np.ndarray) -> None:
        self.velocities[:, agents] = 0
        for body in 1, 0:
            left = agents
            while len(left):
                drawn = self.scatter(START_SPREAD * (1 + 1j), len(left))
                crowded = drawn.imag < GOAL_EDGE + START_CLEARANCE
                if body == 0:
                    gaps = drawn - self.places[1, left]
                    crowded |= np.maximum(abs(gaps.real), abs(gaps.imag)) < BLOCK + START_CLEARANCE
                self.places[body, left] = drawn
                left = left[crowded]

    def play(self, actions: Actions) -> tuple[np.ndarray, np.ndarray]:
        places, velocities, chosen = self.places, self.velocities, actions.discrete[:, 0]
        self.headings *= _TURNS[chosen]
        self.headings /= np.abs(self.headings)
        pushes = self.headings * _PUSHES[chosen]

        # Two squares overlap unless one of their four axes parts them.
        axes = np.empty((4, len(chosen)), np.complex64)
        axes[0], axes[1], axes[2], axes[3] = 1, 1j, self.headings, 1j * self.headings
        widening = np.abs(self.headings.real) + np.abs(self.headings.imag)
        reaches = np.empty(axes.shape, np.float32)
        reaches[:2], reaches[2:] = BLOCK + CUBE * widening, CUBE + BLOCK * widening
        reaches += CONTACT_OFFSET
        high = np.full(places.shape, (COURT - BLOCK) * (1 + 1j), np.complex64)
        high[0] = (COURT - CONTACT_OFFSET - CUBE * widening) * (1 + 1j)
        low = (GOAL_EDGE + COURT) * 1j - high
        flat, low, high = floats(places), floats(low), floats(high)

        touched = False
        for _ in range(DECISION_PERIOD):
            velocities[0] += pushes
            velocities *= after_friction(velocities, _SLIDING_LOSS) * _AFTER_DRAG
            places += velocities * TICK_SECONDS
            if contact := self._contact(axes, reaches):
                self._collide(*contact)
                touched = True
            inside = np.minimum(np.maximum(flat, low), high)
            floats(velocities)[inside != flat] = 0
            flat[:] = inside
        if touched and (contact := self._contact(axes, reaches)):  # a block against a wall does not give way
            places[0] -= contact[0] * contact[1]

        scored = places[1].imag <= GOAL_EDGE + BLOCK + CONTACT_OFFSET
        return scored * GOAL_REWARD - DECISION_PERIOD / MAX_TICKS, scored

    def sense(self) -> list[np.ndarray]:
        cubes, directions = self.places[0], _RAYS.aim(self.headings)
        distances = np.full((3, *directions.shape), MISS)
        distances[2] = to_walls(cubes, COURT * (1 + 1j), directions)
        upper = _RAYS.read(distances)
        offsets = self.places[1:] - cubes
        distances[0] = to_rounded_boxes(offsets, _BLOCK_CORNER, CAST_RADIUS, directions)
        distances[1] = np.maximum(cubes.imag - GOAL_EDGE - CAST_RADIUS, 1e-6) / np.maximum(
            -directions.imag, 1e-9
        )
        distances[2] = to_walls(cubes, (COURT - CAST_RADIUS) * (1 + 1j), directions)
        return [upper, _RAYS.read(distances)]

    def scripted_actions(self) -> Actions:
        """Faces the strip, goes round behind the block, and pushes."""
        gaps = self.places[0] - self.places[1]
        behind = gaps.imag > BLOCK
        beside = np.where(gaps.real < 0, -2.5, 2.5) + 2.5j * (abs(gaps.real) > 1.7)
        targets = np.where(behind, np.where(abs(gaps.real) < 0.8, -20j, 2.5j), beside)
        wanted = (targets - gaps - 0.2 * self.velocities[0]) * self.headings.conj()
        return discrete(np.abs(wanted[:, None] - _PUSHES / 3).argmin(axis=1))

    def _contact(self, axes: np.ndarray, reaches: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The normals towards the blocks and the depths, which are 0 out of contact. None if all are."""
        along = ((self.places[1] - self.places[0]).conj() * axes).real
        depths = reaches - np.abs(along)
        least = depths.argmin(axis=0), self.agents
        depths = np.maximum(depths[least], 0)
        return (axes[least] * np.sign(along[least]), depths) if np.count_nonzero(depths) else None

    def _collide(self, normals: np.ndarray, depths: np.ndarray) -> None:
        """The masses are equal, and nothing bounces."""
        change = (self.velocities[0] - self.velocities[1]) * normals.conj()
        change.real = np.maximum(change.real, 0) * (depths > 0)
        change.imag = within(change.imag, FRICTION * change.real)
        halves = _OPPOSITE / 2 * normals
        self.velocities += halves * change
        change *= TICK_SECONDS
        change.real = depths
        self.places += halves * change

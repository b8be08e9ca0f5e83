"""Unity's Hallway: a cube passes a board that shows an O or an X, and must find the pad with that symbol.

It keeps the 5 sphere casts and the share of Max Step used, both stacked 3 deep, the 5 actions, the rewards of
1 and -0.1 less 1/3000 a tick, Max Step 3000, the decision period of 6, and the scene's sizes, drag, friction
and starts. The board is out of the rays' reach from the pads, so the agent must remember it.

It simplifies: the cube starts on the ground, collides as if it faced along the hall, and is not spun or
slowed by what it rubs against; a pad and the sign behind it are one box; and a pad is felt only at
a decision.
"""

import numpy as np

from benchmarks.suite.rays import MISS, Rays, stacked, to_boxes, to_walls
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
from dojo_sims.game import Actions, GameSpec

DECISION_PERIOD = 6
MAX_TICKS = 3000
RIGHT_REWARD, WRONG_REWARD = 1.0, -0.1

HALL = 9.5 + 24.75j  # from the centre to a corner, as are the next three
CUBE = (0.5 + CONTACT_OFFSET) * (1 + 1j)
BOARD = 2 + 0.5j
PAD = 2 + 2.23j
PAD_CENTRE = 7 + 22.52j  # of the one on the right
START = -15j
SPREAD = 3 + 5j  # of the cube's starts and the board's
CAST = 0.5 + 0.5j
PAD_CAST = 0.22 + 0.22j  # a pad is so low that only the bottom of a sphere meets it

# By action: nothing, forwards, backwards, turn right, turn left.
_PUSHES = np.array([0, 1.5, -1.5, 0, 0], np.complex64)  # the speed gained in a tick
_TURNS = np.exp(1j * np.radians([0, 0, 0, -3, 3]) * DECISION_PERIOD).astype(np.complex64)
_AFTER_DRAG = 1 - 2 * TICK_SECONDS
_SLIDING_LOSS = FRICTION * 2 * GRAVITY * TICK_SECONDS
_CAST_CORNERS = np.array([[PAD + PAD_CAST]] * 2 + [[BOARD + CAST]], np.complex64)
_RAYS = Rays(per_side=2, degrees=70, length=12, tags=5)  # O's pad, X's pad, O's board, X's board, wall


class Hallway(Twin):
    spec = GameSpec(
        "Hallway",
        (stacked("RayPerceptionSensor", _RAYS.size, 3), stacked("VectorSensor_size1", 1, 3)),
        branches=(5,),
    )
    agents_in_scene = 16
    max_decisions = MAX_TICKS // DECISION_PERIOD

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.places, self.velocities, self.headings = np.zeros((3, agents), np.complex64)
        self.boxes = np.zeros((3, agents), np.complex64)  # O's pads, X's pads and the boards
        self.symbols = np.zeros(agents, int)  # 0 for O and 1 for X

    def begin(self, agents: np.ndarray) -> None:
        count = len(agents)
        self.symbols[agents], swapped = self.random.integers(2, size=(2, count))
        self.boxes[0, agents] = np.where(swapped, -PAD_CENTRE.conjugate(), PAD_CENTRE)
        self.boxes[1, agents] = -self.boxes[0, agents].conj()
        self.boxes[2, agents] = self.scatter(SPREAD, count)
        self.places[agents] = START + self.scatter(SPREAD, count)
        self.headings[agents] = np.exp(2j * np.pi * self.random.random(count))
        self.velocities[agents] = 0

    def play(self, actions: Actions) -> tuple[np.ndarray, np.ndarray]:
        places, velocities, chosen = self.places, self.velocities, actions.discrete[:, 0]
        self.headings *= _TURNS[chosen]
        pushes = self.headings * _PUSHES[chosen]
        limits = floats(np.full_like(places, HALL - CUBE))
        for _ in range(DECISION_PERIOD):
            velocities += pushes
            velocities *= after_friction(velocities, _SLIDING_LOSS) * _AFTER_DRAG
            places += velocities * TICK_SECONDS
            self._stop_at_boards()
            inside = within(floats(places), limits)
            floats(velocities)[inside != floats(places)] = 0
            floats(places)[:] = inside

        gaps, reach = places - self.boxes[:2], PAD + CUBE
        on_pads = (abs(gaps.real) < reach.real) & (abs(gaps.imag) < reach.imag)
        over = on_pads.any(axis=0)
        prizes = np.where(on_pads[self.symbols, self.agents], RIGHT_REWARD, WRONG_REWARD)
        return np.where(over, prizes, -DECISION_PERIOD / MAX_TICKS), over

    def sense(self) -> list[np.ndarray]:
        directions = _RAYS.aim(self.headings)
        distances = np.empty((5, *directions.shape), np.float32)
        distances[:3] = to_boxes(self.boxes - self.places, _CAST_CORNERS, directions)
        distances[2:4] = np.where(self.symbols == [[[0]], [[1]]], distances[2], MISS)
        distances[4] = to_walls(self.places, HALL - CAST, directions)
        return [_RAYS.read(distances), (self.age / self.max_decisions).astype(np.float32)[:, None]]

    def scripted_actions(self) -> Actions:
        """Drives up the side of the hall on which the right pad lies."""
        targets = self.boxes[self.symbols, self.agents].real + 1j * (self.places.imag + 8)
        bearings = np.angle((targets - self.places - 0.3 * self.velocities.real) * self.headings.conj())
        return discrete(np.where(abs(bearings) < 0.25, 1, np.where(bearings < 0, 3, 4)))

    def _stop_at_boards(self) -> None:
        """Moves each cube that is in its board out by the shorter way."""
        gaps, reach = floats(self.places - self.boxes[2]).reshape(-1, 2), BOARD + CUBE
        depths = (reach.real, reach.imag) - abs(gaps)
        if len(inside := (np.minimum(depths[:, 0], depths[:, 1]) > 0).nonzero()[0]):
            shorter = inside, depths[inside].argmin(axis=1)
            floats(self.places).reshape(-1, 2)[shorter] += np.copysign(depths[shorter], gaps[shorter])
            floats(self.velocities).reshape(-1, 2)[shorter] = 0

"""Unity's WallJump: a cube crosses a wall to a goal, and needs a block to climb on when the wall is big.

Its two behaviors are one here. As in the scene, a fifth of the episodes have no wall, a fifth a small one,
and the rest a big one. It keeps the two fans of 7 sphere casts and the 4 numbers, all stacked 6 deep, the 4
branches, the rewards (1 at the goal, -1 when cube or block leaves the floor, -0.0005 a tick), Max Step 2000,
the decision period of 5, and the scene's sizes, masses, drags, jump and starts. An agent keeps its heading
from one episode to the next.

It simplifies: the cube collides as the upright box that holds it, so a bump does not spin it; the sides of
the wall and the block have no friction; and rays never hit the floor. It reads no parameters.
"""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from benchmarks.suite.rays import MISS, Rays, stacked, to_rounded_boxes
from benchmarks.suite.twin import CONTACT_OFFSET, FRICTION, GRAVITY, TICK_SECONDS, Twin, discrete
from dojo_sims.game import Actions, GameSpec, Tick

DECISION_PERIOD = 5
MAX_TICKS = 2000
TICK_REWARD = -0.0005

# Places are measured from the middle of the floor, and heights from its surface.
FLOOR = 10.5  # half of each side, as is the next
CUBE = 0.5
REST_HEIGHT = 0.95  # of the cube's centre, as it is observed
WALL, WALL_CORNER = 2.02j, 10 + 0.75j
WALL_TOPS = (-0.45, 1.55, 3.55, 3.55, 3.55)
GOAL, GOAL_CORNER, GOAL_TOP = 6.37 + 6.93j, 2 + 2j, 5.04
BLOCK_CORNER, BLOCK_TOP = 1.5 + 1.5j, 2.05  # it hovers, and so slides freely
BLOCK_START, BLOCK_SPREAD = -2.27j, 8.1 + 3.5j
CUBE_START, CUBE_SPREAD = -8j, 9
CUBE_SHARE = 25 / 35  # of the mass of cube and block

PUSH = 3.0  # the speed gained in a tick, and half as much in the air
JUMP_TICKS = 11  # Unity's timer of 0.2 s, counted down in float32
JUMP_HEIGHT = 2.75
JUMP_GAIN = 777 * TICK_SECONDS  # the speed wanted for each metre still to go
JUMP_MAX_CHANGE = 10.0
JUMP_CLEARANCE = 0.55  # the cube can jump, or score, when its middle has a surface this near below it
FALL = 2.75 * GRAVITY * TICK_SECONDS  # the speed gained in a tick
FURTHER_FALL = 111 * TICK_SECONDS  # in the air, once the jump is over
CUBE_AFTER_DRAG, BLOCK_AFTER_DRAG = 1 - 2 * TICK_SECONDS, 1 - TICK_SECONDS

CAST_RADIUS = 0.5
UPPER_START, UPPER_SLOPE = 2.5, 2.5 / 20

SLIDING_LOSS = FRICTION * FALL
BLOCK_STOP = (WALL - WALL_CORNER - BLOCK_CORNER).imag  # the z of a block that lies against the wall

# By the first and the third branch. A step to the side overrides one forwards or backwards.
_MOVES = [[ahead, 0.6j, -0.6j] for ahead in (0, 1, -1)]
_TURNS = [cmath.rect(1, math.radians(degrees)) for degrees in (0, 6, -6)]  # in a tick
_CORNERS = np.array([[WALL_CORNER], [GOAL_CORNER], [BLOCK_CORNER]], np.complex64)
_RAYS = Rays(per_side=3, degrees=90, length=20, tags=3)  # wall, goal, block


@dataclass(slots=True)
class Area:
    """One agent's part of the scene. Its rules branch so much that plain numbers are faster than arrays."""

    place: complex = 0j
    heading: complex = -1j
    block: complex = 0j
    wall_top: float = 0.0
    velocity: complex = 0j
    block_velocity: complex = 0j
    feet: float = 0.0  # the height of the cube's underside
    rising: float = 0.0
    jump_top: float = 0.0
    jump_ticks: int = 0  # still to go
    support: float = 0.0  # the height of what lies below any part of the cube
    can_jump: bool = True

    def play(self, ahead: int, turn: int, side: int, jump: int) -> int:
        """One decision. Returns 1 at the goal, -1 off the floor, and otherwise 0."""
        move, spin = _MOVES[ahead][side], _TURNS[turn]
        for _ in range(DECISION_PERIOD):
            if jump and self.can_jump and not self.jump_ticks:
                self.jump_ticks, self.jump_top = JUMP_TICKS, self.feet + JUMP_HEIGHT
            self._accelerate(move * self.heading)
            self.heading = heading = self.heading * spin
            width = CUBE * (abs(heading.real) + abs(heading.imag)) + CONTACT_OFFSET
            self._move(width)
            place, block = self.place, self.block
            if self.can_jump and abs(place.imag - GOAL.imag) < GOAL_CORNER.imag + width > abs(
                place.real - GOAL.real
            ):
                return 1
            if not (
                abs(place.real) <= FLOOR >= abs(place.imag) and abs(block.real) <= FLOOR >= abs(block.imag)
            ):
                return -1
        return 0

    def _accelerate(self, move: complex) -> None:
        standing = self.feet - self.support < 0.05
        velocity, rising = self.velocity, self.rising
        if not standing:
            move /= 2
        if self.jump_ticks:
            self.jump_ticks -= 1
            sideways, upwards = JUMP_GAIN * move - velocity, JUMP_GAIN * (self.jump_top - self.feet) - rising
            change = math.hypot(abs(sideways), upwards)
            share = JUMP_MAX_CHANGE / change if change > JUMP_MAX_CHANGE else 1.0
            velocity += sideways * share + PUSH * move
            rising += upwards * share
        elif not standing:
            velocity += PUSH * move
            rising -= FURTHER_FALL
        elif self.support == BLOCK_TOP:  # friction drags the block along, until the two move as one
            slip = velocity + PUSH * move - self.block_velocity
            most = SLIDING_LOSS / (1 - CUBE_SHARE)
            change = most / max(abs(slip), most)
            velocity += PUSH * move - slip * change * (1 - CUBE_SHARE)
            self.block_velocity += slip * change * CUBE_SHARE
        else:
            velocity += PUSH * move
            speed = abs(velocity)
            velocity *= 1 - SLIDING_LOSS / speed if speed > SLIDING_LOSS else 0.0
        self.velocity, self.rising = velocity * CUBE_AFTER_DRAG, (rising - FALL) * CUBE_AFTER_DRAG

    def _move(self, width: float) -> None:
        self.place += self.velocity * TICK_SECONDS
        if self.block_velocity:
            self.block_velocity *= BLOCK_AFTER_DRAG
            self.block += self.block_velocity * TICK_SECONDS
            if self._block_is_stopped():
                self.block, self.block_velocity = (
                    complex(self.block.real, BLOCK_STOP),
                    self.block_velocity.real,
                )
        feet = self.feet + self.rising * TICK_SECONDS
        support = below_middle = 0.0
        for centre, corner, top in (WALL, WALL_CORNER, self.wall_top), (self.block, BLOCK_CORNER, BLOCK_TOP):
            gap = centre - self.place
            if (beyond_z := abs(gap.imag) - corner.imag) >= width or (
                beyond_x := abs(gap.real) - corner.real
            ) >= width:
                continue
            depth = width - max(beyond_x, beyond_z)
            # The cube leaves a box by the shorter way: over the top, or back out of the side.
            if top - max(feet, self.feet) <= depth:
                support = max(support, top)
                if depth > width:
                    below_middle = max(below_middle, top)
            else:
                normal = (
                    math.copysign(1, gap.real) if beyond_x > beyond_z else 1j * math.copysign(1, gap.imag)
                )
                self._bump(
                    normal, depth, top == BLOCK_TOP and not (normal == 1j and self._block_is_stopped())
                )
        if feet <= support:
            feet, self.rising = support, 0.0
        self.feet, self.support, self.can_jump = feet, support, feet - below_middle < JUMP_CLEARANCE

    def _block_is_stopped(self) -> bool:
        return self.wall_top > 0 and self.block.imag >= BLOCK_STOP

    def _bump(self, normal: complex, depth: float, gives_way: bool) -> None:
        """Parts the cube from the side of the wall or the block. Nothing bounces."""
        closing = max(((self.velocity - self.block_velocity * gives_way) / normal).real, 0)
        given = normal * CUBE_SHARE * gives_way
        self.block += given * depth
        self.block_velocity += given * closing
        self.place -= (normal - given) * depth
        self.velocity -= (normal - given) * closing

    def scripted_action(self) -> tuple[int, int, int, bool]:
        """Pushes the block to a big wall, jumps what is in the way, and makes for the goal."""
        to_block = self.block - self.place
        if self.place.imag > WALL.imag:
            wanted, jump = GOAL - self.place, False
        elif self.wall_top < JUMP_HEIGHT or self.feet >= BLOCK_TOP:
            wanted, jump = 4j, True
        elif abs(to_block.real) < 1.2:
            wanted, jump = to_block.real + 4j, self.block.imag > BLOCK_STOP - 0.5
        else:
            wanted, jump = to_block - 3j, False
        wanted = (wanted - 0.25 * self.velocity) / self.heading
        ahead, side = divmod(int(np.abs(wanted - PUSH * np.array(_MOVES)).argmin()), 3)
        return ahead, 0, side, jump


class WallJump(Twin):
    spec = GameSpec(
        "WallJump",
        (
            stacked("OffsetRayPerceptionSensor", _RAYS.size, 6),
            stacked("RayPerceptionSensor", _RAYS.size, 6),
            stacked("VectorSensor_size4", 4, 6),
        ),
        branches=(3, 3, 3, 2),  # forwards or back, turn left or right, step left or right, jump
    )
    agents_in_scene = 24
    max_decisions = MAX_TICKS // DECISION_PERIOD

    def reset(self) -> Tick:
        self.areas = [Area() for _ in self.agents]
        return super().reset()

    def begin(self, agents: np.ndarray) -> None:
        for agent in agents.tolist():
            cube_x, block_x, block_z = self.random.uniform(-1, 1, 3).tolist()
            wall_top = WALL_TOPS[self.random.integers(len(WALL_TOPS))]
            block = BLOCK_START + complex(block_x * BLOCK_SPREAD.real, block_z * BLOCK_SPREAD.imag)
            if wall_top > 0:
                block = complex(block.real, min(block.imag, BLOCK_STOP))
            self.areas[agent] = Area(
                CUBE_START + cube_x * CUBE_SPREAD, self.areas[agent].heading, block, wall_top
            )

    def play(self, actions: Actions) -> tuple[np.ndarray, np.ndarray]:
        chosen = zip(self.areas, actions.discrete.tolist(), strict=True)
        outcomes = np.array([area.play(*action) for area, action in chosen])
        return np.where(outcomes, outcomes, TICK_REWARD * DECISION_PERIOD), outcomes != 0

    def sense(self) -> list[np.ndarray]:
        rows = [
            (
                WALL,
                GOAL,
                each.block,
                each.place,
                each.heading,
                each.wall_top,
                GOAL_TOP,
                BLOCK_TOP,
                each.feet,
                each.can_jump,
            )
            for each in self.areas
        ]
        columns = np.array(rows, np.complex64).T.copy()
        boxes, places, headings = columns[:3], columns[3], columns[4]
        tops, feet, can_jump = columns[5:8].real, columns[8].real, columns[9].real
        distances = to_rounded_boxes(boxes - places, _CORNERS, CAST_RADIUS, _RAYS.aim(headings))
        above = (tops - feet)[:, None]  # the lower fan's spheres are level with the cube
        upper = np.where(distances * UPPER_SLOPE < above - UPPER_START, distances, MISS)
        lower = np.where(above > 0, distances, MISS)
        own = np.array([places.real, feet + REST_HEIGHT, places.imag, can_jump])
        own[:3] /= 20
        return [_RAYS.read(upper), _RAYS.read(lower), own.T]

    def scripted_actions(self) -> Actions:
        return discrete(*np.array([area.scripted_action() for area in self.areas]).T)

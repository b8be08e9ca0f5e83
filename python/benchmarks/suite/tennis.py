"""Unity's Tennis as of its release 0.10, before self-play: two rackets keep one ball in the air together.

It keeps the 8 mirrored numbers stacked 3 deep, the 2 actions, the rewards (0.1 for a ball over the net, -0.01
for a fault), Max Step 5000, the decision period of 5, and the scene's sizes, masses and speeds. It departs in
ending both episodes at the decision after a fault, and in remembering the last hitter once the ball is over
the net. Places are complex numbers, x + iy.
"""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from benchmarks.suite.rays import stacked
from benchmarks.suite.twin import GRAVITY, TICK_SECONDS, Twin, continuous, within
from dojo_sims.game import Actions, GameSpec, Tick

DECISION_PERIOD = 5
OVER_REWARD, FAULT_REWARD = 0.1, -0.01

FLOOR, WALL, NET_TOP, NET_SIDE = -3.25, 12.27, 0.0, 0.05
BALL_RADIUS, BALL_START, BALL_SPEED = 0.5, 6.0, 9.0  # its speed is limited along each axis
START_REACH = 6, 8  # from the net, of rackets and ball
RUN_SPEED, JUMP_SPEED = 30.0, 7.0
JUMP_HEIGHT, REST_HEIGHT = -1.5, -1.85  # a racket starts at the first, and can jump below it
BACK, FRONT = -10.9, -1.0
FACE = cmath.rect(1, math.radians(55))  # where the racket's front looks
BOX_CENTRE, BOX_CORNER = -0.5, 0.55 + 0.9375j  # along and across that
BALL_SHARE = 0.75 / 4.75  # of the mass of ball and racket

_FALL = GRAVITY * TICK_SECONDS


def _seen_by(side: int, value: complex) -> complex:
    """Each racket takes itself for the left one."""
    return -value.conjugate() if side else value


def _limited(value: complex, corner: complex) -> complex:
    return complex(
        min(max(value.real, -corner.real), corner.real), min(max(value.imag, -corner.imag), corner.imag)
    )


@dataclass(slots=True)
class Court:
    """The rackets' places and velocities are mirrored, as they see them."""

    ball: complex
    places: list[complex]
    velocities: list[complex]
    ball_velocity: complex = 0j
    last_hitter: int = 1

    def play(self, actions: list[list[float]]) -> tuple[list[float], bool]:
        """One decision. Returns both rewards, and whether there was a fault."""
        rewards = [0.0, 0.0]
        for _ in range(DECISION_PERIOD):
            velocity = _limited(self.ball_velocity, BALL_SPEED * (1 + 1j))
            self.ball_velocity, before = velocity - 1j * _FALL, self.ball.real
            self.ball += self.ball_velocity * TICK_SECONDS
            for side, (run, jump) in enumerate(actions):
                self._move(side, run, jump)
            self._hit(int(self.ball.real > 0))
            across, height = abs(self.ball.real), self.ball.imag
            in_net = math.hypot(max(across - NET_SIDE, 0), max(height - NET_TOP, 0)) < BALL_RADIUS
            if (dropped := height < FLOOR + BALL_RADIUS) or in_net or across > WALL - BALL_RADIUS:
                rewards[self.ball.real > 0 if dropped else self.last_hitter] += FAULT_REWARD
                return rewards, True
            if abs(before) <= BALL_RADIUS < across:
                rewards[self.last_hitter] += OVER_REWARD
        return rewards, False

    def _move(self, side: int, run: float, jump: float) -> None:
        place = self.places[side]
        rising = JUMP_SPEED if jump > 0.5 and place.imag < JUMP_HEIGHT else self.velocities[side].imag
        velocity = complex(RUN_SPEED * run, rising - _FALL)
        place += velocity * TICK_SECONDS
        if place.imag <= REST_HEIGHT:
            place, velocity = complex(place.real, REST_HEIGHT), complex(velocity.real)
        self.places[side] = complex(min(max(place.real, BACK), FRONT), place.imag)
        self.velocities[side] = velocity

    def _hit(self, side: int) -> None:
        """The ball loses no energy, and meets no friction."""
        offset = (_seen_by(side, self.ball) - self.places[side]) / FACE - BOX_CENTRE
        if abs(offset) > abs(BOX_CORNER) + BALL_RADIUS:
            return
        gap = offset - _limited(offset, BOX_CORNER)
        if abs(gap) >= BALL_RADIUS:
            return
        normal = FACE * (gap / abs(gap) if gap else math.copysign(1, offset.real))
        closing = max(((self.velocities[side] - _seen_by(side, self.ball_velocity)) / normal).real, 0)
        self.ball += _seen_by(side, normal * (BALL_RADIUS - abs(gap)))
        self.ball_velocity += _seen_by(side, normal * 2 * closing * (1 - BALL_SHARE))
        self.velocities[side] -= normal * 2 * closing * BALL_SHARE
        self.last_hitter = side


class Tennis(Twin):
    spec = GameSpec("Tennis", (stacked("VectorSensor_size8", 8, 3),), continuous_size=2)
    agents_in_scene = 18
    max_decisions = 5000 // DECISION_PERIOD

    def reset(self) -> Tick:
        self.courts = [Court(0j, [], [])] * self.require_multiple(2)
        return super().reset()

    def begin(self, agents: np.ndarray) -> None:
        for court in (agents[::2] // 2).tolist():
            ball, *rackets = self.random.uniform(*START_REACH, 3).tolist()
            places = [complex(-reach, JUMP_HEIGHT) for reach in rackets]
            self.courts[court] = Court(
                complex(ball * self.random.choice([-1, 1]), BALL_START), places, [0j] * 2
            )

    def play(self, actions: Actions) -> tuple[np.ndarray, np.ndarray]:
        pairs = within(actions.continuous, 1).reshape(-1, 2, 2).tolist()
        rewards, faults = zip(*map(Court.play, self.courts, pairs), strict=True)
        return np.ravel(rewards), np.repeat(faults, 2)

    def sense(self) -> list[np.ndarray]:
        rows = [
            (
                each.places[side],
                each.velocities[side],
                _seen_by(side, each.ball),
                _seen_by(side, each.ball_velocity),
            )
            for each in self.courts
            for side in (0, 1)
        ]
        return [np.array(rows, np.complex64).view(np.float32)]

    def scripted_actions(self) -> Actions:
        """Waits behind where the ball comes down, and jumps at it."""
        place, _, ball, velocity = self.sense()[0].view(np.complex64).T
        falling = np.maximum(ball.imag + 1, 0)
        seconds = (velocity.imag + np.sqrt(velocity.imag**2 + 2 * GRAVITY * falling)) / GRAVITY
        goal = np.maximum(ball.real + velocity.real * np.maximum(seconds, falling / BALL_SPEED), BACK) - 0.3
        run = (np.where(goal < 0, goal, -7) - place.real) / (RUN_SPEED * DECISION_PERIOD * TICK_SECONDS)
        return continuous(np.stack([run, (ball.imag < 0.5) & (ball.real < 0)], axis=1))

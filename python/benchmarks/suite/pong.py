"""Pong for one point, against a scripted paddle that follows the ball too slowly for a steep shot.

Users' habits: rewards for events only, Max Step 0, and raw positions. Each hit speeds the ball up, so every
rally ends. Places are complex numbers, x + iy, and the agent's paddle is on the left.
"""

import numpy as np

from benchmarks.suite.scene import TICK_SECONDS, Scene, vector, within
from dojo_sims.game import Actions, GameSpec, Sensor, Tick

SECONDS = 5 * TICK_SECONDS  # between decisions
PADDLE_X = 8.0  # this and the wall are where the ball's centre turns
WALL_Y = 4.75
PADDLE_TRAVEL = 4.0
PADDLE_REACH = 1.25  # half its length, and the ball's radius
PADDLE_SPEED = 8.0
OPPONENT_SPEED = 3.5
SERVE_SPEED = 8.0
SERVE_ANGLE = float(np.radians(35))
EDGE_ANGLE = float(np.radians(50))  # of a ball that leaves a paddle's end. Its centre sends the ball straight
SPEED_UP = 1.05

RETURN_REWARD = 0.1
POINT_REWARD = 1.0  # and its negative for a point lost

_MOVES = np.array([0, 1, -1]) * PADDLE_SPEED * SECONDS


class Pong(Scene):
    """Sees both paddles' heights, and the ball's position and velocity. Stays, goes up or goes down."""

    spec = GameSpec("Pong", (Sensor("VectorSensor_size6", (6,)),), branches=(3,))
    agents_in_scene = 12
    longest_episode = 1000

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.paddle, self.opponent = np.zeros((2, agents))
        self.ball, self.velocity = np.zeros((2, agents), dtype=complex)

    def step(self, actions: Actions) -> Tick:
        self.paddle = within(self.paddle + _MOVES[actions.discrete[:, 0]], PADDLE_TRAVEL)
        chase = within(self.ball.imag - self.opponent, OPPONENT_SPEED * SECONDS)
        self.opponent = within(self.opponent + chase, PADDLE_TRAVEL)

        # A ball that reaches a paddle's line waits there for the decision.
        line = np.copysign(PADDLE_X, self.velocity.real)
        seconds_away = (line - self.ball.real) / self.velocity.real
        self.ball += self.velocity * np.minimum(seconds_away, SECONDS)
        beyond = self.ball.imag - within(self.ball.imag, WALL_Y)
        self.ball -= 2j * beyond
        np.conjugate(self.velocity, out=self.velocity, where=beyond != 0)

        rewards, over = np.zeros(len(self.agents)), seconds_away <= SECONDS
        if len(arrived := over.nonzero()[0]):
            own = line[arrived] < 0
            paddle = np.where(own, self.paddle[arrived], self.opponent[arrived])
            offset = (self.ball.imag[arrived] - paddle) / PADDLE_REACH
            hit = abs(offset) <= 1
            rewards[arrived] = np.where(hit, own * RETURN_REWARD, np.where(own, -POINT_REWARD, POINT_REWARD))
            shot = abs(self.velocity[arrived]) * SPEED_UP * np.exp(1j * EDGE_ANGLE * offset)
            self.velocity[arrived[hit]] = np.where(own, shot, -shot.conj())[hit]
            over[arrived] = ~hit
        return self._report(rewards, over)

    def _begin(self, agents: np.ndarray) -> None:
        self.paddle[agents] = self.opponent[agents] = self.ball[agents] = 0
        angle = self.random.uniform(-SERVE_ANGLE, SERVE_ANGLE, len(agents))
        self.velocity[agents] = -SERVE_SPEED * np.exp(1j * angle)

    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        ball, speed = self.ball[agents], self.velocity[agents]
        return [
            vector(self.paddle[agents], self.opponent[agents], ball.real, ball.imag, speed.real, speed.imag)
        ]

"""The brick-breaker, frame by frame, in whole numbers so that ArcadeRules.cs plays the very same game."""

from typing import NamedTuple

import numpy as np

# The layout, in pixels from the top left corner.
SCREEN = 84
LEFT, RIGHT, TOP = 2, 82, 6
BALL = 4
PADDLE_TOP, PADDLE_WIDTH, PADDLE_HEIGHT = 78, 16, 3
BRICKS_TOP, BRICK_WIDTH, BRICK_HEIGHT, COLUMNS = 16, 10, 4, 8
SERVE_TOP = 36

# Positions are counted in eighths of a pixel, and speeds in eighths a frame.
UNIT = 8
PADDLE_MOVES = np.array([0, -12, 12])  # by action: stay, left, right
BALL_FALL = 12
SERVE_DRIFTS = np.array([-6, -3, 3, 6])
BOUNCE_DRIFTS = np.array([-9, -6, -3, 3, 6, 9])  # by the part of the paddle that is hit

ROW_POINTS = np.array([2, 2, 1, 1])  # from the top
ROWS = len(ROW_POINTS)
LIVES = 3
FIRST_SERVE_FRAMES, SERVE_FRAMES = 32, 12
MOST_NO_OPS = 30
TIME_LIMIT_FRAMES = 2000
DICE_MULTIPLIER, DICE_MODULUS = 48271, 2**31 - 1  # Park and Miller's generator


class Frame(NamedTuple):
    """What can be seen of each game, in pixels."""

    paddle_x: np.ndarray
    ball_x: np.ndarray
    ball_y: np.ndarray
    bricks: np.ndarray  # bool [games, ROWS, COLUMNS]
    lives: np.ndarray


class Cabinets:
    """A row of arcade machines, one for each seed in 1 to DICE_MODULUS - 1."""

    def __init__(self, seeds: np.ndarray) -> None:
        count = len(seeds)
        self.dice = seeds.astype(np.int64)
        self.paddle_x, self.ball_x, self.ball_y, self.drift, self.fall = np.zeros((5, count), dtype=int)
        self.serve_wait, self.lives, self.score, self.frames = np.zeros((4, count), dtype=int)
        self.bricks = np.zeros((count, ROWS, COLUMNS), dtype=bool)

    def start(self, games: np.ndarray) -> None:
        """Starts new games, and lets 1 to 30 frames pass with no action."""
        self.bricks[games] = True
        self.lives[games] = LIVES
        self.score[games] = 0
        self.paddle_x[games] = (SCREEN - PADDLE_WIDTH) // 2 * UNIT
        self._serve(games)
        # Nothing moves before the first serve, so these frames only run the clocks.
        no_ops = 1 + self._roll(games, MOST_NO_OPS)
        self.serve_wait[games] = FIRST_SERVE_FRAMES - no_ops
        self.frames[games] = no_ops

    def advance(self, actions: np.ndarray) -> None:
        """Plays one frame of every game."""
        self.frames += 1
        moved = self.paddle_x + PADDLE_MOVES[actions]
        self.paddle_x = np.minimum(np.maximum(moved, LEFT * UNIT), (RIGHT - PADDLE_WIDTH) * UNIT)
        self.serve_wait -= 1
        flying = self.serve_wait < 0
        self.ball_x += self.drift * flying
        self.ball_y += self.fall * flying
        self._bounce_off_border()
        self._break_bricks()
        self._bounce_off_paddle()
        missed = (self.ball_y > (SCREEN - BALL) * UNIT).nonzero()[0]
        if missed.size:
            self.lives[missed] -= 1
            self._serve(missed)

    def over(self) -> np.ndarray:
        """Which games are lost or won."""
        return (self.lives == 0) | (self.score == COLUMNS * ROW_POINTS.sum())

    def frame(self, games: np.ndarray) -> Frame:
        return Frame(
            self.paddle_x[games] // UNIT,
            self.ball_x[games] // UNIT,
            self.ball_y[games] // UNIT,
            self.bricks[games],
            self.lives[games],
        )

    def _bounce_off_border(self) -> None:
        inside = np.minimum(np.maximum(self.ball_x, LEFT * UNIT), (RIGHT - BALL) * UNIT)
        self.drift[inside != self.ball_x] *= -1
        self.ball_x = inside
        self.fall[self.ball_y <= TOP * UNIT] = BALL_FALL

    def _break_bricks(self) -> None:
        """The middle of the ball's leading edge breaks the brick that it enters."""
        edge = self.ball_y + (self.fall > 0) * (BALL * UNIT)
        rows = (edge - BRICKS_TOP * UNIT) // (BRICK_HEIGHT * UNIT)
        games = ((rows >= 0) & (rows < ROWS)).nonzero()[0]
        rows = rows[games]
        columns = (self.ball_x[games] + (BALL // 2 - LEFT) * UNIT) // (BRICK_WIDTH * UNIT)
        hit = self.bricks[games, rows, columns]
        self.bricks[games, rows, columns] = False
        self.score[games] += ROW_POINTS[rows] * hit
        self.fall[games[hit]] *= -1

    def _bounce_off_paddle(self) -> None:
        overlap = self.ball_x + BALL * UNIT - self.paddle_x
        reach = (PADDLE_WIDTH + BALL) * UNIT
        hit = (self.ball_y >= (PADDLE_TOP - BALL) * UNIT) & (overlap > 0) & (overlap < reach)
        games = (hit & (self.fall > 0)).nonzero()[0]
        if games.size:
            wobble = self._roll(games, 3) - 1  # keeps a rally from repeating itself for ever
            self.drift[games] = BOUNCE_DRIFTS[overlap[games] * len(BOUNCE_DRIFTS) // reach] + wobble
            self.fall[games] = -BALL_FALL

    def _serve(self, games: np.ndarray) -> None:
        self.ball_x[games] = (LEFT + self._roll(games, RIGHT - LEFT - BALL + 1)) * UNIT
        self.ball_y[games] = SERVE_TOP * UNIT
        self.drift[games] = SERVE_DRIFTS[self._roll(games, len(SERVE_DRIFTS))]
        self.fall[games] = BALL_FALL
        self.serve_wait[games] = SERVE_FRAMES

    def _roll(self, games: np.ndarray, sides: int) -> np.ndarray:
        self.dice[games] = self.dice[games] * DICE_MULTIPLIER % DICE_MODULUS
        return self.dice[games] % sides

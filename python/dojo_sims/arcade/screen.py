"""Draws the arcade game: in colour for people, and in grey as Mnih et al. (2015) preprocess it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dojo_sims.arcade import rules
from dojo_sims.arcade.rules import SCREEN, Frame

BORDER, PADDLE, BALL, LIFE, FIRST_ROW = range(5)
COLOURS = np.array(
    [
        (70, 76, 96),
        (110, 220, 255),
        (255, 255, 255),
        (255, 200, 120),
        (214, 56, 72),
        (226, 118, 40),
        (56, 168, 84),
        (64, 104, 226),
    ],
    dtype=np.uint8,
)
LIFE_TOP, LIFE_SIZE, LIFE_PITCH = 2, 2, 4


def luminance(colours: np.ndarray) -> np.ndarray:
    """Rec. 601 luma of uint8 [..., 3], rounded to a byte."""
    return ((colours @ np.array([299, 587, 114]) + 500) // 1000).astype(np.uint8)


class Painter:
    """Paints batches of frames in one channel, given that channel's shade of each of COLOURS."""

    def __init__(self, shades: np.ndarray) -> None:
        self._shades = shades
        self._backdrops = np.full((rules.LIVES + 1, SCREEN, SCREEN), shades[BORDER])  # by lives left
        self._backdrops[:, rules.TOP :, rules.LEFT : rules.RIGHT] = 0
        for life in range(rules.LIVES):
            x = rules.LEFT + life * LIFE_PITCH
            self._backdrops[life + 1 :, LIFE_TOP : LIFE_TOP + LIFE_SIZE, x : x + LIFE_SIZE] = shades[LIFE]
        # A brick's last row and column of pixels are left dark, as mortar.
        wall = np.zeros((rules.ROWS, rules.BRICK_HEIGHT, rules.COLUMNS, rules.BRICK_WIDTH), dtype=np.uint8)
        wall[:, :-1, :, :-1] = shades[FIRST_ROW:, None, None, None]
        self._wall = wall.reshape(rules.ROWS, rules.BRICK_HEIGHT, -1)

    def paint(self, *frames: Frame) -> np.ndarray:
        """The brightest of consecutive frames at each pixel: uint8 [games, SCREEN, SCREEN].

        One canvas is enough. Bricks and lives only vanish, so the first frame has them all, and
        the ball, which is the only thing to cover another, is white.
        """
        first = frames[0]
        games = np.arange(len(first.lives))
        screens = self._backdrops[first.lives]
        wall = first.bricks.repeat(rules.BRICK_WIDTH, axis=2)[:, :, None] * self._wall
        rows = slice(rules.BRICKS_TOP, rules.BRICKS_TOP + rules.ROWS * rules.BRICK_HEIGHT)
        screens[:, rows, rules.LEFT : rules.RIGHT] = wall.reshape(len(games), -1, rules.RIGHT - rules.LEFT)
        paddles = _boxes(screens, rules.PADDLE_HEIGHT, rules.PADDLE_WIDTH)
        for frame in frames:
            paddles[games, rules.PADDLE_TOP, frame.paddle_x] = self._shades[PADDLE]
        balls = _boxes(screens, rules.BALL, rules.BALL)
        for frame in frames:
            balls[games, frame.ball_y, frame.ball_x] = self._shades[BALL]
        return screens


def _boxes(screens: np.ndarray, height: int, width: int) -> np.ndarray:
    """A view in which [game, y, x] is the box with that top left corner."""
    return sliding_window_view(screens, (1, height, width), writeable=True)


GREY = Painter(luminance(COLOURS))
_RED_GREEN_BLUE = [Painter(shades) for shades in COLOURS.T]


def in_colour(frame: Frame) -> np.ndarray:
    """uint8 [games, SCREEN, SCREEN, 3]."""
    return np.stack([painter.paint(frame) for painter in _RED_GREEN_BLUE], axis=-1)

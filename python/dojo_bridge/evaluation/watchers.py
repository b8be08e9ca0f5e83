"""Showing the first episode of an evaluation: as a GIF, or as a path over a board."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from dojo_bridge.evaluation.scorer import Moment
from dojo_bridge.model_check.model import as_floats
from dojo_sims.catalog import find_board
from dojo_sims.game import Game, GameError
from dojo_trainers.errors import DojoError
from dojo_trainers.files import replacing

MOST_FRAMES = 1000
SMALLEST_WIDTH = 160  # narrower pictures are enlarged
PAUSE_MILLISECONDS = 1000  # before the GIF loops
MOST_CELLS_SHOWN = 30


def draw(moment: Moment, game: Game | None) -> np.ndarray | None:
    """The game's own picture if there is one, or else what the agent's camera sees."""
    if board := find_board(moment.spec):  # its observation says it all, so even the arrival can be drawn
        return board.draw(board.cell(moment.observations))
    if game is not None:
        try:
            picture = game.render(moment.agent)
            return None if moment.last else picture
        except GameError:
            pass
    for sensor, observation in zip(moment.spec.sensors, moment.observations, strict=True):
        if observation.ndim == 3:
            channels = len(observation) // sensor.stack_depth
            newest = observation[-3:] if channels == 3 else observation[-1:].repeat(3, axis=0)
            return (as_floats(newest).clip(0, 1) * 255).round().astype(np.uint8).transpose(1, 2, 0)
    return None


class Video:
    def __init__(self, game: Game | None) -> None:
        self._game = game
        self._frames: list[Image.Image] = []

    def __call__(self, moment: Moment) -> None:
        if moment.episode or moment.step >= MOST_FRAMES:
            return
        if (picture := draw(moment, self._game)) is not None:
            scale = -(-SMALLEST_WIDTH // picture.shape[1])
            self._frames.append(Image.fromarray(picture.repeat(scale, axis=0).repeat(scale, axis=1)))
        elif not self._frames:
            raise DojoError(f"--video has nothing to show: '{moment.spec.behavior}' has no camera sensor.")

    def save(self, path: Path, frames_per_second: float) -> None:
        first, *rest = self._frames
        durations = [round(1000 / frames_per_second)] * len(rest) + [PAUSE_MILLISECONDS]
        with replacing(path) as file:
            first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


class BoardPath(NamedTuple):
    cells: list[int]
    goal: int

    def __str__(self) -> str:
        cells = self.cells
        shown = " -> ".join(map(str, cells[:MOST_CELLS_SHOWN])) + " -> ..." * (len(cells) > MOST_CELLS_SHOWN)
        return f"{shown} ({len(cells) - 1} steps{'' if cells[-1] == self.goal else ', goal not reached'})"


class PathWatcher:
    """Finds no path in a game without a board."""

    def __init__(self) -> None:
        self.path: BoardPath | None = None

    def __call__(self, moment: Moment) -> None:
        if not moment.episode and (board := find_board(moment.spec)):
            self.path = self.path or BoardPath([], board.goal)
            self.path.cells[moment.step :] = [board.cell(moment.observations)]

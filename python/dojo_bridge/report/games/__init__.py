"""Pictures of a model that only one game has. To add some, write a module here and list it below."""

from collections.abc import Callable
from typing import Any, NamedTuple

from dojo_bridge.report.games import maze, race
from dojo_bridge.report.page import Picture
from dojo_bridge.report.probe import ModelProbe
from dojo_sims.catalog import find_board
from dojo_sims.game import Game
from dojo_sims.maze import Maze
from dojo_sims.race import Race


class ModelView(NamedTuple):
    title: str
    introduction: str
    draw: Callable[[ModelProbe, Any], list[Picture]]  # takes the game too
    large: bool = True


GAME_VIEWS: list[tuple[Callable[[Game], bool], ModelView]] = [
    (
        lambda game: find_board(game.spec) is Maze,
        ModelView("the policy", maze.INTRODUCTION, lambda probe, _: [maze.maze_picture(probe)], large=False),
    ),
    (
        lambda game: isinstance(game, Race),
        ModelView("the driven line", race.INTRODUCTION, race.race_pictures),
    ),
]

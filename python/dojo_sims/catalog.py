"""Finds a game by the name given to `--sim`."""

import difflib
import importlib
import sys
from pathlib import Path
from typing import NamedTuple

from dojo_sims.game import Game, GameError


class Entry(NamedTuple):
    location: str  # module:Class, imported only when asked for
    agents: int


GAMES = {
    "maze": Entry("dojo_sims.maze:Maze", 8),
    "ball": Entry("dojo_sims.ball:Ball", 12),
    "arcade": Entry("dojo_sims.arcade:Arcade", 8),
    "race": Entry("dojo_sims.race:Race", 16),
    "race-vision": Entry("dojo_sims.race:RaceVision", 16),
}
GYM_PREFIX = "gym:"
OTHER_GAMES_AGENTS = 8


def default_agents(name: str) -> int:
    return GAMES[name].agents if name in GAMES else OTHER_GAMES_AGENTS


def make_game(name: str, agents: int | None = None, seed: int = 0) -> Game:
    """`name` is a built-in game, `gym:ID`, or `package.module:Class` for a Game of your own."""
    if agents is None:
        agents = default_agents(name)
    if agents < 1:
        raise GameError(f"A game needs at least one agent, not {agents}.")
    if name in GAMES:
        return _game_class(GAMES[name].location)(agents, seed)
    if name.startswith(GYM_PREFIX):
        return _gym_game(name.removeprefix(GYM_PREFIX), agents, seed)
    if ":" in name:
        # A console script, unlike `python -m`, does not search the current directory.
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        return _game_class(name)(agents, seed)
    near = difflib.get_close_matches(name.lower(), GAMES, n=1)
    hint = f" Did you mean '{near[0]}'?" if near else ""
    raise GameError(
        f"There is no game '{name}'.{hint} Choose from {', '.join(GAMES)}, gym:ID or package.module:Class."
    )


def _game_class(location: str) -> type[Game]:
    module_name, _, class_name = location.partition(":")
    if not all(part.isidentifier() for part in module_name.split(".")):
        raise GameError(f"'{location}' is not of the form package.module:Class.")
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        raise GameError(f"Cannot import the game '{location}': {error}.") from error
    found = getattr(module, class_name, None)
    if not (isinstance(found, type) and issubclass(found, Game)):
        raise GameError(f"{module_name} has no subclass of dojo_sims.game.Game named '{class_name}'.")
    return found


def _gym_game(environment_id: str, agents: int, seed: int) -> Game:
    try:
        from dojo_sims.gym import make_gym_game
    except ModuleNotFoundError as error:
        raise GameError(f"gym:{environment_id} needs Gymnasium: install mlagents-dojo[gym].") from error
    return make_gym_game(environment_id, agents, seed)

"""Finds a game by the name given to `--sim`."""

import importlib
import tracemalloc
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import psutil

from dojo_sims.game import BoardGame, Game, GameError, GameSpec
from dojo_trainers.core.errors import did_you_mean
from dojo_trainers.core.extensions import search_current_folder


class Labelled(NamedTuple):
    """The same game with a further sensor of true features, which `pretrain` plays in its place."""

    location: str
    sensor: str


class BuiltIn(NamedTuple):
    location: str  # module:Class, imported only when asked for
    agents: int
    behavior: str = ""
    labelled: Labelled | None = None


GAMES = {
    "maze": BuiltIn("dojo_sims.maze:Maze", 8, "Maze"),
    "ball": BuiltIn("dojo_sims.ball:Ball", 12, "3DBall"),
    "arcade": BuiltIn("dojo_sims.arcade:Arcade", 8, "Arcade"),
    "race": BuiltIn("dojo_sims.race:Race", 16, "Race"),
    "race-vision": BuiltIn(
        "dojo_sims.race:RaceVision", 16, "RaceVision", Labelled("dojo_sims.race:RaceLabelled", "Track")
    ),
    "keydoor": BuiltIn("dojo_sims.keydoor:KeyDoor", 32, "KeyDoor"),
    "escape": BuiltIn("dojo_sims.escape:Escape", 24, "Escape"),
    "soccer": BuiltIn("dojo_sims.soccer:Soccer", 32, "Soccer"),
}
GAME_OF_BEHAVIOR = {entry.behavior: name for name, entry in GAMES.items()}
GYM_PREFIX = "gym:"
OTHER_GAMES_AGENTS = 8
_FEW_AGENTS = 10_000  # up to which no game is measured first
_TRIAL_AGENTS = 24  # which fill games of 2, 3, 4, 6 or 8
_BYTES_BESIDE_GAME = 1000  # the least that a trainer or a message takes for each agent


def default_agents(name: str) -> int:
    return GAMES[name].agents if name in GAMES else OTHER_GAMES_AGENTS


def make_game(name: str, agents: int | None = None, seed: int = 0) -> Game:
    """`name` is a built-in game, `gym:ID`, or `package.module:Class` for a Game of your own."""
    if agents is None:
        agents = default_agents(name)
    if agents < 1:
        raise GameError(f"A game needs at least one agent, not {agents}.")
    if agents > _FEW_AGENTS:
        _require_memory(name, agents)
    if name in GAMES:
        return _game_class(GAMES[name].location)(agents, seed)
    if name.startswith(GYM_PREFIX):
        return _gym_game(name.removeprefix(GYM_PREFIX), agents, seed)
    if ":" in name:
        search_current_folder()
        return _game_class(name)(agents, seed)
    hint = did_you_mean(name.lower(), GAMES)
    raise GameError(
        f"There is no game '{name}'.{hint} Choose from {', '.join(GAMES)}, gym:ID or package.module:Class."
    )


def _require_memory(name: str, agents: int) -> None:
    """Refuses a number of agents that cannot fit, going by what a few of them take."""
    free, needed = psutil.virtual_memory().available, agents * _BYTES_BESIDE_GAME
    if needed <= free and not tracemalloc.is_tracing():
        with suppress(GameError):  # the game itself will say what is wrong, if it is not just these numbers
            _, few, more = (_peak_bytes(name, times * _TRIAL_AGENTS) for times in (1, 1, 2))  # one to warm up
            needed += agents * max(more - few, 0) // _TRIAL_AGENTS
    if needed > free:
        raise GameError(
            f"{agents:,} agents of {name} need at least {needed // 10**9:,} GB of memory, and "
            f"{free / 1e9:.1f} GB is free. Lower --agents."
        )


def _peak_bytes(name: str, agents: int) -> int:
    tracemalloc.start()
    try:
        make_game(name, agents).reset()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@cache
def find_board(spec: GameSpec) -> type[BoardGame] | None:
    """The built-in board game that has this behavior, in this process or in Unity."""
    if spec.behavior not in GAME_OF_BEHAVIOR:
        return None
    game = _game_class(GAMES[GAME_OF_BEHAVIOR[spec.behavior]].location)
    return game if issubclass(game, BoardGame) and _sizes(game.spec) == _sizes(spec) else None


def _sizes(spec: GameSpec) -> tuple:
    return [sensor.shape for sensor in spec.sensors], spec.branches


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

        return make_gym_game(environment_id, agents, seed)
    except ModuleNotFoundError as error:
        advice = " Install mlagents-dojo[gym]." if error.name == "gymnasium" else ""
        if environment_id.startswith(("ALE/", "MinAtar/")):
            advice = " Install mlagents-dojo[atari]."
        raise GameError(f"Cannot make {GYM_PREFIX}{environment_id}: {error}.{advice}") from error

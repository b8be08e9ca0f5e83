"""Judging in a game that runs in this process."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from mlagents_envs.side_channel.stats_side_channel import StatsAggregationMethod

from dojo_bridge.judging.model import Model
from dojo_bridge.judging.players import ModelPlayer, Player
from dojo_bridge.judging.referee import Referee, Watcher
from dojo_bridge.judging.score import Score
from dojo_bridge.scene import Message, TeamTick
from dojo_sims.catalog import make_game
from dojo_sims.game import Game
from dojo_trainers.errors import DojoError


def play_sim(
    model_path: Path | str,
    sim: str,
    *,
    episodes: int,
    agents: int | None = None,
    deterministic: bool = False,
    epsilon: float = 0.0,
    seed: int = 0,
    parameters: Mapping[str, float] | None = None,
    max_steps: int | None = None,
) -> Score:
    """Scores an exported model in the game that `--sim` names."""
    player = ModelPlayer(Model(model_path, seed), deterministic, epsilon, seed)
    game = make_game(sim, agents, seed)
    return play_game(player, game, episodes=episodes, parameters=parameters, max_steps=max_steps)


def open_game(sim: str, agents: int | None, seed: int, behavior: str | None) -> Game:
    game = make_game(sim, agents, seed)
    if behavior not in (None, game.spec.behavior):
        raise DojoError(f"The behavior of {sim} is '{game.spec.behavior}', not '{behavior}'.")
    return game


def play_game(
    player: Player,
    game: Game,
    *,
    episodes: int,
    parameters: Mapping[str, float] | None = None,
    max_steps: int | None = None,
    watchers: Sequence[Watcher] = (),
    on_episode: Callable[[], None] = lambda: None,
) -> Score:
    fresh = True
    unread = set(parameters or {})

    def reset() -> None:
        nonlocal fresh
        fresh = True

    def draw(name: str, value: float, count: int) -> np.ndarray:
        unread.discard(name)
        return np.full(count, value)

    game.parameters.update({name: partial(draw, name, value) for name, value in (parameters or {}).items()})
    referee = Referee(
        player, episodes, reset=reset, max_steps=max_steps, watchers=watchers, on_episode=on_episode
    )
    tick = game.reset()
    if unread:
        raise DojoError(f"{game.spec.behavior} has no environment parameter '{min(unread)}'.")
    while True:
        stats: dict[str, list] = {}
        for name, value in game.stats:
            stats.setdefault(name, []).append((value, StatsAggregationMethod.AVERAGE))
        game.stats.clear()
        message = Message(0, fresh, [TeamTick(game.spec, 0, tick)], stats)
        fresh = False
        [[actions]] = referee.answer([message])
        if referee.finished:
            return referee.score
        tick = game.reset() if fresh else game.step(actions)

"""Scoring a policy in a game that runs in this process."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.evaluation.policies import ModelPolicy, Policy, RandomPolicy
from dojo_bridge.evaluation.score import Score
from dojo_bridge.evaluation.scorer import EpisodeScorer, Watcher
from dojo_bridge.model_check.model import Model
from dojo_sims.catalog import make_game
from dojo_sims.game import Game
from dojo_trainers.errors import DojoError, did_you_mean

_TRIAL_DECISIONS = 100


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
    policy = ModelPolicy(Model(model_path, seed), deterministic, epsilon, seed)
    game = make_game(sim, agents, seed)
    return play_game(policy, game, episodes=episodes, parameters=parameters, max_steps=max_steps)


def open_game(sim: str, agents: int | None, seed: int, behavior: str | None) -> Game:
    game = make_game(sim, agents, seed)
    if behavior not in (None, game.spec.behavior):
        raise DojoError(f"The behavior of {sim} is '{game.spec.behavior}', not '{behavior}'.")
    return game


def played_once(sim: str, agents: int | None) -> Game:
    game = make_game(sim, agents)
    play_game(RandomPolicy(0), game, episodes=1, max_steps=_TRIAL_DECISIONS)
    return game


def require_parameters(game: Game, names: Iterable[str]) -> None:
    """Of a game that has played an episode, in which it will have read all that it has."""
    if unread := set(names) - game.parameters_read:
        name = min(unread)
        raise DojoError(
            f"{game.spec.behavior} reads no environment parameter '{name}'."
            f"{did_you_mean(name, game.parameters_read)}"
        )


def play_game(
    policy: Policy,
    game: Game,
    *,
    episodes: int,
    parameters: Mapping[str, float] | None = None,
    max_steps: int | None = None,
    watchers: Sequence[Watcher] = (),
    on_episode: Callable[[], None] = lambda: None,
) -> Score:
    def after_episode() -> None:
        require_parameters(game, parameters or {})
        on_episode()

    for name, value in (parameters or {}).items():
        game.parameters[name] = partial(np.full, fill_value=value)
    scorer = EpisodeScorer(policy, episodes, max_steps=max_steps, watchers=watchers, on_episode=after_episode)
    return scorer.play(LocalEnvironment([game], split_teams=False))  # a script acts for all teams at once

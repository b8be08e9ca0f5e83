"""Filling `Examples` by playing a game in this process, a built player or the Editor."""

import sys
from argparse import Namespace
from collections.abc import Callable

from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.evaluation.live import open_unity
from dojo_bridge.evaluation.options import SceneOptions
from dojo_bridge.evaluation.policies import ModelPolicy, Policy, RandomPolicy, ScriptedPolicy
from dojo_bridge.evaluation.scorer import EpisodeScorer, Moment
from dojo_bridge.evaluation.sim import open_game, played_once, require_parameters
from dojo_bridge.model_check.model import Model
from dojo_bridge.pretraining.disturbance import Disturbed
from dojo_bridge.pretraining.examples import Examples
from dojo_sims.game import Game
from dojo_trainers.config.samplers import ConstantSampler

DEFAULT_DISTURBANCE = 1.0


class Collector(EpisodeScorer):
    """A scorer for whom every episode counts, and who stops when there are pictures enough."""

    def __init__(
        self, policy: Policy, examples: Examples, behavior: str | None, on_picture: Callable[[], None]
    ) -> None:
        super().__init__(policy, sys.maxsize, behavior=behavior, watchers=[self._keep])
        self._examples = examples
        self._on_picture = on_picture

    @property
    def finished(self) -> bool:
        return self._examples.full

    def _keep(self, moment: Moment) -> None:
        self._examples.add(moment.spec, moment.episode, moment.observations)
        self._on_picture()


def collect(arguments: Namespace, examples: Examples, on_picture: Callable[[], None]) -> None:
    """Stop in the Editor and Ctrl+C end it early, and what was gathered stays."""
    game, parameters = None, dict(arguments.parameters)
    if arguments.sim:
        game = open_game(arguments.sim, arguments.agents, arguments.seed, arguments.behavior)
        if parameters:
            require_parameters(played_once(arguments.sim, arguments.agents), parameters)
    policy, name = _choose_policy(arguments, game)
    strength = DEFAULT_DISTURBANCE if arguments.disturbance is None else arguments.disturbance
    print(
        f"Collecting {examples.capacity:,} pictures from {name}, with disturbance {strength:g}.", flush=True
    )
    collector = Collector(
        Disturbed(policy, strength, arguments.seed), examples, arguments.behavior, on_picture
    )
    environment = (
        open_unity(SceneOptions.among(arguments))
        if game is None
        else LocalEnvironment([game], split_teams=False)
    )
    environment.set_parameters({name: ConstantSampler(value=value) for name, value in parameters.items()})
    environment.play(collector)


def _choose_policy(arguments: Namespace, game: Game | None) -> tuple[Policy, str]:
    if arguments.model:
        return ModelPolicy(Model(arguments.model, arguments.seed), seed=arguments.seed), str(arguments.model)
    if game is not None and type(game).scripted_actions is not Game.scripted_actions:
        return ScriptedPolicy(game), "the built-in player"
    return RandomPolicy(arguments.seed), "random play"

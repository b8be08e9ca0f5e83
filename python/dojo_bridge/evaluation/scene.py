"""Where several policies play in turn, each from the same start."""

from contextlib import AbstractContextManager

import numpy as np

from dojo_bridge.envs.interface import Environment
from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.evaluation.live import open_unity
from dojo_bridge.evaluation.options import EvaluationOptions
from dojo_bridge.evaluation.sim import open_game, played_once, require_parameters
from dojo_sims.game import Actions, Decisions, GameSpec
from dojo_trainers.config.samplers import ConstantSampler


class Scene(AbstractContextManager):
    """It is also the policy of a `--sim`'s scripted players."""

    def __init__(self, options: EvaluationOptions) -> None:
        self._options = options
        self._environment: Environment | None = None
        if options.sim and options.parameters:
            require_parameters(played_once(options.sim, options.agents), options.parameters)

    def __exit__(self, *_: object) -> None:
        if self._environment is not None:
            self._environment.close()

    def environment(self, start: int = 0) -> Environment:
        """A `--sim` is made anew, with a seed for each `start`. Unity takes a seed only as it connects."""
        options = self._options
        if options.sim:
            seed = int(np.random.SeedSequence([options.seed, start]).generate_state(1)[0])
            self._environment = LocalEnvironment(
                [open_game(options.sim, options.agents, seed, options.behavior)]
            )
        elif self._environment is None:
            self._environment = open_unity(options)
        constants = {name: ConstantSampler(value=value) for name, value in options.parameters.items()}
        self._environment.set_parameters(constants)
        return self._environment

    def require_script(self) -> None:
        """A game that has none says so now, and not after the models' turns."""
        assert self._options.sim is not None
        played_once(self._options.sim, self._options.agents).scripted_actions()

    def act(self, spec: GameSpec, deciding: Decisions, starting: np.ndarray) -> Actions:
        assert isinstance(self._environment, LocalEnvironment)
        return self._environment.scene.scripted_actions(spec.behavior, deciding.agents)

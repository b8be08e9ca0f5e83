"""The policies that can be scored: a model, chance, and a game's own script."""

from typing import Protocol

import numpy as np

from dojo_bridge.envs.local import LocalEnvironment
from dojo_bridge.envs.probing import idle_actions, random_actions
from dojo_bridge.model_check.fit import misfits
from dojo_bridge.model_check.model import Model
from dojo_sims.game import Actions, Decisions, GameSpec
from dojo_trainers.core.errors import DojoError


class Policy(Protocol):
    def act(self, spec: GameSpec, deciding: Decisions, starting: np.ndarray) -> Actions:
        """`starting` is true for each agent whose episode begins with this decision."""


class IdlePolicy:
    def act(self, spec: GameSpec, deciding: Decisions, starting: np.ndarray) -> Actions:
        return idle_actions(spec, deciding)


class RandomPolicy:
    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng([seed, 1])  # apart from the game's stream of the same seed

    def act(self, spec: GameSpec, deciding: Decisions, starting: np.ndarray) -> Actions:
        return random_actions(spec, deciding, self.random)


class ScriptedPolicy:
    def __init__(self, environment: LocalEnvironment) -> None:
        self._scene = environment.scene

    def act(self, spec: GameSpec, deciding: Decisions, starting: np.ndarray) -> Actions:
        return self._scene.scripted_actions(spec.behavior, deciding.agents)


class ModelPolicy:
    """Keeps each agent's memory, and acts at random with probability `epsilon`."""

    def __init__(
        self, model: Model, deterministic: bool = False, epsilon: float = 0.0, seed: int = 0
    ) -> None:
        for name in model.action_outputs(deterministic):
            if name and name not in model.outputs:
                way = "deterministically" if deterministic else "by sampling"
                raise DojoError(f"{model.path} cannot play {way}: it has no output '{name}'.")
        self._model = model
        self._deterministic = deterministic
        self._epsilon = epsilon
        self._chance = RandomPolicy(seed)
        self._memories: dict[int, np.ndarray] = {}
        self._fitted: GameSpec | None = None

    def act(self, spec: GameSpec, deciding: Decisions, starting: np.ndarray) -> Actions:
        if spec is not self._fitted:
            if found := misfits(self._model, spec):
                raise DojoError(f"{self._model.path} does not fit '{spec.behavior}'. {' '.join(found)}")
            self._fitted = spec
        agents = deciding.agents.tolist()
        memory = np.zeros((len(agents), self._model.memory_size), np.float32)
        if self._model.memory_size:
            for row in np.flatnonzero(~starting):
                memory[row] = self._memories.get(agents[row], 0)
        continuous, discrete, memory = self._model.act(
            deciding.observations,
            deciding.masks,
            memory,
            deterministic=self._deterministic,
            branches=spec.branches,
        )
        if self._model.memory_size:
            self._memories.update(zip(agents, memory, strict=True))
        if not np.isfinite(continuous).all():
            raise DojoError(f"{self._model.path} gave an action that is not a finite number.")
        if self._epsilon:
            exploring = self._chance.random.random((len(agents), 1)) < self._epsilon
            random = self._chance.act(spec, deciding, starting)
            continuous = np.where(exploring, random.continuous, continuous)
            discrete = np.where(exploring, random.discrete, discrete)
        return Actions(continuous, discrete)

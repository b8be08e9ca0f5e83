"""The policies that can be scored: a model, chance, and a game's own script."""

from itertools import accumulate
from typing import Protocol

import numpy as np

from dojo_bridge.model_check.fit import misfits
from dojo_bridge.model_check.model import Model
from dojo_sims.game import Actions, Decisions, Game, GameSpec
from dojo_trainers.errors import DojoError


class Policy(Protocol):
    def act(self, spec: GameSpec, deciding: Decisions, starting: np.ndarray) -> Actions:
        """`starting` is true for each agent whose episode begins with this decision."""


class RandomPolicy:
    """Uniform over -1 to 1, and over the allowed actions of each branch."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng([seed, 1])  # apart from the game's stream of the same seed

    def act(self, spec: GameSpec, deciding: Decisions, starting: np.ndarray) -> Actions:
        count = len(deciding.agents)
        continuous = self.random.uniform(-1, 1, (count, spec.continuous_size)).astype(np.float32)
        return Actions(
            continuous, _best_allowed(self.random.random((count, sum(spec.branches))), spec, deciding)
        )


class ScriptedPolicy:
    def __init__(self, game: Game) -> None:
        self._game = game

    def act(self, spec: GameSpec, deciding: Decisions, starting: np.ndarray) -> Actions:
        return self._game.scripted_actions()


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
                memory[row] = self._memories[agents[row]]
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


def idle_actions(spec: GameSpec, deciding: Decisions) -> Actions:
    """Zero, or the first allowed action: for agents that are not being scored."""
    count = len(deciding.agents)
    discrete = _best_allowed(np.zeros((count, sum(spec.branches))), spec, deciding)
    return Actions(np.zeros((count, spec.continuous_size), np.float32), discrete)


def _best_allowed(preferences: np.ndarray, spec: GameSpec, deciding: Decisions) -> np.ndarray:
    if deciding.masks is not None:
        preferences = np.where(deciding.masks, preferences, -np.inf)
    choices = np.zeros((len(preferences), len(spec.branches)), np.int64)
    for branch, end in enumerate(accumulate(spec.branches)):
        choices[:, branch] = preferences[:, end - spec.branches[branch] : end].argmax(axis=1)
    return choices

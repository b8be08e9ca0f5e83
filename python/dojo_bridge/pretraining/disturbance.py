"""Pushing a policy off its habits, so that the pictures also show where a learner will stray."""

import numpy as np

from dojo_bridge.evaluation.policies import Policy
from dojo_sims.game import Actions, Decisions, GameSpec

MEAN_DECISIONS = 10  # that a push lasts; noise drawn anew each time would cancel out


class Disturbed:
    """Each agent is now and then dealt a new push, with a strength of its own from 0 to `strength`.

    A push shifts continuous actions, and replaces a discrete action as often as it is strong.
    """

    def __init__(self, policy: Policy, strength: float, seed: int) -> None:
        self._policy = policy
        self._strength = strength
        self._random = np.random.default_rng([seed, 2])  # apart from the streams of the game and the policy
        self._pushes: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def act(self, spec: GameSpec, deciding: Decisions, starting: np.ndarray) -> Actions:
        random, agents = self._random, deciding.agents.tolist()
        for row in np.flatnonzero(starting | (random.random(len(agents)) < 1 / MEAN_DECISIONS)):
            strength = random.uniform(0, self._strength)
            self._pushes[agents[row]] = (
                random.normal(0, strength, spec.continuous_size),
                random.random(len(spec.branches)) < strength,
                random.integers(spec.branches) if spec.branches else np.zeros(0, int),
            )
        shifts, replaced, replacements = map(
            np.array, zip(*map(self._pushes.__getitem__, agents), strict=True)
        )
        if deciding.masks is not None and spec.branches:
            first_actions = np.cumsum(spec.branches) - spec.branches
            replaced &= np.take_along_axis(deciding.masks, first_actions + replacements, axis=1)
        continuous, discrete = self._policy.act(spec, deciding, starting)
        return Actions(
            (continuous + shifts).clip(-1, 1).astype(np.float32), np.where(replaced, replacements, discrete)
        )

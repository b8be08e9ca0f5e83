"""What a learned reward is, and the network with which each one reads a state."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.maths.discrete import join, one_hot
from dojo_trainers.networks.dense import Dense
from dojo_trainers.networks.normaliser import Normaliser
from dojo_trainers.networks.observation_encoder import ObservationEncoder
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.rewards.settings import LearnedSettings
from dojo_trainers.storage.transitions import Steps, Transitions


class RewardSignal(nn.Module, ABC):
    """`rewards` and `loss` are taped. The sensors of `spec` are the stored ones."""

    # Whether the value goes on past the end of an episode. If not, a reward that is never negative
    # makes an agent put off the end.
    endless: ClassVar[bool] = False

    def __init__(self, spec: BehaviorSpec, settings: LearnedSettings) -> None:
        super().__init__()
        self.branches = spec.branches
        self.action_size = spec.continuous_size + sum(spec.branches)
        self.normaliser = Normaliser(spec.sensors, settings.network_settings.normalize)

    @abstractmethod
    def rewards(self, steps: Transitions) -> Tensor:
        """One for each step, before `strength`."""

    @abstractmethod
    def loss(self, steps: Transitions, *others: Transitions) -> tuple[Tensor, dict[str, Tensor]]:
        """What training minimises, and statistics by their logged name. `others` come from `draw`."""

    def draw(self, count: int, random: np.random.Generator) -> Sequence[Transitions]:
        """Batches of the signal's own, to go with `count` steps of the agents."""
        return ()

    def observe(self, steps: Steps) -> None:
        """Sees each step once, before it is rewarded."""
        for index, moments in self.normaliser.by_sensor.items():
            moments.update(steps.sensor(index))

    def actions(self, steps: Transitions) -> Tensor:
        """[steps, action_size]: the continuous ones, then each branch as a one-hot."""
        parts = [steps.continuous] if steps.continuous.shape[1] else []
        return join([*parts, one_hot(steps.discrete, self.branches)] if self.branches else parts)


class StateEncoder(nn.Module):
    """From normalised observations, and `extra_size` further inputs, to `size` features."""

    def __init__(self, spec: BehaviorSpec, settings: NetworkSettings, extra_size: int = 0) -> None:
        super().__init__()
        self.encoder = ObservationEncoder(spec.sensors, settings)
        self.dense = Dense(self.encoder.size + extra_size, self.encoder.goal_size, settings)
        self.size = self.dense.size

    def forward(self, observations: Sequence[Tensor], *extras: Tensor) -> Tensor:
        features = self.encoder.forward(observations)
        return self.dense.forward(torch.cat([features, *extras], dim=-1) if extras else features)

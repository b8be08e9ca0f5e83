"""Curiosity (Pathak et al. 2017): a step pays by how badly its outcome was predicted."""

import torch
from torch import Tensor, nn

from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.maths import discrete
from dojo_trainers.networks.dense import Linear
from dojo_trainers.rewards.settings import LearnedSettings
from dojo_trainers.rewards.signal import RewardSignal, StateEncoder
from dojo_trainers.storage.transitions import Transitions

MODEL_WIDTH = 256
FORWARD_WEIGHT, INVERSE_WEIGHT = 2.0, 8.0


def _model(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(Linear(inputs, MODEL_WIDTH), nn.SiLU(), Linear(MODEL_WIDTH, outputs))


def _unclipped(steps: Transitions) -> Transitions:
    """As in mlagents. The game gets a third of such an action, which would make the inverse loss a ninth."""
    return steps if steps.unclipped is None else steps._replace(continuous=steps.unclipped)


class Curiosity(RewardSignal):
    """The inverse model guesses the action, so that the features keep what the agent can change."""

    endless = True
    trained: Tensor

    def __init__(self, spec: BehaviorSpec, settings: LearnedSettings) -> None:
        super().__init__(spec, settings)
        self.encoder = StateEncoder(spec, settings.network)
        self.forward_model = _model(self.encoder.size + self.action_size, self.encoder.size)
        self.inverse_model = _model(2 * self.encoder.size, self.action_size)
        self._most = 1 / settings.strength if settings.strength > 0 else torch.inf
        self.register_buffer("trained", torch.zeros(()))

    def rewards(self, steps: Transitions) -> Tensor:
        """At most 1 after `strength`, and 0 while the errors are only those of the first weights."""
        return self._surprise(_unclipped(steps), *self._features(steps)).clamp(max=self._most) * self.trained

    def loss(self, steps: Transitions, *others: Transitions) -> tuple[Tensor, dict[str, Tensor]]:
        steps = _unclipped(steps)
        before, after = self._features(steps)
        forward_loss = self._surprise(steps, before, after).mean()

        guess, size = self.inverse_model(torch.cat([before, after], dim=-1)), steps.continuous.shape[1]
        errors = [(guess[:, :size] - steps.continuous).square()] if size else []
        if self.branches:
            log_probs = discrete.log_softmax(guess[:, size:], self.branches)
            errors.append(-discrete.scores_of(log_probs, steps.discrete, self.branches))
        inverse_loss = discrete.join(errors).sum(-1).mean()

        self.trained.fill_(1)
        statistics = {
            "Losses/Curiosity Forward Loss": forward_loss,
            "Losses/Curiosity Inverse Loss": inverse_loss,
        }
        return FORWARD_WEIGHT * forward_loss + INVERSE_WEIGHT * inverse_loss, statistics

    def _features(self, steps: Transitions) -> tuple[Tensor, Tensor]:
        before, after = self.normaliser(steps.observations), self.normaliser(steps.next_observations)
        return self.encoder(before), self.encoder(after)

    def _surprise(self, steps: Transitions, before: Tensor, after: Tensor) -> Tensor:
        predicted = self.forward_model(torch.cat([before, self.actions(steps)], dim=-1))
        return 0.5 * (predicted - after).square().sum(-1)

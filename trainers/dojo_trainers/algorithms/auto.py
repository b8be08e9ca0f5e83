"""An actor-critic that needs no tuning: every quantity is measured against the game's own scale."""

from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor

from dojo_trainers.algorithms.learner import Task
from dojo_trainers.algorithms.off_policy import OffPolicyLearner
from dojo_trainers.algorithms.optimiser import Optimiser, Target, trainable
from dojo_trainers.algorithms.settings import OffPolicyHyperparameters
from dojo_trainers.core.statistics import ENTROPY
from dojo_trainers.maths import discrete, gaussian
from dojo_trainers.maths.returns import relative_advantages
from dojo_trainers.networks.actor import Actor, HeadKind, Inputs
from dojo_trainers.networks.critics import ActorAndCritics, TwinQ, critic_states, policy_at
from dojo_trainers.networks.heads import ActionDistribution
from dojo_trainers.storage.sampler import Batch
from dojo_trainers.tape import taped
from dojo_trainers.validation import Count, Fraction, Positive, PositiveCount

CRITIC_LAYERS = [128, 128]
TAU = 0.05
TEMPERATURE = 0.1
LARGEST_VALUE = 27.0


class AutoSettings(OffPolicyHyperparameters):
    batch_size: PositiveCount = 128
    buffer_size: PositiveCount = 200_000
    buffer_init_steps: Count = 1000
    steps_per_update: Positive = 2.0
    learning_rate: Positive = 2e-3
    weight_decay: Fraction = 0.1
    n_step: PositiveCount = 3
    scale_rewards: bool = True


class Auto(OffPolicyLearner):
    Settings = AutoSettings
    policy_head: ClassVar[HeadKind] = "squashed_policy"
    settings: AutoSettings
    actor: Actor[ActionDistribution]
    takes_signals = takes_cloning = True

    def __init__(self, settings: AutoSettings, task: Task) -> None:
        super().__init__(settings, task, self.policy_head)
        self.critics = TwinQ(self.actor, self.signals.names, CRITIC_LAYERS, layer_norm=True)
        self._place()
        followed = ActorAndCritics(self.actor.network, self.critics)
        self.target = Target(followed)
        self.optimiser = Optimiser(trainable(followed), "adam", settings.max_grad_norm)
        self.optimiser.decay(len(self.optimiser.weights), settings.weight_decay)

    def start_from(self, tensors: Mapping[str, Tensor]) -> None:
        super().start_from(tensors)
        self.target.follow(self.optimiser.weights, 1)

    def update(self, batch: Batch, step: int) -> dict[str, Tensor]:
        rate = torch.scalar_tensor(self.learning_rate(step), device="cpu")
        return self._update(
            batch.now, batch.continuous, batch.discrete, *self.returns(batch), batch.later, rate
        )

    @taped
    def _update(
        self,
        now: Inputs,
        continuous: Tensor,
        chosen: Tensor,
        rewards: Tensor,
        discounts: Tensor,
        later: Inputs,
        learning_rate: Tensor,
    ) -> dict[str, Tensor]:
        network, target, spec = self.actor.network, self.target.network, self.task.spec
        with torch.no_grad():
            policy = network.forward(later)
            values = target.critics.forward(
                critic_states(target.actor, later), policy.sample().continuous.tanh()
            )
            targets = rewards.addcmul(discounts, _expected(values, policy).amin(0))
            targets = targets.clamp(-LARGEST_VALUE, LARGEST_VALUE)

        states = critic_states(network, now)
        values = self.critics.forward(states, continuous.tanh())
        taken = (discrete.scores_of(values, chosen, spec.branches) if spec.branches else values).mean(-1)
        value_loss = 0.5 * (taken - targets).square().mean()

        policy, gains, entropies = policy_at(network, now, states), [], []
        if spec.continuous_size:
            noise = torch.randn_like(policy.mean)
            unsquashed = policy.mean.addcmul(noise, policy.log_std.exp())
            actions = unsquashed.tanh()
            tried = actions.detach().requires_grad_()
            values = self.critics.forward(states.detach(), tried)
            (slopes,) = torch.autograd.grad(_expected(values, policy).sum(), tried)
            gains.append(relative_advantages(slopes) * actions)
            entropies.append(
                gaussian.log_tanh_slope(unsquashed) - gaussian.log_density(noise, policy.log_std)
            )
        if spec.branches:
            advantages = discrete.centred(values.detach().sum((0, 1)), spec.branches) * now.masks.float()
            gains.append(policy.scores.exp() * relative_advantages(advantages))
            entropies.append(discrete.entropies(policy.scores, spec.branches))
        entropy = discrete.join(entropies).sum(-1).mean()
        policy_loss = -discrete.join(gains).sum(-1).mean() - TEMPERATURE * entropy

        self.optimiser.minimise(value_loss + policy_loss, learning_rate)
        self.target.follow(self.optimiser.weights, TAU)
        return {
            "Losses/Policy Loss": policy_loss.detach(),
            "Losses/Value Loss": value_loss.detach(),
            ENTROPY: entropy.detach(),
            **self.signals.value_statistics(targets.T),
        }


def _expected(values: Tensor, policy: ActionDistribution) -> Tensor:
    """The mean over branches of what the policy's discrete actions are worth."""
    if policy.branches:
        values = values * policy.scores.detach().exp() / len(policy.branches)
    return values.sum(-1)

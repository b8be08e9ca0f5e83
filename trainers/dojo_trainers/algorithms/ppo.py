"""Proximal policy optimisation (Schulman et al. 2017), with the conventions of stock `ppo`."""

import logging
from collections.abc import Sequence

from torch import Tensor

from dojo_trainers.algorithms.learner import Statistics, Task
from dojo_trainers.algorithms.optimiser import Optimiser, trainable
from dojo_trainers.algorithms.proximal import ProximalLearner, ProximalSettings
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.statistics import ENTROPY, EXPLAINED_VARIANCE
from dojo_trainers.experience import Experience
from dojo_trainers.maths.losses import clipped_surrogate
from dojo_trainers.maths.returns import explained_variance, generalised_advantages, standardised
from dojo_trainers.networks.actor import Inputs
from dojo_trainers.networks.critics import SeparateValue, SharedValue
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.networks.visual import as_floats
from dojo_trainers.storage.rollout import Rollout
from dojo_trainers.tape import taped

logger = logging.getLogger(__name__)


class PpoSettings(ProximalSettings):
    STRUCTURAL = ("shared_critic", "share_encoders")

    shared_critic: bool = False
    share_encoders: bool = False

    def require_own_critic(self) -> None:
        if self.shared_critic:
            raise DojoError("critic_sensors needs a critic with layers of its own. Remove shared_critic.")

    def idle_keys(self, network: NetworkSettings) -> dict[str, str]:
        return {"share_encoders": "shared_critic shares them already"} if self.shared_critic else {}


class Ppo(ProximalLearner):
    Settings = PpoSettings
    settings: PpoSettings

    def __init__(self, settings: PpoSettings, task: Task) -> None:
        super().__init__(settings, task)
        if settings.share_encoders and not trainable(self.actor.network.encoder):
            logger.warning("share_encoders has no effect, as no sensor has an encoder that learns.")
        self.critic = (
            SharedValue(self.actor, self.signals.names)
            if settings.shared_critic
            else SeparateValue(self.actor, self.signals.names, settings.share_encoders)
        )
        self._place()
        self.optimiser = Optimiser(trainable(self), "adam", settings.max_grad_norm)

    def _learn(self, experience: Experience, step: int) -> Statistics:
        lag_weights = self._correct_lag(experience)
        rollout = Rollout(experience, self.actor, self.device)

        # Rewards, values and returns have a column for each reward signal.
        rewards, discounts = self.rewards(experience, rollout), self.signals.discounts(rollout.terminal)
        old_values, next_values = rollout.evaluate(self._values)
        traces = self.settings.lambd * ~(rollout.last | self._at_horizon(rollout))[:, None]
        advantages = generalised_advantages(rewards, old_values, next_values, discounts, traces)
        returns = old_values + advantages
        advantages = lag_weights * standardised(advantages.mean(-1, keepdim=True))

        columns = rollout.continuous, rollout.discrete, rollout.log_probs, advantages, old_values, returns
        minibatches = rollout.picked_minibatches(columns, self.settings.batch_size, self.random, self.epochs)
        return {
            **self._optimise(minibatches, step),
            **self.signals.value_statistics(old_values),
            EXPLAINED_VARIANCE: explained_variance(old_values.sum(-1), returns.sum(-1)),
        }

    @taped
    def _values(self, inputs: Inputs) -> Tensor:
        return self.critic.values_from_inputs(inputs, self.actor.network)

    @taped
    def _update(
        self, inputs: Inputs, columns: Sequence[Tensor], epsilon: Tensor, beta: Tensor, rate: Tensor | None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        continuous, discrete, old_log_probs, advantages, old_values, returns = columns
        # Once, for the actor and the critic.
        inputs = inputs._replace(observations=[as_floats(each) for each in inputs.observations])
        features = self.actor.network.encoder.forward(inputs.observations)
        hidden = self.actor.network.hidden_from_features(features, inputs.sequences)
        policy = self.actor.network.head.forward(hidden, inputs.masks)
        log_ratios = policy.log_probs(continuous, discrete) - old_log_probs
        policy_loss = -clipped_surrogate(log_ratios.exp(), advantages, epsilon).mean()
        entropy = policy.entropy()
        values = self.critic.forward(inputs, hidden, features)
        value_loss = self._value_losses(values, old_values, returns, epsilon).mean()

        gradient = self.optimiser.gradient(policy_loss.add(value_loss, alpha=0.5) - beta * entropy)
        if rate is not None:
            self.optimiser.step(gradient, rate)
        return log_ratios.detach(), {
            "Losses/Policy Loss": policy_loss.detach().abs(),
            "Losses/Value Loss": value_loss.detach(),
            ENTROPY: entropy.detach(),
        }

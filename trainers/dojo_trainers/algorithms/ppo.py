"""Proximal policy optimisation (Schulman et al. 2017), with the conventions of stock `ppo`."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from dojo_trainers.algorithms.learner import Statistics, Task, means
from dojo_trainers.algorithms.on_policy import OnPolicyLearner
from dojo_trainers.algorithms.optimiser import Optimiser, trainable
from dojo_trainers.algorithms.settings import Hyperparameters
from dojo_trainers.experience import Experience
from dojo_trainers.maths.losses import approximate_kl, clipped_surrogate, clipped_value_loss
from dojo_trainers.maths.returns import explained_variance, generalised_advantages, standardised
from dojo_trainers.maths.schedules import Schedule, scheduled
from dojo_trainers.networks.actor import Inputs
from dojo_trainers.networks.critics import SeparateValue, SharedValue
from dojo_trainers.storage.rollout import Rollout
from dojo_trainers.tape import taped
from dojo_trainers.validation import Fraction, NonNegative, Positive, PositiveCount

# Where stock PPO's linear schedules end.
FINAL_EPSILON = 0.1
FINAL_BETA = 1e-5


class PpoSettings(Hyperparameters):
    STRUCTURAL = ("shared_critic",)

    num_epoch: PositiveCount = 3
    beta: NonNegative = 5e-3
    beta_schedule: Schedule | None = None
    epsilon: Positive = 0.2
    epsilon_schedule: Schedule | None = None
    lambd: Fraction = 0.95
    shared_critic: bool = False
    clip_value: bool = False
    target_kl: Positive | None = None


class Ppo(OnPolicyLearner):
    Settings = PpoSettings
    settings: PpoSettings
    takes_signals = True

    def __init__(self, settings: PpoSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.epochs = settings.num_epoch
        self.critic = (SharedValue if settings.shared_critic else SeparateValue)(
            self.actor, self.signals.names
        )
        self._place()
        self.optimiser = Optimiser(trainable(self), "adam", settings.max_grad_norm)

    def _learn(self, experience: Experience, step: int) -> Statistics:
        settings, network = self.settings, self.actor.network
        learning_rate, epsilon, beta = self._scheduled(step)
        rollout = Rollout(experience, self.actor, self.device)

        # Rewards, values and returns have a column for each reward signal.
        rewards, discounts = self.signals.rewards(experience), self.signals.discounts(rollout.terminal)
        old_values, next_values = rollout.evaluate(lambda inputs: self.critic.alone(inputs, network))
        cut = rollout.last | ((rollout.positions + 1) % self.task.time_horizon == 0)
        traces = settings.lambd * ~cut[:, None]
        advantages = generalised_advantages(rewards, old_values, next_values, discounts, traces)
        returns = old_values + advantages
        advantages = standardised(advantages.mean(-1, keepdim=True))

        statistics, all_log_ratios = [], []
        columns = rollout.continuous, rollout.discrete, rollout.log_probs, advantages, old_values, returns
        clip_range, bonus = torch.tensor([epsilon, beta], device=self.device)
        rate = torch.scalar_tensor(learning_rate, device="cpu")
        for inputs, parts in self._epochs(rollout, columns):
            # With target_kl, the minibatch's own ratios decide whether its step is taken.
            log_ratios, losses = self._update(
                inputs, parts, clip_range, bonus, None if settings.target_kl else rate
            )
            all_log_ratios.append(log_ratios)
            statistics.append(losses)
            if settings.target_kl:
                if len(statistics) > 1 and approximate_kl(log_ratios).sum(-1).mean() > settings.target_kl:
                    break
                self.optimiser.step(self.optimiser.flat_gradient, rate)
            self.updates += 1

        log_ratios = torch.cat(all_log_ratios)
        return {
            **means(statistics),
            **self.signals.value_statistics(old_values),
            "Policy/Approximate KL": approximate_kl(log_ratios).sum(-1).mean(),
            "Policy/Clip Fraction": (log_ratios.expm1().abs() > epsilon).float().mean(),
            "Policy/Explained Variance": explained_variance(old_values.sum(-1), returns.sum(-1)),
            "Policy/Learning Rate": learning_rate,
            "Policy/Epsilon": epsilon,
            "Policy/Beta": beta,
        }

    @taped
    def _update(
        self, inputs: Inputs, columns: Sequence[Tensor], epsilon: Tensor, beta: Tensor, rate: Tensor | None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """One minibatch's gradient, and with a learning `rate` its step. Gives log-ratios and statistics."""
        continuous, discrete, old_log_probs, advantages, old_values, returns = columns
        hidden = self.actor.network.hidden(inputs)
        policy = self.actor.network.head.forward(hidden, inputs.masks)
        # As in stock PPO, each continuous action and each branch has a ratio of its own.
        log_ratios = policy.log_probs(continuous, discrete) - old_log_probs
        policy_loss = -clipped_surrogate(log_ratios.exp(), advantages, epsilon).mean()
        entropy = policy.entropy()

        values = self.critic.forward(inputs, hidden)
        if self.settings.clip_value:
            value_loss = clipped_value_loss(values, old_values, returns, epsilon).mean()
        else:
            value_loss = mse_loss(values, returns)

        gradient = self.optimiser.gradient(policy_loss.add(value_loss, alpha=0.5) - beta * entropy)
        if rate is not None:
            self.optimiser.step(gradient, rate)
        statistics = {
            "Losses/Policy Loss": policy_loss.detach().abs(),
            "Losses/Value Loss": value_loss.detach(),
            "Policy/Entropy": entropy.detach(),
        }
        return log_ratios.detach(), statistics

    def _epochs(
        self, rollout: Rollout, columns: Sequence[Tensor]
    ) -> Iterator[tuple[Inputs, Sequence[Tensor]]]:
        for _ in range(self.epochs):
            yield from rollout.minibatches(columns, self.settings.batch_size, self.random)

    def _scheduled(self, step: int) -> tuple[float, float, float]:
        """The learning rate, epsilon and beta. By default all follow the first one's schedule."""
        settings, progress = self.settings, step / self.task.max_steps
        default = settings.learning_rate_schedule
        epsilon = scheduled(settings.epsilon_schedule or default, settings.epsilon, FINAL_EPSILON, progress)
        beta = scheduled(settings.beta_schedule or default, settings.beta, FINAL_BETA, progress)
        return self.learning_rate(step), epsilon, beta

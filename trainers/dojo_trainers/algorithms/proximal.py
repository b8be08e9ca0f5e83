"""What PPO and POCA share: epochs of minibatches in which the policy stays near the one that played."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from dojo_trainers.algorithms.learner import Statistics, Task
from dojo_trainers.algorithms.on_policy import OnPolicyLearner
from dojo_trainers.algorithms.settings import SmoothnessSettings
from dojo_trainers.experience import Experience
from dojo_trainers.maths.losses import approximate_kl, clipped_value_loss, importance_weights
from dojo_trainers.maths.schedules import Schedule, scheduled
from dojo_trainers.storage.rollout import Rollout
from dojo_trainers.storage.transfer import to_device
from dojo_trainers.tape import repeated
from dojo_trainers.tape.picks import each_call, joined
from dojo_trainers.validation import Count, Fraction, NonNegative, Positive, PositiveCount

# Where stock's linear schedules end.
FINAL_EPSILON = 0.1
FINAL_BETA = 1e-5
CRITIC_WARM_UP_BUFFERS = 5
LARGEST_LAG_WEIGHT = 2.0


class ProximalSettings(SmoothnessSettings):
    num_epoch: PositiveCount = 3
    beta: NonNegative = 5e-3
    beta_schedule: Schedule | None = None
    epsilon: Positive = 0.2
    epsilon_schedule: Schedule | None = None
    lambd: Fraction = 0.95
    clip_value: bool = False
    target_kl: Positive | None = None
    critic_warm_up_steps: Count | None = None


class ProximalLearner(OnPolicyLearner):
    settings: ProximalSettings
    takes_signals = takes_critic_sensors = uses_time_horizon = True

    def __init__(self, settings: ProximalSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.epochs = settings.num_epoch
        self.usual_critic_warm_up = CRITIC_WARM_UP_BUFFERS * settings.buffer_size
        self.given_critic_warm_up = settings.critic_warm_up_steps

    @abstractmethod
    def _update(
        self, batch: Any, columns: Sequence[Tensor], epsilon: Tensor, beta: Tensor, rate: Tensor | None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """One minibatch's gradient, and with a learning `rate` its step. Gives log-ratios and statistics.

        As in stock, each continuous action and each branch has its own ratio.
        """

    def _optimise(self, minibatches: Iterable[tuple[Any, Sequence[Tensor]]], step: int) -> Statistics:
        """Each item is one minibatch, or the `Picks` of several."""
        learning_rate, epsilon, beta = self._scheduled(step)
        clip_range, bonus = torch.tensor([epsilon, beta], device=self.device)
        rate, target_kl = torch.scalar_tensor(learning_rate, device="cpu"), self.settings.target_kl
        if target_kl:  # each minibatch's own ratios decide whether its step is taken
            minibatches = chain.from_iterable(map(each_call, minibatches))
        results: list[tuple[Tensor, dict[str, Tensor]]] = []
        for batch in minibatches:
            log_ratios, losses = repeated(
                self._update, *batch, clip_range, bonus, None if target_kl else rate
            )
            results.append((log_ratios.flatten(0, 1), losses))
            if target_kl:
                if len(results) > 1 and approximate_kl(log_ratios).sum(-1).mean() > target_kl:
                    break
                self.optimiser.step(self.optimiser.flat_gradient, rate)
            self.updates += len(log_ratios)

        log_ratios, losses = joined(results)
        return {
            **{name: each.mean() for name, each in losses.items()},
            "Policy/Approximate KL": approximate_kl(log_ratios).sum(-1).mean(),
            "Policy/Clip Fraction": (log_ratios.expm1().abs() > epsilon).float().mean(),
            "Policy/Learning Rate": learning_rate,
            "Policy/Epsilon": epsilon,
            "Policy/Beta": beta,
        }

    def _correct_lag(self, experience: Experience) -> Tensor | float:
        """Weights for the advantages of steps that an earlier policy may have played, and 0 for stale ones.

        Their log-probabilities become today's, so that the clipping holds the update near today's policy.
        This is the decoupled objective of Hilton et al. 2021, arXiv:2110.00641.
        """
        if not self.task.policy_lags:
            return 1.0
        log_probs, steps = experience.rows.log_probs, experience.step_rows
        played = to_device(log_probs[steps], self.device)
        self._recompute_log_probs(experience)
        weights = importance_weights(to_device(log_probs[steps], self.device), played, LARGEST_LAG_WEIGHT)
        return weights * ~to_device(experience.rows.stale[steps, None], self.device)

    def _at_horizon(self, rollout: Rollout) -> Tensor:
        """The steps after which a return takes the critic's word for all that follows."""
        return (rollout.positions + 1) % self.task.time_horizon == 0

    def _value_losses(self, values: Tensor, old_values: Tensor, returns: Tensor, epsilon: Tensor) -> Tensor:
        if self.settings.clip_value:
            return clipped_value_loss(values, old_values, returns, epsilon)
        return mse_loss(values, returns, reduction="none")

    def _scheduled(self, step: int) -> tuple[float, float, float]:
        """The learning rate, epsilon and beta. By default all follow the first one's schedule."""
        settings, progress = self.settings, step / self.task.max_steps
        default = settings.learning_rate_schedule
        epsilon = scheduled(settings.epsilon_schedule or default, settings.epsilon, FINAL_EPSILON, progress)
        beta = scheduled(settings.beta_schedule or default, settings.beta, FINAL_BETA, progress)
        return self.learning_rate(step), epsilon, beta

"""MA-POCA (Cohen et al. 2021, arXiv:2111.05992): PPO for groups, whose critic sees all their members."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from dojo_trainers.algorithms.learner import Statistics, Task
from dojo_trainers.algorithms.optimiser import Optimiser, trainable
from dojo_trainers.algorithms.proximal import ProximalLearner, ProximalSettings
from dojo_trainers.core.statistics import ENTROPY, EXPLAINED_VARIANCE, EXTRINSIC_REWARD
from dojo_trainers.experience import Experience
from dojo_trainers.maths.losses import clipped_surrogate
from dojo_trainers.maths.returns import explained_variance, linked_lambda_returns, standardised
from dojo_trainers.networks.actor import Inputs
from dojo_trainers.networks.group_critic import GroupCritic, GroupMoments
from dojo_trainers.storage.group_rollout import GroupRollout
from dojo_trainers.storage.groups import Carry, Groups
from dojo_trainers.tape import taped


class PocaBatch(NamedTuple):
    """The actor learns from single steps. The critic learns from whole groups, which it encodes once."""

    inputs: Inputs
    moments: GroupMoments
    weights: Tensor  # [moments, places, 1]: they add up to 1 over the members that decided just then
    estimates: Sequence[Tensor]  # [moments, places, signals]: old values, old baselines, and returns


class Poca(ProximalLearner):
    Settings = ProximalSettings
    uses_groups = True

    def __init__(self, settings: ProximalSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.critic = GroupCritic(self.actor, self.signals.names)
        self._place()
        self.optimiser = Optimiser(trainable(self), "adam", settings.max_grad_norm)
        self._carry = Carry()

    def _learn(self, experience: Experience, step: int) -> Statistics:
        groups = Groups(experience, self._carry, self.task.signals.extrinsic.strength)
        self._carry = groups.carry
        experience.rows.rewards[experience.step_rows + 1] = groups.rewards
        lag_weights = self._correct_lag(experience)
        rollout = GroupRollout(experience, groups, self.actor, self.device)

        # Rewards, estimates and returns have a column for each reward signal.
        rewards, discounts = self.rewards(experience, rollout), self.signals.discounts(rollout.group_terminal)
        values, baselines, next_values = rollout.evaluate_groups(self.critic.forward)
        traces = self.settings.lambd * (rollout.followed & ~self._at_horizon(rollout))[:, None]
        returns = linked_lambda_returns(rewards, next_values, discounts, traces, rollout.successors)
        # What came of the step, less what was to be expected from all but this agent's own action.
        advantages = lag_weights * standardised((returns - baselines).mean(-1, keepdim=True))

        columns = rollout.continuous, rollout.discrete, rollout.log_probs, advantages
        steps = rollout.minibatches(columns, self.settings.batch_size, self.random, self.epochs)
        moments = rollout.moment_batches((values, baselines, returns), self.settings.batch_size, self.random)
        batches = ((PocaBatch(inputs, *next(moments)), parts) for inputs, parts in steps)
        statistics = {
            **self._optimise(batches, step),
            **self.signals.value_statistics(values),
            **self.signals.value_statistics(baselines, "Baseline"),
            EXPLAINED_VARIANCE: explained_variance(values.sum(-1), returns.sum(-1)),
        }
        if "extrinsic" in self.signals.names and len(groups.episode_rewards):
            statistics[EXTRINSIC_REWARD] = groups.episode_rewards.mean()
        return statistics

    @taped
    def _update(
        self, batch: PocaBatch, columns: Sequence[Tensor], epsilon: Tensor, beta: Tensor, rate: Tensor | None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        continuous, discrete, old_log_probs, advantages = columns
        policy = self.actor.network.forward(batch.inputs)
        log_ratios = policy.log_probs(continuous, discrete) - old_log_probs
        policy_loss = -clipped_surrogate(log_ratios.exp(), advantages, epsilon).mean()
        entropy = policy.entropy()
        *old_estimates, returns = batch.estimates
        value_loss, baseline_loss = (
            (self._value_losses(new.expand_as(old), old, returns, epsilon) * batch.weights).sum((0, 1)).mean()
            for new, old in zip(self.critic.forward(batch.moments), old_estimates, strict=True)
        )

        loss = policy_loss + 0.5 * value_loss + 0.25 * baseline_loss - beta * entropy
        gradient = self.optimiser.gradient(loss)
        if rate is not None:
            self.optimiser.step(gradient, rate)
        return log_ratios.detach(), {
            "Losses/Policy Loss": policy_loss.detach().abs(),
            "Losses/Value Loss": value_loss.detach(),
            "Losses/Baseline Loss": baseline_loss.detach(),
            ENTROPY: entropy.detach(),
        }

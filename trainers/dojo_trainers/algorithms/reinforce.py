"""REINFORCE (Williams 1992): play whole episodes, and make each action likelier by its return."""

from typing import Literal

import torch
from torch import Tensor

from dojo_trainers.algorithms.learner import Statistics, Task, means
from dojo_trainers.algorithms.on_policy import OnPolicyLearner
from dojo_trainers.algorithms.optimiser import Optimiser, trainable
from dojo_trainers.algorithms.settings import SmoothnessSettings
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.statistics import ENTROPY
from dojo_trainers.experience import Experience
from dojo_trainers.maths.returns import discounted_sums, standardised
from dojo_trainers.networks.critics import SeparateValue
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.storage.rollout import Rollout
from dojo_trainers.validation import NonNegative, Positive


class ReinforceSettings(SmoothnessSettings):
    STRUCTURAL = ("baseline", "optimizer")
    STOPPING = ("stop_policy_change",)

    baseline: bool = True
    normalize_advantages: bool = True
    beta: NonNegative = 5e-3
    optimizer: Literal["adam", "sgd"] = "adam"
    update_every_episode: bool = False
    stop_policy_change: Positive | None = None

    def require_own_critic(self) -> None:
        if not self.baseline:
            raise DojoError("critic_sensors needs a critic. Set baseline: true.")

    def idle_keys(self, network: NetworkSettings) -> dict[str, str]:
        unused = ["batch_size", "buffer_size"] if self.update_every_episode else []
        return dict.fromkeys(unused, "update_every_episode is on")


class Reinforce(OnPolicyLearner):
    Settings = ReinforceSettings
    settings: ReinforceSettings
    whole_episodes = True
    takes_signals = takes_critic_sensors = True

    def __init__(self, settings: ReinforceSettings, task: Task) -> None:
        if settings.stop_policy_change and task.spec.continuous_size:
            raise DojoError("stop_policy_change compares the probabilities of discrete actions. Remove it.")
        super().__init__(settings, task)
        if settings.update_every_episode:
            self.steps_wanted = 1
        self.baseline = SeparateValue(self.actor, self.signals.names) if settings.baseline else None
        self._place()
        self.optimiser = Optimiser(trainable(self), settings.optimizer, settings.max_grad_norm)

    def _learn(self, experience: Experience, step: int) -> Statistics:
        episodes = Rollout(experience, self.actor, self.device)
        returns, advantages = self._returns_and_advantages(episodes, self.rewards(experience, episodes))
        if self.settings.stop_policy_change is None:
            return self._policy_gradient_epoch(episodes, returns, advantages, step)

        before = self._probabilities(episodes)
        statistics = self._policy_gradient_epoch(episodes, returns, advantages, step)
        change = (self._probabilities(episodes) - before).abs().sum()
        # Episodes that earned nothing change nothing, and say nothing about having converged.
        self.converged = bool(advantages.any() and change < self.settings.stop_policy_change)
        return {**statistics, "Policy/Change": change}

    def _returns_and_advantages(self, episodes: Rollout, rewards: Tensor) -> tuple[Tensor, Tensor]:
        """A step's return is the discounted sum of the rewards from it to its episode's end.

        Each reward signal has a column of rewards and one of returns.
        """
        baseline, expected = self.baseline, torch.zeros_like(rewards)
        discounts, last = self.signals.discounts(episodes.terminal), episodes.last[:, None]
        if baseline is not None:
            expected, expected_next = episodes.evaluate(
                lambda inputs: baseline.values_from_inputs(inputs, self.actor.network)
            )
            rewards = rewards + discounts * last * expected_next  # what a time limit hid

        returns = discounted_sums(rewards, discounts * ~last)
        advantages = (returns - expected).mean(-1)
        # Centred on its own mean, a lone episode would blame half of its steps however well it went.
        if self.settings.normalize_advantages and episodes.episode_count > 1:
            advantages = standardised(advantages)
        return returns, advantages * ~episodes.stale

    def _policy_gradient_epoch(
        self, episodes: Rollout, returns: Tensor, advantages: Tensor, step: int
    ) -> Statistics:
        """One pass over the episodes, along the gradient of the sum of advantage x log-probability."""
        settings, network = self.settings, self.actor.network
        batch_size = episodes.step_count if settings.update_every_episode else settings.batch_size
        # The policy gradient is a sum over an episode's steps: a mean over steps, times their number.
        steps_per_episode = episodes.step_count / episodes.episode_count

        statistics = []
        columns = episodes.continuous, episodes.discrete, episodes.log_probs.sum(-1), advantages, returns
        batches = episodes.minibatches(columns, batch_size, self.random)
        for inputs, (continuous, discrete, log_prob_as_played, advantage, target) in batches:
            hidden = network.hidden(inputs)
            policy = network.head.forward(hidden, inputs.masks)
            log_prob = policy.log_probs(continuous, discrete).sum(-1)
            # 1 for a step of today's policy. With several agents, an episode can span updates, and an
            # action that has since become unlikely must not be pushed down for ever.
            relevance = (log_prob.detach() - log_prob_as_played).exp().clamp(max=1)
            policy_loss = -(relevance * advantage * log_prob).mean()
            entropy = policy.entropy()
            loss = policy_loss - settings.beta * entropy
            statistics.append({"Losses/Policy Loss": policy_loss.detach().abs(), ENTROPY: entropy.detach()})

            if self.baseline is not None:
                value_loss = (self.baseline.forward(inputs, hidden) - target).square().mean()
                loss = loss + 0.5 * value_loss
                statistics[-1]["Losses/Value Loss"] = value_loss.detach()

            self.optimiser.minimise(steps_per_episode * loss, self.learning_rate(step))
            self.updates += 1
        return {**means(statistics), "Policy/Learning Rate": self.learning_rate(step)}

    @torch.no_grad()
    def _probabilities(self, episodes: Rollout) -> Tensor:
        """Of every action, in each state that the episodes visited."""
        return self.actor.network(episodes.distinct_states()).scores.exp()

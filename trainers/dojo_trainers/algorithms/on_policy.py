"""What REINFORCE and PPO share: a clipped policy, and room for the steps of one round of updates."""

import math
from typing import ClassVar

import torch
from torch import Tensor

from dojo_trainers.algorithms.learner import Learner, Statistics, Task, means
from dojo_trainers.algorithms.settings import Hyperparameters
from dojo_trainers.algorithms.smoothness import action_changes
from dojo_trainers.core.spec import Sensor
from dojo_trainers.experience import Experience
from dojo_trainers.networks.actor import Actor, HeadKind
from dojo_trainers.networks.heads import ActionDistribution
from dojo_trainers.storage.budget import observation_bytes, require_memory
from dojo_trainers.storage.rollout import Rollout


class OnPolicyLearner(Learner):
    policy_head: ClassVar[HeadKind] = "clipped_policy"
    actor: Actor[ActionDistribution]
    takes_cloning = True
    epochs = 1  # passes over each experience, which the reward signals make too

    def __init__(self, settings: Hyperparameters, task: Task) -> None:
        super().__init__(settings, task, self.policy_head)
        self.steps_wanted = settings.buffer_size
        copies = 3 if task.threaded else 2  # as it arrived, sorted by episode, and the one being learned from
        self._rows_held = copies * settings.buffer_size
        row_bytes = observation_bytes(self.actor.stored_sensors) + 4 * self.actor.memory_size + 64
        require_memory(
            self, self._rows_held * row_bytes, f"A rollout of buffer_size {settings.buffer_size:,}"
        )

    def expect_floats(self, sensor: Sensor) -> None:
        more = 3 * math.prod(sensor.shape) * self._rows_held  # one of the four bytes is reserved already
        require_memory(self, more, f"Sensor {sensor} is not an image. Keeping it as floats")

    def _normalise_and_learn(self, experience: Experience, step: int) -> Statistics:
        """The normaliser is a part of the policy that played, so it moves after the update.

        Only the first update cannot wait for it, as it would learn from inputs that never come again.
        """
        if self.updates or not self.actor.normaliser.by_sensor:
            statistics = self._learn_all(experience, step)
            self._update_normaliser(experience)
            return statistics
        self._update_normaliser(experience)
        self._recompute_log_probs(experience)
        return self._learn_all(experience, step)

    def _learn_all(self, experience: Experience, step: int) -> Statistics:
        """The signals learn from steps only after they have rewarded them."""
        statistics = dict(self._learn(experience, step))
        if self.signals.learned:
            batches = self.signals.shuffled(experience, self.epochs, self.settings.batch_size, self.random)
            statistics |= means([self.signals.update(steps, self.random) for steps in batches])
        return statistics | self._clone(step)

    def rewards(self, experience: Experience, rollout: Rollout) -> Tensor:
        """[steps, signals]. With `smoothness`, an action pays for the changes before and after it."""
        rewards = self.signals.rewards(experience)
        if self.change_price is None:
            return rewards
        played = rollout.continuous, rollout.discrete
        following = rollout.continuous.roll(-1, 0), rollout.discrete.roll(-1, 0)
        changes = action_changes(self.actor.network.head, played, following) * ~rollout.last
        return self.change_price.forward(rewards.T, changes + changes.roll(1)).T

    @torch.no_grad()
    def _recompute_log_probs(self, experience: Experience) -> None:
        rollout = Rollout(experience, self.actor, self.device)
        rows = torch.as_tensor(experience.step_rows, device=self.device)
        batches = rollout.minibatches((rows, rollout.continuous, rollout.discrete), 1024, self.random)
        for inputs, (at, continuous, discrete) in batches:
            log_probs = self.actor.network.forward(inputs).log_probs(continuous, discrete)
            experience.rows.log_probs[at.cpu().numpy()] = log_probs.cpu().numpy()

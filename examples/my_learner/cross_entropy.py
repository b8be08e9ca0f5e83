"""A learner from outside the project, the cross-entropy method: play episodes, and imitate the best ones."""

import torch

from dojo_trainers.algorithms.on_policy import OnPolicyLearner
from dojo_trainers.algorithms.optimiser import Optimiser, trainable
from dojo_trainers.algorithms.settings import Hyperparameters
from dojo_trainers.storage.rollout import Rollout
from dojo_trainers.validation import PositiveFraction


class CrossEntropySettings(Hyperparameters):
    elite_share: PositiveFraction = 0.2


class CrossEntropy(OnPolicyLearner):
    Settings = CrossEntropySettings
    whole_episodes = True

    def __init__(self, settings, task):
        super().__init__(settings, task)
        self.to(self.device)
        self.optimiser = Optimiser(trainable(self), "adam", settings.max_grad_norm)

    def _learn(self, experience, step):
        steps, network = Rollout(experience, self.actor, self.device), self.actor.network
        episode = (steps.positions == 0).cumsum(0) - 1  # of each step
        totals = torch.zeros(steps.episode_count, device=self.device).index_add(0, episode, steps.rewards)
        bar = totals.quantile(1 - self.settings.elite_share)

        columns = steps.continuous, steps.discrete, (totals >= bar)[episode]
        batches = steps.minibatches(columns, self.settings.batch_size, self.random, epochs=3)
        for inputs, (continuous, discrete, elite) in batches:
            log_prob = network(inputs).log_probs(continuous, discrete).sum(-1)
            self.optimiser.minimise(-(elite * log_prob).mean(), self.learning_rate(step))
            self.updates += 1
        return {"Policy/Elite Reward": bar}

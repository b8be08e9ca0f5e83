"""What DQN and SAC share: a replay, a warm-up, and updates in step with play."""

from abc import abstractmethod

import numpy as np
from torch import Tensor

from dojo_trainers.algorithms.learner import Learner, Statistics, Task, means
from dojo_trainers.algorithms.settings import OffPolicyHyperparameters
from dojo_trainers.experience import Experience
from dojo_trainers.networks.actor import HeadKind
from dojo_trainers.storage.replay import Replay
from dojo_trainers.storage.sampler import Batch, ReplaySampler


class OffPolicyLearner(Learner):
    settings: OffPolicyHyperparameters

    def __init__(
        self,
        settings: OffPolicyHyperparameters,
        task: Task,
        head: HeadKind,
        export_epsilon: float = 0.0,
        prioritised: bool = False,
    ) -> None:
        super().__init__(settings, task, head, export_epsilon)
        self.steps_wanted = settings.steps_per_burst
        network, sensors = task.network, self.actor.preprocessor.sensors
        self.replay = Replay(
            task.spec,
            sensors,
            settings.buffer_size,
            network.memory_size,
            network.sequence_length,
            prioritised,
        )
        self.sampler = ReplaySampler(
            self.replay, self.actor.normaliser, settings.n_step, task.gamma, self.random, self.device
        )
        self._updates_owed = 0.0

    @abstractmethod
    def update(self, batch: Batch, step: int) -> dict[str, Tensor]:
        """One gradient step."""

    def _learn(self, experience: Experience, step: int) -> Statistics:
        settings, replay = self.settings, self.replay
        if settings.reward_clip is not None:
            np.clip(
                experience.rows.rewards,
                -settings.reward_clip,
                settings.reward_clip,
                out=experience.rows.rewards,
            )
        replay.add(experience)

        # Only steps past the warm-up earn updates, so an empty replay after a resume brings no burst.
        past_warm_up = replay.steps_added - max(settings.buffer_init_steps, settings.batch_size)
        if past_warm_up <= 0 or replay.start_count == 0:
            return {}
        self._updates_owed += min(len(experience.step_rows), past_warm_up) / settings.steps_per_update
        count = int(self._updates_owed + 1e-9)
        self._updates_owed -= count

        statistics = []
        for batch in self.sampler.batches(count, settings.batch_size):
            self.updates += 1
            statistics.append(self.update(batch, step))
        return {**means(statistics), "Policy/Learning Rate": self.learning_rate(step)} if statistics else {}

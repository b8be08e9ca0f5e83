"""What REINFORCE and PPO share: a clipped policy, and room for the steps of one round of updates."""

import math

from dojo_trainers.algorithms.learner import Learner, Task
from dojo_trainers.algorithms.settings import Hyperparameters
from dojo_trainers.networks.actor import Actor
from dojo_trainers.networks.heads import ActionDistribution
from dojo_trainers.spec import SensorSpec
from dojo_trainers.storage.budget import observation_bytes, require_memory


class OnPolicyLearner(Learner):
    actor: Actor[ActionDistribution]

    def __init__(self, settings: Hyperparameters, task: Task) -> None:
        super().__init__(settings, task, "clipped_policy")
        self.steps_wanted = settings.buffer_size
        copies = 3 if task.threaded else 2  # as it arrived, sorted by episode, and the one being learned from
        self._rows_held = copies * settings.buffer_size
        row_bytes = observation_bytes(self.actor.preprocessor.sensors) + 4 * self.actor.memory_size + 64
        require_memory(
            self, self._rows_held * row_bytes, f"A rollout of buffer_size {settings.buffer_size:,}"
        )

    def expect_floats(self, sensor: SensorSpec) -> None:
        more = 3 * math.prod(sensor.shape) * self._rows_held  # one of the four bytes is reserved already
        require_memory(self, more, f"Sensor {sensor} is no picture. Keeping it as floats")

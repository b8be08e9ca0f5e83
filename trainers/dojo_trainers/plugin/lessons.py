"""The curricula of `mlagents-learn`, as a run sees them."""

from collections import deque
from collections.abc import Mapping, Sequence

from dojo_trainers.config.lessons import ParameterSettings
from dojo_trainers.results.status import TrainingStatus


class HostCurricula:
    def __init__(
        self, parameters: Mapping[str, ParameterSettings], status: TrainingStatus, rewards: deque[float]
    ) -> None:
        """mlagents moves the lessons on in `status`, by the `rewards` that it finds in the trainer."""
        self.parameters = parameters
        self.last_lessons = {name: len(each.curriculum) - 1 for name, each in parameters.items()}
        self._status = status
        self._rewards = rewards

    @property
    def lessons(self) -> dict[str, int]:
        lessons = self._status.lessons
        return {name: lessons.get(name, 0) for name in self.last_lessons}

    def add_rewards(self, behavior: str, rewards: Sequence[float], of_groups: Sequence[float] = ()) -> None:
        self._rewards.extendleft(rewards)

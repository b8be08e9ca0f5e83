"""What the users' games share: training areas with one agent each, and Max Step left at 0."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from dojo_sims.game import Decisions, Endings, Game, Tick

TICK_SECONDS = 0.02


def within(values: np.ndarray, limit: float) -> np.ndarray:
    return np.minimum(np.maximum(values, -limit), limit)  # `clip` takes ten times as long before NumPy 2


def vector(*columns: np.ndarray | float) -> np.ndarray:
    """A vector sensor's observation. The first column is an array, and any other may be a constant."""
    observation = np.empty((np.size(columns[0]), len(columns)), dtype=np.float32)
    for place, column in enumerate(columns):
        observation[:, place] = column
    return observation


class Scene(Game):
    """Every ending is a call of EndEpisode, so none is reported as interrupted."""

    agents_in_scene: ClassVar[int]
    longest_episode: ClassVar[int]  # in decisions: where scoring cuts an episode off. Training never does.

    def reset(self) -> Tick:
        self._begin(self.agents)
        rewards = np.zeros(len(self.agents), dtype=np.float32)
        return Tick(Decisions(self.agents, self._observe(), rewards, self._masks()))

    @abstractmethod
    def _begin(self, agents: np.ndarray) -> None:
        """OnEpisodeBegin for these agents."""

    @abstractmethod
    def _observe(self, agents: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        """CollectObservations and the other sensors."""

    def _masks(self) -> np.ndarray | None:
        """WriteDiscreteActionMask, if the game has masks."""
        return None

    def _report(self, rewards: np.ndarray, over: np.ndarray) -> Tick:
        """Ends the episodes that are over, and asks every agent for a decision."""
        rewards, ended = rewards.astype(np.float32), None
        if len(done := over.nonzero()[0]):
            ended = Endings(done, self._observe(done), rewards[done], np.zeros(len(done), dtype=bool))
            rewards[done] = 0
            self._begin(done)
        return Tick(Decisions(self.agents, self._observe(), rewards, self._masks()), ended)

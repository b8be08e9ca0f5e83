"""Episodes without exploration, played by the scene's own agents in between their training episodes."""

from collections.abc import Hashable, Sequence

import numpy as np
import torch

from dojo_trainers.run.acting import Acted, act
from dojo_trainers.run.checkpoint import Checkpoint
from dojo_trainers.run.slots import AgentSlots

LONGEST_EPISODE = 10_000  # decisions; a policy without exploration can get stuck for ever


class Evaluation:
    """The next episodes to *begin* are the ones that count, so short ones are not over-counted."""

    def __init__(self, candidate: Checkpoint, episodes: int, device: torch.device) -> None:
        self.candidate = candidate
        self.rewards: list[float] = []
        self._actor = candidate.actor().to(device)
        self.roster = AgentSlots(self._actor.memory_size)
        self._episodes = episodes
        self._device = device

    @property
    def complete(self) -> bool:
        return len(self.rewards) >= self._episodes

    def claim(self, agents: Sequence[Hashable], training: AgentSlots) -> np.ndarray:
        """Which of the agents that ask for a decision play for the evaluation."""
        stuck = [
            agent
            for agent, slot in self.roster.slots.items()
            if self.roster.decisions[slot] >= LONGEST_EPISODE
        ]
        self.end(stuck, np.zeros(len(stuck)))
        idle = [agent for agent in agents if agent not in training.slots and agent not in self.roster.slots]
        wanted = self._episodes - len(self.rewards) - len(self.roster.slots)
        self.roster.enter(idle[:wanted])
        return np.array([agent in self.roster.slots for agent in agents])

    def decide(
        self,
        agents: Sequence[Hashable],
        preprocessed: list[np.ndarray],
        masks: np.ndarray,
        rewards: np.ndarray,
    ) -> Acted:
        roster = self.roster
        slots = roster.enter(agents)
        acted = act(self._actor, preprocessed, masks, roster.memories[slots], self._device, epsilon=None)
        roster.memories[slots] = acted.memories
        roster.rewards[slots] += rewards * (roster.decisions[slots] > 0)
        roster.decisions[slots] += 1
        return acted

    def end(self, agents: Sequence[Hashable], last_rewards: np.ndarray) -> None:
        for agent, reward in zip(agents, last_rewards, strict=True):
            if agent in self.roster.slots:
                self.rewards.append(self.roster.rewards[self.roster.slots[agent]] + reward)
                self.roster.leave([agent])

"""Who is in an episode, and what each has done in it so far."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from dojo_trainers.experience import NO_GROUP
from dojo_trainers.maths.estimates import Episodes

if TYPE_CHECKING:  # it imports PyTorch, for which `doctor` has no use
    from dojo_trainers.acting.exploration import Hold

_NO_EPISODE = -1


class AgentSlots:
    """The agents that are in an episode. Each has a slot in the arrays until it ends."""

    def __init__(self, memory_size: int) -> None:
        self.by_agent: dict[Hashable, int] = {}
        self.episodes = np.empty(0, dtype=np.int64)
        self.decisions = np.empty(0, dtype=np.int64)
        self.rewards = np.empty(0)
        self.groups = np.empty(0, dtype=np.int64)  # this and the next are kept only from `membership`
        self.group_rewards = np.empty(0)  # a part of `rewards`
        self.memories = np.empty((0, memory_size), dtype=np.float32)
        self.holds: dict[int, Hold] = {}  # by slot
        self.episodes_begun = 0
        self._free: list[int] = []

    def enter(self, agents: Sequence[Hashable]) -> np.ndarray:
        """The slots of `agents`. One that has none begins an episode."""
        known = self.by_agent
        return np.array(
            [known[agent] if agent in known else self._begin(agent) for agent in agents], dtype=np.int64
        )

    def add_decisions(self, slots: np.ndarray, rewards: np.ndarray) -> None:
        """A slot may be there several times."""
        self.rewards += np.bincount(slots, rewards, len(self.rewards))
        self.decisions += np.bincount(slots, minlength=len(self.decisions))

    def add_membership(self, slots: np.ndarray, membership: np.ndarray) -> None:
        self.groups[slots] = membership["group"]
        self.group_rewards += np.bincount(slots, membership["group_reward"], len(self.groups))

    def outlived(self, slots: np.ndarray) -> np.ndarray:
        """Whether each one's group plays on without these agents."""
        others = np.delete(self.groups, slots)
        return (self.groups[slots, None] == others[others != NO_GROUP]).any(axis=1)

    def under_way(self) -> Episodes:
        playing = self.decisions > 0
        return Episodes(self.rewards[playing], self.decisions[playing] - 1)  # the last has no outcome yet

    def leave(self, agents: Iterable[Hashable]) -> None:
        slots = [self.by_agent.pop(agent) for agent in agents if agent in self.by_agent]
        self.episodes[slots] = _NO_EPISODE
        self.decisions[slots] = self.rewards[slots] = self.memories[slots] = 0
        self.groups[slots] = self.group_rewards[slots] = 0
        for slot in slots:
            self.holds.pop(slot, None)
        self._free += slots

    def _begin(self, agent: Hashable) -> int:
        if not self._free:
            size, more = len(self.episodes), len(self.episodes) + 16
            self.episodes = np.pad(self.episodes, (0, more), constant_values=_NO_EPISODE)
            self.decisions, self.rewards = np.pad(self.decisions, (0, more)), np.pad(self.rewards, (0, more))
            self.groups = np.pad(self.groups, (0, more))
            self.group_rewards = np.pad(self.group_rewards, (0, more))
            self.memories = np.pad(self.memories, [(0, more), (0, 0)])
            self._free = list(reversed(range(size, size + more)))
        self.by_agent[agent] = slot = self._free.pop()
        self.episodes[slot] = self.episodes_begun
        self.episodes_begun += 1
        return slot

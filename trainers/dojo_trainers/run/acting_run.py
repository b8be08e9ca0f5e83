"""The part of a run that agents meet as they act."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import torch

from dojo_trainers.acting.actions import preprocess
from dojo_trainers.acting.inputs import InputCheck
from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.experience import Rows
from dojo_trainers.networks.actor import Actor
from dojo_trainers.selection.evaluation import Evaluation


class ActingRun(ABC):
    """A `Run`, or what stands in for one on a rollout worker."""

    actor: Actor
    device: torch.device
    uses_groups: bool
    slots: AgentSlots
    inputs: InputCheck

    @property
    @abstractmethod
    def epsilon(self) -> float | None:
        """The share of agents that act at random now, or None if all take their best action."""

    @property
    @abstractmethod
    def evaluation(self) -> Evaluation | None: ...

    @property
    def agents(self) -> list[Any]:
        """Those that are in an episode, by the keys that the driver gave them."""
        return [*self.slots.by_agent, *(self.evaluation.slots.by_agent if self.evaluation else ())]

    @abstractmethod
    def record(self, slots: np.ndarray, rows: Rows) -> None:
        """Decisions of the agents in these slots, each agent's in order."""

    @abstractmethod
    def record_endings(self, slots: np.ndarray, rows: Rows, interrupted: np.ndarray) -> None:
        """The last rows of the episodes in these slots, which the caller then leaves."""

    @abstractmethod
    def warn_of_group_rewards(self) -> None: ...

    def end(
        self,
        agents: Sequence[Hashable],
        observations: Sequence[np.ndarray],
        rewards: np.ndarray,
        interrupted: np.ndarray,
        membership: np.ndarray | None = None,
    ) -> None:
        """Ends episodes with their last raw observation. An agent that never decided is passed over."""
        if self.evaluation is not None:
            self.evaluation.end(agents, rewards)
        playing = self.slots.by_agent
        first_places = {
            agent: place for place, agent in reversed(list(enumerate(agents))) if agent in playing
        }
        if not first_places:
            return
        places = np.fromiter(first_places.values(), dtype=np.int64)
        slots = self.slots.enter(list(first_places))
        preprocessed = preprocess(self.actor, [each[places] for each in observations], self.device)
        rows = Rows.without_actions(
            self.actor.spec, preprocessed, self.slots.memories[slots], rewards[places]
        )
        if membership is not None:
            rows = rows._replace(membership=membership[places])
        self.record_endings(slots, rows, interrupted[places])
        self.slots.leave(first_places)

    def abandon(self, agents: Iterable[Hashable]) -> None:
        """Forgets episodes that a reset or a crash broke off. The steps that they made still count."""
        agents = list(agents)
        self.slots.leave(agents)
        if self.evaluation is not None:
            self.evaluation.slots.leave(agents)

"""The actor: all that is needed to act, and the only thing exported."""

from collections.abc import Sequence
from typing import Any, Generic, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dojo_trainers.networks.dense import Dense
from dojo_trainers.networks.heads import Head, Options, PolicyHead, QHead
from dojo_trainers.networks.memory import Memory, Sequences
from dojo_trainers.networks.normaliser import Normaliser
from dojo_trainers.networks.perception import Perception
from dojo_trainers.networks.senses import Senses
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.spec import BehaviorSpec, SensorSpec
from dojo_trainers.validation import Settings

HeadKind = Literal["clipped_policy", "squashed_policy", "q", "dueling_q"]


class Blueprint(Settings):
    """All that is needed to rebuild an actor, but for its weights."""

    spec: BehaviorSpec
    network: NetworkSettings
    head: HeadKind
    export_epsilon: float = 0.0


class Inputs(NamedTuple):
    """A batch to learn from."""

    observations: list[Tensor]  # perceived and normalised
    masks: Tensor  # one row for each wanted output
    sequences: Sequences | None = None  # only with memory


class Network(nn.Module, Generic[Options]):
    """The learned part of an actor: senses, hidden layers, memory and a head."""

    def __init__(self, sensors: Sequence[SensorSpec], blueprint: Blueprint) -> None:
        super().__init__()
        settings, spec = blueprint.network, blueprint.spec
        self.senses = Senses(sensors, settings)
        self.dense = Dense(self.senses.size, self.senses.goal_size, settings)
        self.memory = Memory(self.dense.size, settings.memory_size) if settings.memory else None
        self.size = self.dense.size if self.memory is None else self.memory.size
        table = not list(self.parameters())
        if blueprint.head in ("q", "dueling_q"):
            head: Any = QHead(self.size, spec, blueprint.head == "dueling_q", table)
        else:
            head = PolicyHead(self.size, spec, blueprint.head == "squashed_policy", table)
        self.head: Head[Options] = head

    def think(self, sensed: Tensor, sequences: Sequences | None) -> Tensor:
        """The last hidden layer, from the output of the senses."""
        hidden = self.dense.forward(sensed)
        return hidden if self.memory is None else self.memory(hidden, sequences)

    def hidden(self, inputs: Inputs) -> Tensor:
        return self.think(self.senses.forward(inputs.observations), inputs.sequences)

    def forward(self, inputs: Inputs) -> Options:
        return self.head.forward(self.hidden(inputs), inputs.masks)


class Actor(nn.Module, Generic[Options]):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = blueprint
        self.spec = blueprint.spec
        self.memory_size = blueprint.network.memory_size
        self.perception = Perception(self.spec.sensors, blueprint.network)
        self.normaliser = Normaliser(self.perception.sensors, blueprint.network.normalize)
        self.network: Network[Options] = Network(self.perception.sensors, blueprint)
        self.eval()

    def remember(self, perceived: Sequence[Tensor], memories: Tensor) -> tuple[Tensor, Tensor]:
        """The last hidden layer at one decision, and the memories for the next."""
        network = self.network
        hidden = network.dense.forward(network.senses.forward(self.normaliser.forward(perceived)))
        return (hidden, memories) if network.memory is None else network.memory.step(hidden, memories)

    def forward(self, perceived: Sequence[Tensor], masks: Tensor, memories: Tensor) -> tuple[Options, Tensor]:
        """One decision: what to choose actions from, and the memories for the next."""
        hidden, memories = self.remember(perceived, memories)
        return self.network.head.forward(hidden, masks), memories

    @torch.inference_mode()
    def inspect(
        self, observations: Sequence[np.ndarray], masks: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The last hidden layer, and each discrete action's Q value or log-probability.

        For an actor on the CPU, with an empty memory. A blocked action scores about -1e9.
        """
        count = len(observations[0])
        perceived = self.perception([torch.as_tensor(observation) for observation in observations])
        hidden, _ = self.remember(perceived, torch.zeros(count, self.memory_size))
        allowed = np.ones((count, sum(self.spec.branches)), dtype=bool) if masks is None else masks
        return hidden.numpy(), self.network.head(hidden, torch.as_tensor(allowed)).scores.numpy()

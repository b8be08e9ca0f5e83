"""The actor: all that is needed to act, and the only thing exported."""

from collections.abc import Sequence
from typing import Any, Generic, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.networks.dense import Dense
from dojo_trainers.networks.heads import CategoricalQHead, Head, Options, PolicyHead, QHead
from dojo_trainers.networks.memory import Memory, Sequences
from dojo_trainers.networks.normaliser import Normaliser
from dojo_trainers.networks.observation_encoder import ObservationEncoder
from dojo_trainers.networks.preprocessor import Preprocessor
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.networks.traces import Traces
from dojo_trainers.validation import Settings

HeadKind = Literal[
    "clipped_policy", "squashed_policy", "q", "dueling_q", "categorical_q", "dueling_categorical_q"
]


class ActorConfig(Settings):
    """All that is needed to rebuild an actor, but for its weights."""

    spec: BehaviorSpec
    network: NetworkSettings
    head: HeadKind
    export_epsilon: float = 0.0
    export_noise: float = 1.0  # the share of its continuous actions' noise that the model keeps
    export_sharpness: float = 1.0  # the power to which the model raises the chances of its discrete actions
    holds_random_actions: bool = False  # in training, each for a random number of decisions

    @property
    def gives_values(self) -> bool:
        return self.head.endswith("q")


class Inputs(NamedTuple):
    """A batch to learn from."""

    observations: list[Tensor]  # preprocessed and normalised
    masks: Tensor  # one row for each wanted output
    sequences: Sequences | None = None  # only with an LSTM


class Network(nn.Module, Generic[Options]):
    """The learned part of an actor: observation encoder, hidden layers, memory and a head."""

    def __init__(self, sensors: Sequence[Sensor], config: ActorConfig) -> None:
        super().__init__()
        settings, spec = config.network, config.spec
        self.senses = ObservationEncoder(sensors, settings)
        self.dense = Dense(self.encoder.size, self.encoder.goal_size, settings)
        self.memory = Memory(self.dense.size, settings.memory_size) if settings.memory_size else None
        self.size = self.dense.size if self.memory is None else self.memory.size
        table = not list(self.parameters())
        if config.gives_values:
            kind = CategoricalQHead if "categorical" in config.head else QHead
            head: Any = kind(self.size, spec, "dueling" in config.head, table)
        else:
            head = PolicyHead(self.size, spec, config.head == "squashed_policy", table)
        self.head: Head[Options] = head

    @property
    def encoder(self) -> ObservationEncoder:
        return self.senses  # its name in checkpoints

    def hidden_from_features(self, features: Tensor, sequences: Sequences | None) -> Tensor:
        """The last hidden layer, from the output of the encoder."""
        hidden = self.dense.forward(features)
        return hidden if self.memory is None else self.memory(hidden, sequences)

    def hidden(self, inputs: Inputs) -> Tensor:
        return self.hidden_from_features(self.encoder.forward(inputs.observations), inputs.sequences)

    def forward(self, inputs: Inputs) -> Options:
        return self.head.forward(self.hidden(inputs), inputs.masks)


def _traces(preprocessor: Preprocessor, settings: NetworkSettings) -> Traces | None:
    """Images and entities mean little before a trained encoder has read them, so they need the LSTM."""
    sensors = preprocessor.stored_sensors
    places = [preprocessor.stored_at.index(index) for index in preprocessor.policy_at]
    vectors = not any(sensors[place].visual or sensors[place].entities for place in places)
    return Traces(sensors, places) if settings.memory and settings.memory_traces and vectors else None


class Actor(nn.Module, Generic[Options]):
    def __init__(self, config: ActorConfig) -> None:
        super().__init__()
        self.spec = config.spec
        self.perception = Preprocessor(self.spec.sensors, config.network)
        self.traces = _traces(self.preprocessor, config.network)
        self.config = config = config.replace(network=config.network.replace(memory_traces=bool(self.traces)))
        self.memory_size = self.traces.size if self.traces else config.network.memory_size
        # What a learner's rows hold, and its critics read.
        self.stored_sensors = self.preprocessor.stored_sensors + (self.traces.sensors if self.traces else ())
        self.normaliser = Normaliser(
            self.stored_sensors, config.network.normalize, self.perception.light_places
        )
        self.network: Network[Options] = Network(self.stored_sensors, config)
        self.eval()

    @property
    def preprocessor(self) -> Preprocessor:
        return self.perception  # its name in checkpoints

    def remember(self, preprocessed: Sequence[Tensor], memories: Tensor) -> tuple[Tensor, Tensor]:
        """The last hidden layer at one decision, and the memories for the next."""
        network = self.network
        if self.traces and len(preprocessed) < len(self.stored_sensors):  # a learner's rows have their traces
            shown: list[Tensor]
            shown, memories = self.traces.step(preprocessed, memories)
            preprocessed = [*preprocessed, *shown]
        hidden = network.dense.forward(network.encoder.forward(self.normaliser.forward(preprocessed)))
        return (hidden, memories) if network.memory is None else network.memory.step(hidden, memories)

    def forward(
        self, preprocessed: Sequence[Tensor], masks: Tensor, memories: Tensor
    ) -> tuple[Options, Tensor]:
        """One decision: what to choose actions from, and the memories for the next."""
        hidden, memories = self.remember(preprocessed, memories)
        return self.network.head.forward(hidden, masks), memories

    @torch.inference_mode()
    def inspect(
        self, observations: Sequence[np.ndarray], masks: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The last hidden layer, and each discrete action's Q value or log-probability.

        For an actor on the CPU, with an empty memory. A blocked action scores about -1e9.
        """
        count = len(observations[0])
        tensors = [torch.as_tensor(observation, device="cpu") for observation in observations]
        memories = torch.zeros(count, self.memory_size, device="cpu")
        hidden, _ = self.remember(self.preprocessor(tensors), memories)
        allowed = np.ones((count, sum(self.spec.branches)), dtype=bool) if masks is None else masks
        options = self.network.head(hidden, torch.as_tensor(allowed, device="cpu"))
        return hidden.numpy(), options.scores.numpy()

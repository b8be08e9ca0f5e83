"""Value networks. None has a memory of its own: each reads the actor's."""

import torch
from torch import Tensor, nn

from dojo_trainers.networks.actor import Actor, Inputs, Network
from dojo_trainers.networks.dense import Dense, Linear
from dojo_trainers.networks.observation_encoder import ObservationEncoder


class SharedValue(nn.Module):
    """The value of a state, as one more head on the actor."""

    def __init__(self, actor: Actor) -> None:
        super().__init__()
        self.output = Linear(actor.network.size, 1)

    def forward(self, inputs: Inputs, actor_hidden: Tensor) -> Tensor:
        return self.output.forward(actor_hidden).squeeze(-1)

    def alone(self, inputs: Inputs, network: Network) -> Tensor:
        """For when the actor's hidden layer is not at hand."""
        return self.forward(inputs, network.hidden(inputs))


class SeparateValue(nn.Module):
    """The value of a state, from encoders and layers of its own, so that it never moves the actor."""

    def __init__(self, actor: Actor) -> None:
        super().__init__()
        settings = actor.config.network
        self.senses = ObservationEncoder(actor.preprocessor.sensors, settings)  # its name in checkpoints
        self.dense = Dense(self.senses.size + settings.memory_size // 2, self.senses.goal_size, settings)
        self.output = Linear(self.dense.size, 1)

    def forward(self, inputs: Inputs, actor_hidden: Tensor) -> Tensor:
        features = self.senses.forward(inputs.observations)
        if inputs.sequences is not None:
            features = torch.cat([inputs.sequences.pick_rows(features), actor_hidden.detach()], dim=-1)
        return self.output.forward(self.dense.forward(features)).squeeze(-1)

    def alone(self, inputs: Inputs, network: Network) -> Tensor:
        """For when the actor's hidden layer is not at hand. Only a memory makes it worth computing."""
        unused = self.output.weight.new_empty(0)
        return self.forward(inputs, unused if inputs.sequences is None else network.hidden(inputs))


class TwinQ(nn.Module):
    """Two Q networks in one batched product, on top of the actor's observation encoder."""

    def __init__(self, actor: Actor) -> None:
        super().__init__()
        settings, encoder = actor.config.network, actor.network.encoder
        inputs = encoder.size + settings.memory_size // 2 + actor.spec.continuous_size
        if actor.spec.continuous_size and not settings.dense_sizes:
            # A Q that is linear in the action would prefer the same one in every state.
            settings = settings.model_copy(
                update={"layer_sizes": [settings.hidden_units], "layer_norm": False}
            )
        self.dense = Dense(inputs, encoder.goal_size, settings, copies=2)
        self.output = Linear(self.dense.size, max(sum(actor.spec.branches), 1), gain=0.1, copies=2)

    def forward(self, states: Tensor, continuous: Tensor) -> Tensor:
        """[2, batch, sum of branches]: a value for every discrete action, or one if there are none."""
        features = torch.cat([states, continuous], dim=-1).expand(2, -1, -1)
        return self.output.forward(self.dense.forward(features))

"""Value networks. None has a memory of its own: each reads the actor's LSTM or traces."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from dojo_trainers.maths.discrete import join, scores_of
from dojo_trainers.networks.actor import Actor, Inputs, Network
from dojo_trainers.networks.dense import Dense, Linear
from dojo_trainers.networks.heads import ActionDistribution
from dojo_trainers.networks.memory import Sequences
from dojo_trainers.networks.observation_encoder import ObservationEncoder


class ValueHeads(nn.Module):
    """Ends a critic with an output layer for each reward signal."""

    def add_heads(self, signals: Sequence[str], new_head: Callable[[], Linear]) -> None:
        """A checkpoint knows each head by its signal."""
        self._heads = {signal: new_head() for signal in signals}
        for signal, head in self._heads.items():
            self.add_module("output" if signal == "extrinsic" else f"{signal}_output", head)

    def values(self, features: Tensor) -> Tensor:
        """[..., signals], from heads with one output."""
        return join([head.forward(features) for head in self._heads.values()])

    def action_values(self, features: Tensor) -> Tensor:
        """[..., signals, batch, outputs]."""
        values = [head.forward(features).unsqueeze(-3) for head in self._heads.values()]
        return values[0] if len(values) == 1 else torch.cat(values, dim=-3)


class PrivilegedEncoder(ObservationEncoder):
    """Encodes the `critic_sensors`. It belongs to a critic, so the actor has no weight that reads them."""

    def __init__(self, actor: Actor) -> None:
        super().__init__(actor.stored_sensors, actor.config.network, privileged=True)

    def appended(
        self, features: Tensor, observations: Sequence[Tensor], sequences: Sequences | None
    ) -> Tensor:
        """The critic's other `features`, and then these."""
        if not self.size:
            return features
        own = self.forward(observations)
        return torch.cat([features, own if sequences is None else sequences.pick_rows(own)], dim=-1)


class SharedValue(ValueHeads):
    """The value of a state, as one more head on the actor."""

    def __init__(self, actor: Actor, signals: Sequence[str]) -> None:
        super().__init__()
        self.add_heads(signals, lambda: Linear(actor.network.size, 1))

    def forward(self, inputs: Inputs, actor_hidden: Tensor, actor_features: Tensor | None = None) -> Tensor:
        return self.values(actor_hidden)

    def values_from_inputs(self, inputs: Inputs, network: Network) -> Tensor:
        """For when the actor's hidden layer is not at hand."""
        return self.forward(inputs, network.hidden(inputs))


class SeparateValue(ValueHeads):
    """The value of a state, from layers of its own. It moves the actor only through a shared encoder."""

    def __init__(self, actor: Actor, signals: Sequence[str], share_encoder: bool = False) -> None:
        super().__init__()
        settings, sensors = actor.config.network, actor.stored_sensors
        self.senses = None if share_encoder else ObservationEncoder(sensors, settings)  # so in checkpoints
        encoder = actor.network.encoder if self.senses is None else self.senses
        self.privileged = PrivilegedEncoder(actor)
        inputs = encoder.size + settings.memory_size // 2 + self.privileged.size
        self.dense = Dense(inputs, encoder.goal_size, settings)
        self.add_heads(signals, lambda: Linear(self.dense.size, 1))

    def forward(
        self, inputs: Inputs, actor_hidden: Tensor | None, actor_features: Tensor | None = None
    ) -> Tensor:
        """The actor's hidden layer is read with a memory, and its features with a shared encoder."""
        features = actor_features if self.senses is None else self.senses.forward(inputs.observations)
        assert features is not None
        if inputs.sequences is not None:
            assert actor_hidden is not None
            features = torch.cat([inputs.sequences.pick_rows(features), actor_hidden.detach()], dim=-1)
        features = self.privileged.appended(features, inputs.observations, inputs.sequences)
        return self.values(self.dense.forward(features))

    def values_from_inputs(self, inputs: Inputs, network: Network) -> Tensor:
        """For when nothing of the actor's is at hand. It computes only what it reads."""
        if inputs.sequences is None and self.senses is not None:
            return self.forward(inputs, None)
        features = network.encoder.forward(inputs.observations)
        hidden = (
            None if inputs.sequences is None else network.hidden_from_features(features, inputs.sequences)
        )
        return self.forward(inputs, hidden, features)


class TwinQ(ValueHeads):
    """Two Q networks in one batched product, on top of the actor's observation encoder."""

    advantage_share = 1.0  # below 1, what one discrete action earns moves all of them, as in a dueling head

    def __init__(
        self,
        actor: Actor,
        signals: Sequence[str],
        layer_sizes: list[int] | None,
        layer_norm: bool,
        splits: bool = False,
    ) -> None:
        """The layers are like the actor's, but for `layer_sizes`. Either's `layer_norm` normalises them.

        If it `splits`, each action's own reward has a head, and the signals' heads add the rest.
        """
        super().__init__()
        settings, encoder = actor.config.network, actor.network.encoder
        self.privileged = PrivilegedEncoder(actor)
        self.state_size = encoder.size + settings.memory_size // 2 + self.privileged.size
        if layer_sizes is not None:
            settings = settings.replace(layer_sizes=layer_sizes)
        elif actor.spec.continuous_size and not settings.dense_sizes:
            # A Q that is linear in the action would prefer the same one in every state.
            settings = settings.replace(layer_sizes=[settings.hidden_units], layer_norm=False)
        if layer_norm:
            settings = settings.replace(layer_norm=True)
        self.dense = Dense(
            self.state_size + actor.spec.continuous_size, encoder.goal_size, settings, copies=2
        )
        outputs = max(sum(actor.spec.branches), 1)
        self.add_heads(signals, lambda: Linear(self.dense.size, outputs, gain=0.1, copies=2))
        self.paid_output = Linear(self.dense.size, outputs, gain=0.1, copies=2) if splits else None

    def states(self, network: Network, inputs: Inputs) -> Tensor:
        """What `forward` reads: the `policy_states`, and then the `critic_sensors`."""
        return self.privileged.appended(policy_states(network, inputs), inputs.observations, inputs.sequences)

    def forward(self, states: Tensor, continuous: Tensor) -> Tensor:
        """[2, signals, batch, sum of branches]: a value for each discrete action, or one without any."""
        return self.of_hidden(self.hidden(states, continuous))

    def hidden(self, states: Tensor, continuous: Tensor) -> Tensor:
        return self.dense.forward(torch.cat([states, continuous], dim=-1).expand(2, -1, -1))

    def of_hidden(self, hidden: Tensor) -> Tensor:
        values = self._dueling(self.action_values(hidden))
        if self.paid_output is None:
            return values
        return values + self.paid(hidden).detach().unsqueeze(1) / len(self._heads)

    def paid(self, hidden: Tensor) -> Tensor:
        """[2, batch, sum of branches]: each action's own reward, from all signals."""
        assert self.paid_output is not None
        return self._dueling(self.paid_output.forward(hidden))

    def _dueling(self, values: Tensor) -> Tensor:
        if self.advantage_share == 1:
            return values
        return values.mean(-1, keepdim=True).lerp(values, self.advantage_share)


class ActorAndCritics(nn.Module):
    """All that the target of a `TwinQ` is computed from."""

    def __init__(self, actor: Network[ActionDistribution], critics: TwinQ) -> None:
        super().__init__()
        self.actor, self.critics = actor, critics


def policy_states(network: Network, inputs: Inputs) -> Tensor:
    """The output of the observation encoder, then that of the memory."""
    encoded = network.encoder.forward(inputs.observations)
    if inputs.sequences is None:
        return encoded
    return torch.cat(
        [inputs.sequences.pick_rows(encoded), network.hidden_from_features(encoded, inputs.sequences)], dim=-1
    )


def policy_at(network: Network[ActionDistribution], inputs: Inputs, states: Tensor) -> ActionDistribution:
    """The policy at what begins with `policy_states`, without running the encoder again."""
    encoded = network.encoder.size
    hidden = (
        network.hidden_from_features(states.detach()[:, :encoded], None)
        if network.memory is None
        else states[:, encoded : encoded + network.size]
    )
    return network.head.forward(hidden, inputs.masks)


class SignalQ(ValueHeads):
    """The shares that some reward signals have in a Q network's values, from its last hidden layer."""

    def __init__(self, actor: Actor, signals: Sequence[str]) -> None:
        super().__init__()
        self.branches = actor.spec.branches
        self.add_heads(signals, lambda: Linear(actor.network.size, sum(self.branches), gain=0.1))

    def forward(self, hidden: Tensor, actions: Tensor) -> Tensor:
        """[signals, batch]."""
        return scores_of(self.action_values(hidden), actions, self.branches).mean(-1)

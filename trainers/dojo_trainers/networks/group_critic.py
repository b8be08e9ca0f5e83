"""The critic of MA-POCA, which attends over the members of a group, however many they are."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, silu

from dojo_trainers.networks.actor import Actor
from dojo_trainers.networks.critics import PrivilegedEncoder, ValueHeads
from dojo_trainers.networks.dense import Dense, Linear
from dojo_trainers.networks.observation_encoder import ObservationEncoder


class GroupMoments(NamedTuple):
    """A batch of groups, each at one tick. All but `present` have a row for each of its places."""

    present: Tensor  # bool [moments, places]
    observations: list[Tensor]  # preprocessed and normalised
    memories: Tensor  # the hidden half of the actor's, as it played
    actions: Tensor  # the continuous ones, then a one-hot for each branch


class GroupCritic(ValueHeads):
    """Gives a group's value and the counterfactual baseline of each member, in one pass.

    A member makes two tokens: one of what it sees, and one of that and its action. The value is read
    from the first kind alone. A member's baseline is read from its own first token and its mates' second
    ones. Those views only mask the same tokens differently, so each member is encoded and projected once.
    """

    HEADS = 4
    LARGEST_SCORE = 15.0  # a soft limit, so that one exp() serves the softmax of every view

    def __init__(self, actor: Actor, signals: Sequence[str]) -> None:
        super().__init__()
        settings, spec = actor.config.network, actor.spec
        self.head_size = max(settings.hidden_units // self.HEADS, 1)
        self.size = size = self.HEADS * self.head_size
        self.encoder = ObservationEncoder(actor.stored_sensors, settings)
        self.privileged = PrivilegedEncoder(actor)
        inputs = self.encoder.size + settings.memory_size // 2 + self.privileged.size
        self.state_embedding = Linear(inputs, size)
        self.action_embedding = Linear(spec.continuous_size + sum(spec.branches), size, gain=0.5)
        self.query, self.key, self.value = (Linear(size, size, gain=0.5) for _ in range(3))
        self.mix = Linear(size, size, gain=0.5)
        self.dense = Dense(size + 1, 0, settings)
        self.add_heads(signals, lambda: Linear(self.dense.size, 1, gain=0.1))

    def forward(self, moments: GroupMoments) -> tuple[Tensor, Tensor]:
        """The values [moments, 1, signals] and the baselines [moments, places, signals]."""
        count, places = moments.present.shape
        features = torch.cat([self.encoder.forward(moments.observations), moments.memories], dim=-1)
        features = self.privileged.appended(features, moments.observations, None)
        seen = self.state_embedding.forward(features).view(count, places, -1)
        done = seen + self.action_embedding.forward(moments.actions).view(count, places, -1)
        tokens = layer_norm(silu(torch.cat([seen, done], dim=1)), [self.size])

        # [moments, views, tokens]: what is in view for the value, and then for each baseline.
        unknown = torch.eye(places, device=tokens.device)
        unknown = torch.cat([torch.ones_like(unknown[:1]), unknown])
        present = moments.present[:, None].float()
        in_view = torch.cat([present * unknown, present * (1 - unknown)], dim=-1)
        members = present.sum(-1, keepdim=True).clamp(min=1)
        shares = in_view / members

        pooled = shares @ tokens + self.mix.forward(self._mean_attention(tokens, in_view, shares))
        sizes = members.log().expand(-1, places + 1, -1)  # which a mean does not tell
        hidden = self.dense.forward(torch.cat([layer_norm(pooled, [self.size]), sizes], dim=-1))
        estimates = self.values(hidden)
        return estimates[:, :1], estimates[:, 1:]

    def _mean_attention(self, tokens: Tensor, in_view: Tensor, shares: Tensor) -> Tensor:
        """[moments, views, size]: self-attention among the tokens in view, averaged over them."""
        queries, keys, values = (
            project.forward(tokens).unflatten(-1, (self.HEADS, self.head_size)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        scores = queries @ keys.mT / (self.head_size**0.5 * self.LARGEST_SCORE)
        affinities = (self.LARGEST_SCORE * scores.tanh()).exp()  # [moments, heads, queries, keys]
        in_view, shares = in_view[:, None], shares[:, None]
        totals = in_view @ affinities.mT + 1e-12  # [moments, heads, views, queries]
        # Averaging the weights over the queries spares an output for each of them.
        weights = in_view * ((shares / totals) @ affinities)
        return (weights @ values).transpose(1, 2).flatten(2)

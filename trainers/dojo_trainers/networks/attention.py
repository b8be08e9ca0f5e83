"""Buffer sensors: lists of entities, in any order and of any length."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, silu

from dojo_trainers.maths.discrete import masked
from dojo_trainers.networks.dense import Linear
from dojo_trainers.spec import SensorSpec


class EntityAttention(nn.Module):
    """Residual self-attention over the entities of all buffer sensors, averaged over those present."""

    HEADS = 4

    def __init__(self, sensors: Sequence[SensorSpec], own_size: int, hidden_units: int) -> None:
        super().__init__()
        self.head_size = max(min(hidden_units, 128) // self.HEADS, 1)
        self.size = self.HEADS * self.head_size
        self.entity_count = sum(sensor.shape[0] for sensor in sensors)
        self.embeddings = nn.ModuleList(nn.Linear(sensor.shape[1], self.size) for sensor in sensors)
        self.own_embedding = Linear(own_size, self.size) if own_size else None
        self.projection = nn.Linear(self.size, 3 * self.size)
        self.output = nn.Linear(self.size, self.size)

    def forward(self, buffers: Sequence[Tensor], own_features: Tensor | None) -> Tensor:
        """`buffers` are [batch, entities, features], in which a row of zeros is no entity."""
        present = torch.cat([buffer.abs().amax(-1) > 0 for buffer in buffers], dim=1)
        tokens = torch.cat([embed(rows) for embed, rows in zip(self.embeddings, buffers, strict=True)], dim=1)
        if self.own_embedding is not None:
            tokens = tokens + self.own_embedding(own_features).unsqueeze(1)
        tokens = layer_norm(silu(tokens), [self.size])

        queries, keys, values = (
            part.reshape(-1, self.entity_count, self.HEADS, self.head_size).transpose(1, 2)
            for part in self.projection(tokens).split(self.size, dim=-1)
        )
        scores = queries @ keys.transpose(2, 3) / self.head_size**0.5
        attended = masked(scores, present[:, None, None, :]).softmax(-1) @ values
        attended = attended.transpose(1, 2).reshape(-1, self.entity_count, self.size)
        tokens = layer_norm(tokens + self.output(attended), [self.size])

        weights = present.float().unsqueeze(-1)
        return (tokens * weights).sum(1) / weights.sum(1).clamp(min=1)

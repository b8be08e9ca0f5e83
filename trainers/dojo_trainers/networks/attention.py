"""Buffer sensors: lists of entities, in any order and of any length."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, silu

from dojo_trainers.core.spec import Sensor
from dojo_trainers.maths.discrete import masked
from dojo_trainers.networks.dense import Linear

STOCK_SIZE = 128
_STOCK_SMALLEST_ENTITY = 0.01  # a row with a smaller sum of squares is no entity there


class EntityAttention(nn.Module):
    """Residual self-attention over the entities of all buffer sensors, averaged over those present."""

    HEADS = 4

    def __init__(
        self, sensors: Sequence[Sensor], own_size: int, hidden_units: int, stock: bool = False
    ) -> None:
        super().__init__()
        self.head_size = max((STOCK_SIZE if stock else min(hidden_units, STOCK_SIZE)) // self.HEADS, 1)
        self.size = self.HEADS * self.head_size
        self.entity_count = sum(sensor.shape[0] for sensor in sensors)
        self.embeddings = nn.ModuleList(nn.Linear(sensor.shape[1], self.size) for sensor in sensors)
        self.own_embedding = Linear(own_size, self.size) if own_size else None
        # In mlagents, the agent's own features pass one more layer on their way to each sensor's entities.
        self._stock = stock
        self.own_shares = nn.ModuleList(
            Linear(self.size, self.size, bias=False) for _ in sensors if stock and own_size
        )
        self.projection = nn.Linear(self.size, 3 * self.size)
        self.output = nn.Linear(self.size, self.size)

    def forward(self, buffers: Sequence[Tensor], own_features: Tensor | None) -> Tensor:
        """`buffers` are [batch, entities, features], in which a row of zeros is no entity."""
        present = torch.cat([self._present(buffer) for buffer in buffers], dim=1)
        embedded = [embed(rows) for embed, rows in zip(self.embeddings, buffers, strict=True)]
        own = None if self.own_embedding is None else self.own_embedding(own_features).unsqueeze(1)
        if own is not None and self._stock:
            embedded = [
                rows + share(silu(own)) for share, rows in zip(self.own_shares, embedded, strict=True)
            ]
        tokens = torch.cat(embedded, dim=1)
        if own is not None and not self._stock:
            tokens = tokens + own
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

    def _present(self, buffer: Tensor) -> Tensor:
        return (
            (buffer * buffer).sum(-1) > _STOCK_SMALLEST_ENTITY if self._stock else buffer.abs().amax(-1) > 0
        )

"""Running standardisation of vector observations."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from dojo_trainers.core.spec import Sensor


def _typical(values: Tensor) -> Tensor:
    """The median of up to 16 rows from all over a batch, which is far quicker than that of all."""
    rows = values[:: len(values) // 16 + 1]
    return rows.sort(dim=0).values[(len(rows) - 1) // 2]


class RunningMoments(nn.Module):
    count: Tensor
    mean: Tensor
    variance: Tensor
    scale: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        # Starting from one made-up sample of variance 1 keeps a constant input from dividing by zero.
        self.register_buffer("count", torch.tensor(1))
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("variance", torch.ones(shape))
        self.register_buffer("scale", torch.ones(shape))

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) * self.scale).clamp(-5, 5)

    def _load_from_state_dict(self, tensors: Mapping[str, Tensor], prefix: str, *others: Any) -> None:
        """A vector that has grown since its first run has a count for each value."""
        count = tensors.get(prefix + "count")
        if count is not None and count.shape == self.mean.shape != self.count.shape:
            self.count = self.count.expand_as(self.mean).clone()
        super()._load_from_state_dict(tensors, prefix, *others)

    def update(self, values: Tensor) -> None:
        """Merges in a batch (Chan et al. 1979). All sums are of deviations, so an offset costs no digits."""
        # The made-up sample lies amid the first real ones, or its distance would count as their spread.
        centre = torch.where(self.count == 1, _typical(values), self.mean)
        deviations = values - centre
        # One wild value would flatten its input for good, so none counts for more than all the others.
        limit = (self.count * self.variance + len(values) * _typical(deviations.abs()) ** 2).sqrt()
        deviations = deviations.clamp(-limit, limit)

        self.count += len(values)
        share = len(values) / self.count
        torch.add(centre, share * deviations.mean(0), out=self.mean)
        moved = self.mean - centre  # as float32 rounded it
        self.variance.add_(moved.square()).lerp_((deviations - moved).square().mean(0), share)
        torch.rsqrt(self.variance, out=self.scale)


class Normaliser(nn.Module):
    """Leaves images and buffer sensors as they are, and everything when it is not `enabled`."""

    def __init__(self, sensors: Sequence[Sensor], enabled: bool) -> None:
        super().__init__()
        self.by_sensor = {
            index: RunningMoments(sensor.shape)
            for index, sensor in enumerate(sensors)
            if enabled and not (sensor.visual or sensor.entities)
        }
        self.moments = nn.ModuleList(self.by_sensor.values())

    def forward(self, observations: Sequence[Tensor]) -> list[Tensor]:
        normalised = list(observations)
        for index, moments in self.by_sensor.items():
            normalised[index] = moments.forward(observations[index])
        return normalised

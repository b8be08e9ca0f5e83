"""Running standardisation of observations."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from dojo_trainers.core.spec import Sensor
from dojo_trainers.networks.visual import as_floats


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


class PixelMoments(RunningMoments):
    """Takes away an image's usual background, beside which a small moving thing is hard to notice."""

    def __init__(self, sensor: Sensor) -> None:
        channels, height, width = sensor.shape
        self._frames = sensor.stack_depth
        super().__init__((1, channels // self._frames, height, width))

    def forward(self, values: Tensor) -> Tensor:
        mean, scale = (torch.cat([each] * self._frames, dim=1) for each in (self.mean, self.scale))
        if values.dtype != torch.uint8:
            return ((values - mean) * scale).clamp(-5, 5)
        # In place, and in the order in which convolutions read it, as a batch is large.
        mean, scale = (each.contiguous(memory_format=torch.channels_last) for each in (mean, scale))
        return as_floats(values).sub_(mean).mul_(scale).clamp_(-5, 5)

    def update(self, values: Tensor) -> None:
        """From the newest frames alone, as a stack begins black."""
        super().update(as_floats(values[:, -self.mean.shape[1] :]))
        # By its own spread, a flicker in a still corner would outshine all else.
        torch.rsqrt(self.variance + self.variance.mean(), out=self.scale)


class Normaliser(nn.Module):
    """Standardises the `images` at those places, and vectors if it is `enabled`."""

    def __init__(self, sensors: Sequence[Sensor], enabled: bool, images: Collection[int] = ()) -> None:
        super().__init__()
        self.vectors_at = [
            index
            for index, sensor in enumerate(sensors)
            if enabled and not (sensor.visual or sensor.entities)
        ]
        self.by_sensor = {
            index: PixelMoments(sensors[index]) if index in images else RunningMoments(sensors[index].shape)
            for index in sorted([*self.vectors_at, *images])
        }
        self.moments = nn.ModuleList(self.by_sensor.values())

    def forward(self, observations: Sequence[Tensor]) -> list[Tensor]:
        normalised = list(observations)
        for index, moments in self.by_sensor.items():
            normalised[index] = moments.forward(observations[index])
        return normalised

"""Running standardisation of vector observations."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from dojo_trainers.spec import SensorSpec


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

    def update(self, values: Tensor) -> None:
        """Merges in a batch (Chan et al. 1979)."""
        self.count += len(values)
        share = len(values) / self.count
        batch_mean = values.mean(0)
        shift = batch_mean - self.mean
        batch_variance = (values - batch_mean).square().mean(0)
        self.variance.lerp_(batch_variance, share).add_(shift.square() * share * (1 - share))
        self.mean += shift * share
        torch.rsqrt(self.variance, out=self.scale)


class Normaliser(nn.Module):
    """Leaves pictures and entity lists as they are, and everything when it is not `enabled`."""

    def __init__(self, sensors: Sequence[SensorSpec], enabled: bool) -> None:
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

"""The five `vis_encode_type`s, with the layer sizes of their stock namesakes."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import Sensor
from dojo_trainers.networks.dense import ACTIVATIONS, Linear
from dojo_trainers.networks.precision import MixedPrecision
from dojo_trainers.networks.settings import NetworkSettings, VisualEncoderType

# Filters, kernel size and stride of each convolution.
_CONVOLUTIONS = {
    "simple": [(16, 8, 4), (32, 4, 2)],
    "nature_cnn": [(32, 8, 4), (64, 4, 2), (64, 3, 1)],
    "match3": [(35, 3, 1), (144, 3, 1)],
    "fully_connected": [],
}
_RESNET_FILTERS = (16, 32, 32)
_SMALLEST_SIDE: dict[VisualEncoderType, int] = {
    "nature_cnn": 36,
    "simple": 20,
    "resnet": 15,
    "match3": 5,
    "fully_connected": 1,
}


def as_floats(observation: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """Pictures travel as bytes and become 0..1 only here, a batch at a time."""
    if observation.dtype != torch.uint8:
        return observation
    floats = torch.empty_like(observation, dtype=dtype, memory_format=torch.channels_last)
    if observation.is_cpu and observation.shape[1] <= 4 and observation.is_contiguous():
        for channel in range(observation.shape[1]):  # one copy has a short inner loop, and is much slower
            floats[:, channel] = observation[:, channel]
    else:
        floats.copy_(observation)
    return floats.div_(255)


class Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


def _resnet(channels: int, activation: Callable[[], nn.Module]) -> list[nn.Module]:
    """The IMPALA network (Espeholt et al. 2018)."""
    layers: list[nn.Module] = []
    for filters in _RESNET_FILTERS:
        layers += [nn.Conv2d(channels, filters, 3, padding=1), nn.MaxPool2d(3, 2)]
        for _ in range(2):
            first, second = (nn.Conv2d(filters, filters, 3, padding=1) for _ in range(2))
            layers.append(Residual(activation(), first, activation(), second))
        channels = filters
    return [*layers, activation()]


def _plain(channels: int, kind: VisualEncoderType, activation: Callable[[], nn.Module]) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for filters, kernel, stride in _CONVOLUTIONS[kind]:
        layers += [nn.Conv2d(channels, filters, kernel, stride), activation()]
        channels = filters
    return layers


class VisualEncoder(MixedPrecision):
    def __init__(self, sensor: Sensor, settings: NetworkSettings) -> None:
        super().__init__()
        kind = settings.vis_encode_type
        channels, *sides = sensor.shape
        if min(sides) < _SMALLEST_SIDE[kind]:
            fitting = next(name for name, side in _SMALLEST_SIDE.items() if side <= min(sides))
            raise DojoError(
                f"Sensor {sensor} is too small for vis_encode_type: {kind}, which needs "
                f"{_SMALLEST_SIDE[kind]} pixels a side. Enlarge it, or use vis_encode_type: {fitting}."
            )
        activation = ACTIVATIONS[settings.activation or ("swish" if kind == "resnet" else "leaky_relu")]
        layers = _resnet(channels, activation) if kind == "resnet" else _plain(channels, kind, activation)
        self.convolutions = nn.Sequential(*layers)
        flat_size = self.convolutions(torch.zeros(1, *sensor.shape)).numel()
        last = nn.ReLU if kind == "resnet" and settings.stock_layers else activation
        self.dense = nn.Sequential(Linear(flat_size, settings.hidden_units, gain=2**0.5), last())

    def forward(self, pictures: Tensor) -> Tensor:
        if self.in_bfloat16:
            with torch.autocast(pictures.device.type, torch.bfloat16):
                return self._encode(pictures, torch.bfloat16).float()
        return self._encode(pictures, torch.float32)

    def _encode(self, pictures: Tensor, dtype: torch.dtype) -> Tensor:
        features = self.convolutions(as_floats(pictures, dtype))
        # Flattening in channels-last order needs no copy.
        return self.dense(features.permute(0, 2, 3, 1).flatten(1))

"""From the observations of all sensors to one vector of features."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from dojo_trainers.errors import DojoError
from dojo_trainers.extensions import resolve
from dojo_trainers.maths.discrete import join
from dojo_trainers.networks.attention import EntityAttention
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.networks.visual import VisualEncoder, as_floats
from dojo_trainers.spec import SensorSpec


class CustomEncoder(nn.Module):
    """A user's module, made from the sensor's shape, that maps [batch, *shape] to [batch, features]."""

    def __init__(self, sensor: SensorSpec, import_path: str) -> None:
        super().__init__()
        try:
            encoder_class = resolve(import_path)
            if not (isinstance(encoder_class, type) and issubclass(encoder_class, nn.Module)):
                raise TypeError("it is not a subclass of torch.nn.Module")
            self.module = encoder_class(sensor.shape).eval()
            shape = tuple(self.module(torch.zeros(2, *sensor.shape)).shape)
            if len(shape) != 2 or shape[0] != 2:
                raise ValueError(f"a batch of 2 should give [2, features], not {list(shape)}")
        except Exception as error:  # the user's code may raise anything
            raise DojoError(f"custom_encoders: '{import_path}' cannot encode {sensor}: {error}.") from error
        self.size = shape[1]

    def forward(self, observation: Tensor) -> Tensor:
        return self.module(as_floats(observation).contiguous())


def _encoder(sensor: SensorSpec, settings: NetworkSettings) -> tuple[nn.Module, int]:
    if import_path := (settings.custom_encoders or {}).get(sensor.name):
        custom = CustomEncoder(sensor, import_path)
        return custom, custom.size
    if sensor.visual:
        return VisualEncoder(sensor, settings), settings.hidden_units
    return nn.Flatten(), math.prod(sensor.shape)


class ObservationEncoder(nn.Module):
    """The features of goal signals come first, and fill `goal_size` columns."""

    def __init__(self, sensors: Sequence[SensorSpec], settings: NetworkSettings) -> None:
        super().__init__()
        custom = settings.custom_encoders or {}
        self.buffers_at = [
            i for i, sensor in enumerate(sensors) if sensor.entities and sensor.name not in custom
        ]
        others = (index for index in range(len(sensors)) if index not in self.buffers_at)
        self.encoded_at = sorted(others, key=lambda index: not sensors[index].goal)
        self.encoders = nn.ModuleList()
        self.sizes: list[int] = []
        self.size = self.goal_size = 0
        for index in self.encoded_at:
            encoder, size = _encoder(sensors[index], settings)
            self.encoders.append(encoder)
            self.sizes.append(size)
            self.size += size
            self.goal_size += size if sensors[index].goal else 0
        self.attention = None
        if self.buffers_at:
            buffers = [sensors[index] for index in self.buffers_at]
            self.attention = EntityAttention(buffers, self.size, settings.hidden_units, settings.stock_layers)
            self.size += self.attention.size

    def forward(self, observations: Sequence[Tensor]) -> Tensor:
        pairs = zip(self.encoded_at, self.encoders, strict=True)
        features = [encoder.forward(observations[index]) for index, encoder in pairs]
        if self.attention is not None:
            buffers = [observations[index] for index in self.buffers_at]
            features.append(self.attention(buffers, join(features) if features else None))
        return join(features)

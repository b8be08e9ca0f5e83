"""From the observations of all sensors to one vector of features."""

import math
from collections.abc import Sequence

from torch import Tensor, nn

from dojo_trainers.core.spec import Sensor
from dojo_trainers.maths.discrete import join
from dojo_trainers.networks.attention import EntityAttention
from dojo_trainers.networks.custom_encoder import CustomEncoder
from dojo_trainers.networks.light_encoder import LightEncoder
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.networks.visual import VisualEncoder


def _encoder(sensor: Sensor, settings: NetworkSettings) -> tuple[nn.Module, int]:
    if import_path := (settings.custom_encoders or {}).get(sensor.name):
        custom = CustomEncoder(sensor, import_path)
        return custom, custom.size
    if sensor.visual and settings.has_light_encoder:
        light = LightEncoder(sensor, settings)
        return light, light.size
    if sensor.visual:
        return VisualEncoder(sensor, settings), settings.hidden_units
    return nn.Flatten(), math.prod(sensor.shape)


class ObservationEncoder(nn.Module):
    """Is given one observation for each of `sensors`. Goal signals fill the first `goal_size` columns.

    If `privileged`, it reads only the `critic_sensors`, and otherwise only the rest.
    """

    def __init__(
        self, sensors: Sequence[Sensor], settings: NetworkSettings, privileged: bool = False
    ) -> None:
        super().__init__()
        custom, critic_only = settings.custom_encoders or {}, settings.critic_sensors or ()
        self.read_at = [i for i, sensor in enumerate(sensors) if (sensor.name in critic_only) == privileged]
        self.buffers_at = [i for i in self.read_at if sensors[i].entities and sensors[i].name not in custom]
        others = (index for index in self.read_at if index not in self.buffers_at)
        self.encoded_at = sorted(others, key=lambda index: not sensors[index].goal)
        self.encoders = nn.ModuleList()
        self.sizes: list[int] = []
        self.goal_size = 0
        for index in self.encoded_at:
            encoder, size = _encoder(sensors[index], settings)
            self.encoders.append(encoder)
            self.sizes.append(size)
            self.goal_size += size if sensors[index].goal else 0
        self.size = sum(self.sizes)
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

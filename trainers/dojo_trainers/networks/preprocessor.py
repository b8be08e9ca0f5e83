"""What happens to an observation once, before it is acted on or stored."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from torch import Tensor, nn

from dojo_trainers.core.errors import DojoError, did_you_mean
from dojo_trainers.core.spec import Sensor
from dojo_trainers.networks.embedding import EMBEDDING_SIZE, SMALLEST_SIDE, EmbeddingEncoder
from dojo_trainers.networks.light_encoder import shrink_factor
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.networks.visual import as_floats


def _check_sensor_names(sensors: Sequence[Sensor], settings: NetworkSettings) -> None:
    names = [sensor.name for sensor in sensors]
    claimed: dict[str, str] = {}
    for key in ("hidden_sensors", "pretrained_encoders", "custom_encoders", "critic_sensors"):
        for name in getattr(settings, key) or ():
            if name not in names:
                raise DojoError(
                    f"{key}: the behavior has no sensor '{name}'.{did_you_mean(name, names)} "
                    f"Its sensors are {', '.join(map(str, sensors))}."
                )
            encoded_for_critic = key == "critic_sensors" and claimed.get(name) != "hidden_sensors"
            if claimed.setdefault(name, key) != key and not encoded_for_critic:
                raise DojoError(f"Sensor '{name}' is under both {claimed[name]} and {key}. Choose one.")


class Preprocessor(nn.Module):
    """Drops hidden and empty sensors, and shrinks pictures or swaps them for a frozen encoder's embedding.

    `stored_at`, `embedded_at` and `policy_at` count the scene's sensors. What it gives are the
    `stored_sensors`, of which the policy reads all but the `critic_sensors`.
    """

    def __init__(self, sensors: Sequence[Sensor], settings: NetworkSettings) -> None:
        super().__init__()
        _check_sensor_names(sensors, settings)
        hidden, self._files = settings.hidden_sensors or [], settings.pretrained_encoders or {}
        self._raw_sensors = sensors
        self.stored_at = [
            index for index, sensor in enumerate(sensors) if sensor.size and sensor.name not in hidden
        ]
        self.embedded_at = [index for index, sensor in enumerate(sensors) if sensor.name in self._files]
        critic_only = settings.critic_sensors or ()
        self.policy_at = [index for index in self.stored_at if sensors[index].name not in critic_only]
        if not self.policy_at:
            raise DojoError(
                "The policy would see nothing. Give the agent a sensor that is neither empty nor hidden"
                f"{', nor under critic_sensors' * bool(critic_only)}."
            )
        for index in self.embedded_at:
            if not sensors[index].visual or min(sensors[index].shape[1:]) < SMALLEST_SIDE:
                raise DojoError(
                    f"pretrained_encoders: sensor {sensors[index]} is not an image of "
                    f"{SMALLEST_SIDE}x{SMALLEST_SIDE} or more."
                )
        self.encoders = nn.ModuleList(EmbeddingEncoder(sensors[index].shape) for index in self.embedded_at)
        self.requires_grad_(False)
        self.embedding_places = [self.stored_at.index(index) for index in self.embedded_at]
        taken = {*self._files, *(settings.custom_encoders or ())}
        light_at = [
            index
            for index in self.stored_at
            if settings.has_light_encoder and sensors[index].visual and sensors[index].name not in taken
        ]
        self.light_places = [self.stored_at.index(index) for index in light_at]
        self.shrink_factors = {at: factor for at in light_at if (factor := shrink_factor(sensors[at])) > 1}
        shapes: dict[int, tuple[int, ...]] = dict.fromkeys(self.embedded_at, (EMBEDDING_SIZE,))
        for index, factor in self.shrink_factors.items():
            channels, height, width = sensors[index].shape
            shapes[index] = channels, height // factor, width // factor
        self.stored_sensors = tuple(
            replace(sensors[index], shape=shapes.get(index, sensors[index].shape)) for index in self.stored_at
        )

    def load_encoders(self, only: Collection[int] | None = None) -> None:
        """For a new run, or for its new sensors. A checkpoint carries its encoders, and needs no file."""
        for index, encoder in zip(self.embedded_at, self.encoders, strict=True):
            assert isinstance(encoder, EmbeddingEncoder)
            sensor = self._raw_sensors[index]
            if only is None or index in only:
                encoder.load(Path(self._files[sensor.name]), sensor)

    def forward(self, observations: Sequence[Tensor]) -> list[Tensor]:
        preprocessed = list(observations)
        for index, encoder in zip(self.embedded_at, self.encoders, strict=True):
            preprocessed[index] = encoder(observations[index])
        for index, factor in self.shrink_factors.items():
            preprocessed[index] = nn.functional.avg_pool2d(as_floats(observations[index]), factor)
        return [preprocessed[index] for index in self.stored_at]

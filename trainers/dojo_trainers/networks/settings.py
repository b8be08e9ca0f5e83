"""The shape of the networks, as the YAML gives it."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from dojo_trainers.validation import Count, PositiveCount, Settings

Activation = Literal["swish", "relu", "leaky_relu", "tanh", "elu", "gelu"]
VisualEncoderType = Literal["simple", "nature_cnn", "resnet", "match3", "fully_connected"]

MOST_LAYERS = 1000


def _check_depth(layers: int) -> int:
    if layers > MOST_LAYERS:
        raise ValueError(f"should be at most {MOST_LAYERS}, as each layer takes memory to compile and export")
    return layers


class MemorySettings(Settings):
    sequence_length: PositiveCount = 64
    memory_size: PositiveCount = 128


class StockNetworkSettings(Settings):
    """The keys under `network_settings`."""

    normalize: bool = False
    hidden_units: PositiveCount = 128
    num_layers: Annotated[Count, AfterValidator(_check_depth)] = 2
    vis_encode_type: VisualEncoderType = "simple"
    memory: MemorySettings | None = None
    goal_conditioning_type: Literal["hyper", "none"] = "hyper"
    deterministic: bool = False


class CustomNetworkSettings(Settings):
    """Our own keys, which go under `hyperparameters` because mlagents drops them anywhere else."""

    layer_sizes: Annotated[list[PositiveCount], Field(max_length=MOST_LAYERS)] | None = None
    activation: Activation | None = None
    layer_norm: bool = False
    stock_layers: bool = False
    light_encoder: bool = False
    memory_traces: bool = False
    custom_encoders: dict[str, str] | None = None
    pretrained_encoders: dict[str, str] | None = None
    hidden_sensors: list[str] | None = None
    critic_sensors: list[str] | None = None


class NetworkSettings(StockNetworkSettings, CustomNetworkSettings):
    @property
    def memory_size(self) -> int:
        """That of the LSTM, if there is one."""
        return self.memory.memory_size if self.memory and not self.memory_traces else 0

    @property
    def sequence_length(self) -> int:
        return self.memory.sequence_length if self.memory and not self.memory_traces else 1

    @property
    def has_light_encoder(self) -> bool:
        """It takes the place of `simple` alone, so that a config which names another encoder keeps that."""
        return self.light_encoder and self.vis_encode_type == "simple"

    @property
    def dense_sizes(self) -> list[int]:
        return [self.hidden_units] * self.num_layers if self.layer_sizes is None else self.layer_sizes

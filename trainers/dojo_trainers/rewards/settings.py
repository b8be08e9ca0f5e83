"""The keys under `reward_signals`."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    ValidatorFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from dojo_trainers.networks.settings import NetworkSettings, StockNetworkSettings
from dojo_trainers.validation import Fraction, Number, Positive, PositiveCount, Settings


class SignalSettings(Settings):
    gamma: Fraction = 0.99
    strength: Number = 1.0


class ExtrinsicSettings(SignalSettings):
    # mlagents writes this out for every signal, though the extrinsic one has no network.
    network_settings: Annotated[None, BeforeValidator(lambda _: None)] = Field(default=None, exclude=True)


class LearnedSettings(SignalSettings):
    learning_rate: Positive = 3e-4
    network_settings: StockNetworkSettings = StockNetworkSettings()
    encoding_size: PositiveCount | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_encoding_size(cls, values: Any) -> Any:
        """The old name of `hidden_units`, which counts only where there are no `network_settings`."""
        if isinstance(values, Mapping) and values.get("encoding_size"):
            return {"network_settings": {"hidden_units": values["encoding_size"]}, **values}
        return values

    @property
    def network(self) -> NetworkSettings:
        """As in mlagents, with no memory and at least one layer."""
        given = self.network_settings
        return NetworkSettings(
            **given.model_dump(exclude={"memory", "num_layers"}), num_layers=given.num_layers or 1
        )

    def idle_keys(self) -> dict[str, str]:
        """The keys that were given and have no effect, each with the reason."""
        network, idle = self.network_settings, {}
        if self.encoding_size not in (None, network.hidden_units):
            idle["encoding_size"] = "network_settings is given"
        if network.memory is not None:
            idle["network_settings.memory"] = "a reward signal judges each step alone"
        return idle


class RndSettings(LearnedSettings):
    learning_rate: Positive = 1e-4


class GailSettings(LearnedSettings):
    demo_path: str
    use_actions: bool = False
    use_vail: bool = False


class RewardSignals(Settings):
    """A learned signal that is None is off. The game's reward is off at a strength of 0."""

    extrinsic: ExtrinsicSettings = ExtrinsicSettings()
    curiosity: LearnedSettings | None = None
    rnd: RndSettings | None = None
    gail: GailSettings | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _read_list(cls, values: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        """`gail` alone at full strength is how ML-Agents' configs ask for pure imitation.

        Any other list adds to the game's reward: a weak signal, or one that explores, is no goal by itself.
        """
        if not isinstance(values, Mapping):
            return validate(values)
        signals = validate({name: {} if keys is None else keys for name, keys in values.items()})
        if values.keys() == {"gail"} and signals.gail.strength >= 1:
            return signals.replace(extrinsic=ExtrinsicSettings(strength=0))
        return signals

    @model_serializer(mode="wrap")
    def _without_those_off(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: keys for name, keys in dump(self).items() if keys is not None}

    @property
    def uses_extrinsic(self) -> bool:
        """Whether the game's reward has a value head. With no other signal it has one at any strength."""
        return self.extrinsic.strength != 0 or not self.learned

    @property
    def learned(self) -> dict[str, LearnedSettings]:
        return {name: keys for name, keys in self if isinstance(keys, LearnedSettings)}

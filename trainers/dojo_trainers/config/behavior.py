"""Everything that the YAML says about one behavior, checked."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    SerializeAsAny,
    SerializerFunctionWrapHandler,
    create_model,
    model_serializer,
)

from dojo_trainers.algorithms import LEARNERS
from dojo_trainers.algorithms.lookup import find_learner
from dojo_trainers.algorithms.settings import (
    CloningSettings,
    Hyperparameters,
    OffPolicyHyperparameters,
    SelectionSettings,
)
from dojo_trainers.config.auto import AUTO, AUTO_LAYERS, STOCK_KEYS, TUNING_KEYS
from dojo_trainers.config.keys import merged
from dojo_trainers.core.errors import DojoError
from dojo_trainers.networks.settings import CustomNetworkSettings, NetworkSettings, StockNetworkSettings
from dojo_trainers.rewards.settings import RewardSignals
from dojo_trainers.validation import Count, Fraction, Number, PositiveCount, Settings

logger = logging.getLogger(__name__)

NO_LIMIT = 10**15  # as max_steps. No run gets there, and a float still counts every step
NEAR_ZERO = 1e-10  # stands in for a 0 whose logarithm is taken, or by which something is divided


def _at_most_no_limit(steps: Any) -> Any:
    """People write 2e31 for a run that they will stop themselves."""
    with suppress(TypeError, ValueError, OverflowError):  # which PositiveCount explains
        if float(steps) > NO_LIMIT:
            return NO_LIMIT
    return steps


class SelfPlaySettings(Settings):
    save_steps: PositiveCount = 20_000
    team_change: Annotated[PositiveCount | None, BeforeValidator(lambda steps: steps or None)] = None
    swap_steps: PositiveCount = 2000
    window: PositiveCount = 10
    play_against_latest_model_ratio: Fraction = 0.5
    initial_elo: Number = 1200.0

    @property
    def turn_steps(self) -> int:
        """For how long one team learns."""
        return self.team_change or 5 * self.save_steps


class BehaviorSettings(Settings):
    """The YAML's `hyperparameters` are parted among the learner, the network and the selection of a model."""

    trainer_type: str
    hyperparameters: SerializeAsAny[Hyperparameters]
    network_settings: NetworkSettings = NetworkSettings()
    selection: SelectionSettings = SelectionSettings()
    reward_signals: RewardSignals = RewardSignals()
    max_steps: Annotated[PositiveCount, BeforeValidator(_at_most_no_limit)] = 500_000
    time_horizon: PositiveCount = 64
    summary_freq: PositiveCount = 50_000
    checkpoint_interval: PositiveCount = 500_000
    keep_checkpoints: Count = 5
    even_checkpoints: bool = False
    init_path: str | None = None
    threaded: bool = False
    self_play: SelfPlaySettings | None = None
    behavioral_cloning: CloningSettings | None = None

    @property
    def has_limit(self) -> bool:
        return self.max_steps < NO_LIMIT

    @model_serializer(mode="wrap")
    def _as_in_yaml(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        entry = dump(self)
        network = entry.get("network_settings", {})  # a dump may leave out any part
        custom = {key: network.pop(key) for key in CustomNetworkSettings.model_fields if key in network}
        entry["hyperparameters"] = custom | entry.pop("selection", {}) | entry.get("hyperparameters", {})
        if self.trainer_type == AUTO:  # it takes none of these from a config
            entry.pop("time_horizon", None)
            for key in TUNING_KEYS:
                entry["hyperparameters"].pop(key, None)
        return entry


ENTRY_KEYS = [key for key in BehaviorSettings.model_fields if key != "selection"]


def parse_behavior(name: str, entry: Mapping[str, Any]) -> BehaviorSettings:
    """Reads one entry of `behaviors`, and refuses what our trainers would otherwise ignore."""
    where, trainer = f"behaviors.{name}", entry["trainer_type"]
    given = entry.get("hyperparameters", {})
    if trainer == AUTO and isinstance(given, Mapping):
        given = {**AUTO_LAYERS, **given}
    section = parse_section(trainer, given, f"{where}.hyperparameters")
    entry = merged({"network_settings": section.preset_keys("network_settings")}, entry)
    stock = StockNetworkSettings.parse(entry["network_settings"], f"{where}.network_settings")
    values = section.fitted(given, stock.memory.sequence_length if stock.memory else 1)
    parts = {
        "hyperparameters": find_learner(trainer).Settings.picked(values),
        "network_settings": NetworkSettings.picked(values | dict(stock)),
        "selection": SelectionSettings.picked(values),
    }
    settings = BehaviorSettings.parse({**entry, **parts}, where)
    try:
        settings.hyperparameters.check()
        _check_memory(settings)
        _check_signals(settings)
        _check_critic_sensors(settings)
        _check_self_play(settings)
        return _with_even_checkpoints(settings) if settings.even_checkpoints else settings
    except DojoError as error:
        raise DojoError(f"{where}: {error}") from None


def section_model(trainer_type: str) -> type[Hyperparameters]:
    """All that a trainer takes under `hyperparameters`, the only section in which mlagents keeps our keys."""
    return _with_shared_keys(find_learner(trainer_type).Settings)


@cache
def _with_shared_keys(own: type[Hyperparameters]) -> type[Any]:
    return create_model(own.__name__, __base__=(own, SelectionSettings, CustomNetworkSettings))


def parse_section(trainer_type: str, values: Any, where: str) -> Hyperparameters:
    """Reads `hyperparameters` whole, without the stock keys that the trainer has no use for."""
    model = section_model(trainer_type)
    if isinstance(values, Mapping):
        values = {key: values[key] for key in values if key in model.model_fields or key not in STOCK_KEYS}
        if values.get("init_entcoef") == 0 and "tune_entcoef" in model.model_fields:
            values |= {"init_entcoef": NEAR_ZERO, "tune_entcoef": False}  # as in stock, it stays there
        for key, owners in keys_of_other_trainers(trainer_type).items():
            if key in values:
                listed = " and ".join(filter(None, [", ".join(owners[:-1]), owners[-1]]))
                raise DojoError(
                    f"{where}: '{key}' is a key of {listed}, and not of {trainer_type}. "
                    "Remove it, or change trainer_type."
                )
    return model.parse(values, where)


def keys_of_other_trainers(trainer_type: str) -> dict[str, list[str]]:
    """The hyperparameters that this trainer refuses and others of ours take, each with those trainers."""
    taken = {*STOCK_KEYS, *find_learner(trainer_type).Settings.model_fields}
    owners: dict[str, list[str]] = {}
    for name, learner in LEARNERS.items():
        for key in learner.Settings.model_fields:
            if key not in taken:
                owners.setdefault(key, []).append(name)
    return owners


def _with_even_checkpoints(settings: BehaviorSettings) -> BehaviorSettings:
    if not 0 < settings.keep_checkpoints <= settings.max_steps:
        raise DojoError("even_checkpoints needs a keep_checkpoints from 1 to max_steps.")
    return settings.replace(checkpoint_interval=settings.max_steps // settings.keep_checkpoints)


def _check_memory(settings: BehaviorSettings) -> None:
    memory, batch_size = settings.network_settings.memory, settings.hyperparameters.batch_size
    if memory is not None and memory.memory_size % 2:
        raise DojoError(f"memory_size {memory.memory_size} should be even: an LSTM has two states.")
    if memory is not None and memory.sequence_length > batch_size and settings.trainer_type != AUTO:
        raise DojoError(f"sequence_length {memory.sequence_length} is above batch_size {batch_size}.")


def _check_signals(settings: BehaviorSettings) -> None:
    trainer, learner = settings.trainer_type, find_learner(settings.trainer_type)
    way_out = "Remove that, or use trainer_type: fast_ppo or fast_sac."
    if (learned := settings.reward_signals.learned) and not learner.takes_signals:
        raise DojoError(f"{trainer} does not support {', '.join(learned)}. {way_out}")
    if settings.behavioral_cloning and not learner.takes_cloning:
        raise DojoError(f"{trainer} does not support behavioral_cloning. {way_out}")


def _check_critic_sensors(settings: BehaviorSettings) -> None:
    if not settings.network_settings.critic_sensors:
        return
    if not find_learner(settings.trainer_type).takes_critic_sensors:
        raise DojoError(
            f"{settings.trainer_type} has no critic to read critic_sensors. "
            "List them under hidden_sensors, or use trainer_type: auto."
        )
    settings.hyperparameters.require_own_critic()


def _check_self_play(settings: BehaviorSettings) -> None:
    if settings.self_play is None:
        return
    values = dict(settings.hyperparameters) | dict(settings.selection)
    for key in ("stop_reward", "stop_patience", *settings.hyperparameters.STOPPING):
        if values[key] is not None:
            raise DojoError(
                f"self_play always trains to max_steps, and its reward ranks no model. Remove {key}."
            )


def idle_keys(settings: BehaviorSettings) -> dict[str, str]:
    """The keys that have no effect, by their own name without its section, each with the reason."""
    hyperparameters, network = settings.hyperparameters, settings.network_settings
    trainer = settings.trainer_type
    fields = type(hyperparameters).model_fields
    idle = {key: f"{trainer} has no use for it" for key in STOCK_KEYS if key not in fields}
    idle |= hyperparameters.idle_keys(network)
    if not settings.reward_signals.learned:
        idle["reward_signal_steps_per_update"] = "there is no curiosity, rnd or gail"
    if not find_learner(trainer).uses_time_horizon:
        idle["time_horizon"] = f"{trainer} joins the steps of an episode whatever it is"
    if network.layer_sizes is not None:
        idle["num_layers"] = "layer_sizes is given"
    if not network.dense_sizes:
        idle["layer_norm"] = "there is no hidden layer"
    return idle


def log_idle_keys(name: str, settings: BehaviorSettings, given: Mapping[str, Any]) -> None:
    """Says which keys of `given`, the entry as the user wrote it, have no effect.

    One at its default value is passed over, as `configuration.yaml` lists them all.
    """
    idle, fields = idle_keys(settings), section_model(settings.trainer_type).model_fields
    if settings.even_checkpoints and given.get("checkpoint_interval") != settings.checkpoint_interval:
        idle["checkpoint_interval"] = "even_checkpoints is on"

    written = {**given, **given.get("hyperparameters", {}), **given.get("network_settings", {})}
    known = BehaviorSettings.model_fields | StockNetworkSettings.model_fields | fields
    for key, reason in idle.items():
        if written.get(key) not in (None, known[key].default if key in known else None):
            logger.warning("%s: %s has no effect, as %s.", name, key, reason)
    if (given.get("self_play") or {}).get("team_change") == 0:
        logger.warning("%s: team_change 0 is set aside, and a turn lasts five times save_steps.", name)
    if written.get("init_entcoef") == 0 and "init_entcoef" not in idle:
        logger.warning("%s: init_entcoef 0 is taken as %g, with tune_entcoef off.", name, NEAR_ZERO)
    if float(given.get("max_steps", 0)) > NO_LIMIT:
        logger.warning("%s: max_steps %s is taken as no limit.", name, given["max_steps"])
    for signal, keys in settings.reward_signals.learned.items():
        for key, reason in keys.idle_keys().items():
            logger.warning("%s: %s.%s has no effect, as %s.", name, signal, key, reason)
    if not settings.reward_signals.uses_extrinsic:
        logger.info("%s: the game's reward is off. To use it, give extrinsic a strength above 0.", name)
    if _scaling_undoes_strength(settings):
        logger.warning("%s: extrinsic.strength has no effect, as scale_rewards is on.", name)
    if settings.trainer_type == AUTO and not settings.threaded:
        logger.warning("%s: threaded is off, so the game waits for every update.", name)
    if settings.network_settings.deterministic:
        logger.warning("%s: deterministic is on, so agents never explore.", name)


def _scaling_undoes_strength(settings: BehaviorSettings) -> bool:
    keys, signals = settings.hyperparameters, settings.reward_signals
    if not isinstance(keys, OffPolicyHyperparameters) or signals.learned:
        return False
    return keys.scale_rewards and keys.reward_clip is None and 0 < signals.extrinsic.strength != 1


def log_preset_overrides(name: str, settings: BehaviorSettings) -> None:
    """A config that already lists many keys can undo most of a preset unnoticed."""
    entry = settings.model_dump()
    overrides = [
        f"{key} ({used} in place of {value})"
        for section in ("hyperparameters", "network_settings")
        for key, value in settings.hyperparameters.preset_keys(section).items()
        if (used := entry[section].get(key, value)) != value
    ]
    if overrides:
        preset = settings.hyperparameters.preset
        logger.info("%s: the config overrides the preset %s in %s.", name, preset, ", ".join(overrides))

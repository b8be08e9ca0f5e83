"""A config for the stock trainers, turned into one for ours. Whatever mlagents would train gets through.

A key that mlagents ignores is dropped, and a value that only it takes is replaced. Both are logged.
"""

import logging
import math
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from dojo_trainers.algorithms.lookup import TWINS
from dojo_trainers.algorithms.settings import CloningSettings
from dojo_trainers.config.behavior import NEAR_ZERO, BehaviorSettings, SelfPlaySettings, section_model
from dojo_trainers.config.entries import DEFAULTS, Entry
from dojo_trainers.config.keys import merged
from dojo_trainers.config.lessons import CompletionCriteria, ParameterSettings
from dojo_trainers.config.sections import ONCE_ONLY, SECTIONS, TorchSettings
from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.core.errors import DojoError, did_you_mean
from dojo_trainers.networks.settings import (
    CustomNetworkSettings,
    MemorySettings,
    NetworkSettings,
    StockNetworkSettings,
)
from dojo_trainers.results.layout import CONFIGURATION
from dojo_trainers.validation import Settings

logger = logging.getLogger(__name__)

# The sections in which mlagents passes over a key that it does not know.
_UNCHECKED = (
    *(StockNetworkSettings, MemorySettings, SelfPlaySettings),
    *(CloningSettings, CompletionCriteria, TorchSettings),
)
# mlagents checks no range. A value outside one of these becomes the nearer end.
_RANGES: dict[str, tuple[float, float]] = {
    **dict.fromkeys(["gamma", "lambd", "play_against_latest_model_ratio"], (0, 1)),
    **dict.fromkeys(["learning_rate", "epsilon"], (NEAR_ZERO, math.inf)),
    **dict.fromkeys(["max_steps", "num_epoch", "time_horizon", "num_layers", "num_envs"], (1, math.inf)),
    **dict.fromkeys(["beta", "buffer_init_steps", "keep_checkpoints", "min_lesson_length"], (0, math.inf)),
    **dict.fromkeys(["steps", "samples_per_update"], (0, math.inf)),
    "tau": (NEAR_ZERO, 1),
}
# For these the nearest value would have the run do little else, so one below 1 gives way to the default.
_INTERVALS = ("save_steps", "swap_steps", "team_change", "summary_freq", "checkpoint_interval")


def read_config_file(path: Path) -> dict[str, Any]:
    """A stock config may give a key twice, be in the system's encoding, or be the record of a run."""
    try:
        written = read_yaml(path)
    except DojoError as refusal:
        with suppress(DojoError):
            if is_stock(written := read_yaml(path, like_mlagents=True)):
                return written
        raise refusal from None
    start = written.get("checkpoint_settings")
    if path.name == CONFIGURATION and is_stock(written) and isinstance(start, dict):
        for key in filter(start.get, (*ONCE_ONLY, "inference")):  # or it would replace the run it describes
            logger.warning(
                "checkpoint_settings.%s is set aside, as it tells how the recorded run began.", key
            )
            start[key] = False
    return written


def is_stock(config: Mapping[str, Any]) -> bool:
    """Whether it names no trainer but stock's."""
    entries = [config.get(DEFAULTS), *_section(config, "behaviors").values()]
    return all(_twin(entry) for entry in entries if isinstance(entry, Mapping))


def with_our_trainers(config: Mapping[str, Any]) -> dict[str, Any]:
    """An entry that names one of ours stays as it is, and so does all that mlagents would refuse."""
    ours, defaults = dict(config), _section(config, DEFAULTS)
    if behaviors := _section(config, "behaviors"):
        ours["behaviors"] = {
            name: _our_entry(f"behaviors.{name}", entry, defaults) for name, entry in behaviors.items()
        }
    if config.get(DEFAULTS) is not None and (is_stock(config) or "trainer_type" in defaults):
        ours[DEFAULTS] = _our_entry(DEFAULTS, config[DEFAULTS], {})
    if is_stock(config) and (behaviors or config.get(DEFAULTS) is not None):
        for key in SECTIONS.keys() & config.keys():
            ours[key] = _tolerated(key, config[key], SECTIONS[key])
        if "debug" in config:
            ours["debug"] = _nearest("debug", config["debug"], bool, False)
        if parameters := _section(config, key := "environment_parameters"):
            ours[key] = {
                name: _tolerated(f"{key}.{name}", each, ParameterSettings)
                for name, each in parameters.items()
            }
    return ours


def without_ignored_keys(config: Mapping[str, Any]) -> dict[str, Any]:
    """All the leniency that our own names get. A misspelt key and a bad value stay, to be refused."""
    kept = dict(config)
    for key, model in (DEFAULTS, BehaviorSettings), ("torch_settings", TorchSettings):
        if key in config:
            kept[key] = _tolerated(key, config[key], model, strict=True)
    for key, kind in ("behaviors", BehaviorSettings), ("environment_parameters", ParameterSettings):
        if named := _section(config, key):
            kept[key] = {name: _tolerated(f"{key}.{name}", named[name], kind, strict=True) for name in named}
    return kept


def _twin(entry: Mapping[str, Any]) -> str | None:
    return TWINS.get(str(entry.get("trainer_type", "ppo")))


def _section(config: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    return config[key] if isinstance(config.get(key), Mapping) else {}


def _our_entry(where: str, entry: Any, defaults: Mapping[str, Any]) -> Any:
    if not isinstance(entry, Mapping) or not (twin := _twin({**defaults, **entry})):
        return entry
    ours: Entry = _tolerated(where, entry, BehaviorSettings) | {"trainer_type": twin}
    if "hyperparameters" in entry:
        keys = _tolerated(f"{where}.hyperparameters", entry["hyperparameters"], section_model(twin))
        ours["hyperparameters"] = keys
        with suppress(TypeError, ValueError, OverflowError):  # which the parser explains
            whole = merged(_section(defaults, "hyperparameters"), dict(keys))
            keys |= _fitting_sizes(f"{where}.hyperparameters", whole, section_model(twin))
    return ours


def _fitting_sizes(where: str, keys: Mapping[str, Any], model: type[Settings]) -> dict[str, int]:
    """The buffer must hold a batch, and the steps that are gathered before the first update."""
    names = model.model_fields.keys() & {"buffer_size", "batch_size", "buffer_init_steps"}
    sizes = {key: int(float(keys.get(key, model.model_fields[key].default))) for key in sorted(names)}
    if sizes[largest := max(sizes, key=sizes.__getitem__)] == sizes["buffer_size"]:
        return {}
    logger.warning("%s.buffer_size is raised to %d, as that is %s.", where, sizes[largest], largest)
    return {"buffer_size": sizes[largest]}


def _tolerated(where: str, values: Any, model: type[Settings], strict: bool = False) -> Any:
    """A section, or a list of sections, as mlagents takes it."""
    if isinstance(values, list):
        return [_tolerated(f"{where}.{place}", each, model, strict) for place, each in enumerate(values)]
    if not isinstance(values, Mapping):
        return values
    model = StockNetworkSettings if model is NetworkSettings else model
    kept, fields = dict(values), model.model_fields
    for key, value in values.items():
        place = f"{where}.{key}"
        if key not in fields:
            meant = get_close_matches(str(key), [*fields, *CustomNetworkSettings.model_fields], cutoff=0.8)
            if model in _UNCHECKED and not (strict and meant):
                advice = did_you_mean(str(key), fields)
                logger.warning("%s is set aside, as mlagents ignores it too.%s", place, advice)
                del kept[key]
            continue
        kind = fields[key].annotation
        while get_args(kind):  # of an optional value or a list
            kind = get_args(kind)[0]
        if type(kind) is type(Settings):
            if key != "hyperparameters":  # which depend on the trainer
                kept[key] = _tolerated(place, value, kind, strict)
        elif not strict and (taken := _nearest(key, value, kind, fields[key].default)) is not value:
            logger.warning("%s: %r is taken as %s.", place, value, "the default" if taken is None else taken)
            kept[key] = taken
    return kept


def _nearest(key: str, value: Any, kind: Any, default: Any) -> Any:
    """The value itself, unless our trainers would refuse it."""
    if value is default:
        return value
    if key == "env_args" and isinstance(value, str):
        return value.split()
    if kind not in (bool, int, float):
        return default if value is None and isinstance(default, str) else value
    if kind is bool:
        try:  # "false" means what it says, though mlagents reads any word as true
            return TypeAdapter(bool).validate_python(value)
        except ValidationError:
            return bool(value)
    try:
        written = float(value)
        number = kind(written)
    except (TypeError, ValueError, OverflowError):
        return value
    if number < 1 and key in _INTERVALS:
        return default
    lowest, highest = _RANGES.get(key, (-math.inf, math.inf))
    if default is not None:  # behavioral_cloning's num_epoch may be 0
        number = min(max(number, lowest), highest)
    return value if number == written and not isinstance(value, bool) else number

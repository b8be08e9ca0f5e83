"""Between the settings classes of mlagents and ours.

Its parser drops misspelt nested keys and reads `flase` as true, so the YAML is checked as written too.
"""

import logging
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import attr
from mlagents.trainers.cli_utils import DetectDefault, StoreConfigFile, load_config
from mlagents.trainers.exception import TrainerConfigError
from mlagents.trainers.settings import TrainerSettings, deep_update_dict

from dojo_trainers.algorithms import LEARNERS
from dojo_trainers.config.behavior import (
    STOCK_KEYS,
    BehaviorSettings,
    log_idle_keys,
    parse_behavior,
    parse_hyperparameters,
)
from dojo_trainers.errors import DojoError, did_you_mean
from dojo_trainers.plugin.exits import exit_on_error

logger = logging.getLogger(__name__)

_read_once = cache(load_config)


def _attrs_class(name: str, defaults: Mapping[str, Any], **methods: Any) -> type:
    """A class of untyped fields, through which mlagents passes plain values untouched."""
    untyped: Any = Any
    fields = {key: attr.ib(default=value, type=untyped) for key, value in defaults.items()}
    made = attr.make_class(name, {**fields, **methods})
    # Settings are pickled for the workers, which find the class by its name.
    made.__module__ = __name__
    globals()[name] = made
    return made


def _defaults(trainer_type: str) -> dict[str, Any]:
    return {key: field.default for key, field in LEARNERS[trainer_type].Settings.model_fields.items()}


def _shell(trainer_type: str) -> type:
    """What mlagents parses `hyperparameters` into: our keys, and the stock ones that we only log."""

    def check(shell: Any) -> None:  # at once, rather than after Play is pressed
        with exit_on_error():
            parsed = parse_hyperparameters(trainer_type, attr.asdict(shell), "hyperparameters")
        vars(shell).update(parsed.model_dump())
        with suppress(TrainerConfigError):  # the direct driver reads encodings that mlagents cannot
            written_config()  # now, as the file may be edited for the next run before Play is pressed

    name = LEARNERS[trainer_type].Settings.__name__
    return _attrs_class(name, dict.fromkeys(STOCK_KEYS) | _defaults(trainer_type), __attrs_post_init__=check)


SHELLS = {trainer_type: _shell(trainer_type) for trainer_type in LEARNERS}
# What mlagents prints and writes to configuration.yaml: only the keys that are used.
_USED = {name: _attrs_class(f"Used{shell.__name__}", _defaults(name)) for name, shell in SHELLS.items()}


def written_config() -> dict[str, Any]:
    """The YAML that `mlagents-learn` was started with, or nothing when it is driven from code."""
    path = getattr(StoreConfigFile, "trainer_config_path", None)
    return (_read_once(path) or {}) if path else {}


def _listed_behaviors(config: Mapping[str, Any]) -> dict[str, Any]:
    """YAML reads a name such as 2048 as a number."""
    return {str(name): entry for name, entry in (config.get("behaviors") or {}).items()}


def written_behavior(config: Mapping[str, Any], name: str) -> dict[str, Any]:
    """A behavior's entry on top of `default_settings`, with nothing filled in."""
    entry = deepcopy(config.get("default_settings") or {})
    deep_update_dict(entry, _listed_behaviors(config).get(name) or {})
    entry.pop("framework", None)  # long unused, and mlagents warns of it
    return entry


def behavior_settings(name: str, parsed: TrainerSettings, config: Mapping[str, Any]) -> BehaviorSettings:
    """Our settings, from what mlagents made of `config`. Leaves in `parsed` the values that will be used."""
    if name in ("", "..") or Path(name).name != name:
        raise DojoError(f"The behavior name '{name}' cannot be a folder's. Rename it in Behavior Parameters.")
    if (listed := _listed_behaviors(config)) and name not in listed:
        logger.warning(
            "%s is not under behaviors, and takes default_settings.%s", name, did_you_mean(name, listed)
        )

    # Only what was written counts: `default_settings` with no trainer type adds PPO's defaults everywhere.
    written = written_behavior(config, name)
    settings = parse_behavior(name, written if "trainer_type" in written else parsed.as_dict())
    # mlagents gives this flag only to the behaviors that are listed.
    deterministic = (
        settings.network_settings.deterministic or "deterministic" in DetectDefault.non_default_args
    )
    network = settings.network_settings.model_copy(update={"deterministic": deterministic})
    settings = settings.model_copy(update={"network_settings": network, "init_path": parsed.init_path})
    # Defaults for another trainer type, as configuration.yaml holds them, were not meant for this behavior.
    defaults_type = (config.get("default_settings") or {}).get("trainer_type", parsed.trainer_type)
    log_idle_keys(name, settings, written if defaults_type == parsed.trainer_type else listed[name])

    parsed.hyperparameters = _USED[parsed.trainer_type](**settings.hyperparameters.model_dump())
    parsed.threaded, parsed.even_checkpoints = settings.threaded, settings.even_checkpoints
    parsed.checkpoint_interval = settings.checkpoint_interval
    parsed.network_settings.normalize = network.normalize
    parsed.network_settings.deterministic = network.deterministic
    return settings


def require_init_path(name: str, settings: BehaviorSettings, config: Mapping[str, Any]) -> None:
    """`mlagents-learn` hands `--initialize-from` only to the behaviors that are listed."""
    in_config = (config.get("checkpoint_settings") or {}).get("initialize_from") is not None
    if settings.init_path is None and (in_config or "initialize_from" in DetectDefault.non_default_args):
        raise DojoError(
            f"--initialize-from does not reach {name}. List it under behaviors, as `{name}: {{}}`."
        )

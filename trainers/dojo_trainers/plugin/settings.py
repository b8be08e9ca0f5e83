"""Between the settings classes of mlagents and ours.

Its parser drops misspelt nested keys and reads `flase` as true, so the YAML is checked as written too.
"""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import attr
from mlagents.trainers.cli_utils import StoreConfigFile, load_config
from mlagents.trainers.settings import TrainerSettings, deep_update_dict

from dojo_trainers.algorithms import LEARNERS
from dojo_trainers.plugin.exits import exit_on_error
from dojo_trainers.run.settings import (
    STOCK_KEYS,
    BehaviorSettings,
    log_idle_keys,
    parse_behavior,
    parse_hyperparameters,
)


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

    name = LEARNERS[trainer_type].Settings.__name__
    return _attrs_class(name, dict.fromkeys(STOCK_KEYS) | _defaults(trainer_type), __attrs_post_init__=check)


SHELLS = {trainer_type: _shell(trainer_type) for trainer_type in LEARNERS}
# What mlagents prints and writes to configuration.yaml: only the keys that are used.
_USED = {name: _attrs_class(f"Used{shell.__name__}", _defaults(name)) for name, shell in SHELLS.items()}


def written_config() -> dict[str, Any]:
    """The YAML that `mlagents-learn` was started with, or nothing when it is driven from code."""
    path = getattr(StoreConfigFile, "trainer_config_path", None)
    return (load_config(path) or {}) if path else {}


def written_behavior(config: Mapping[str, Any], name: str) -> dict[str, Any]:
    """A behavior's entry on top of `default_settings`, with nothing filled in."""
    entry = deepcopy(config.get("default_settings") or {})
    deep_update_dict(entry, (config.get("behaviors") or {}).get(name) or {})
    entry.pop("framework", None)  # long unused, and mlagents warns of it
    return entry


def behavior_settings(name: str, parsed: TrainerSettings, config: Mapping[str, Any]) -> BehaviorSettings:
    """Our settings, from what mlagents made of `config`. Leaves in `parsed` the values that will be used."""
    values, written = parsed.as_dict(), written_behavior(config, name)
    if written.get("trainer_type") == parsed.trainer_type:
        # Only what was written: `default_settings` without a trainer type adds PPO's defaults to every behavior.
        values["hyperparameters"] = parse_behavior(name, written).hyperparameters.model_dump()
    settings = parse_behavior(name, values)
    log_idle_keys(name, settings, written)
    parsed.hyperparameters = _USED[parsed.trainer_type](**settings.hyperparameters.model_dump())
    return settings

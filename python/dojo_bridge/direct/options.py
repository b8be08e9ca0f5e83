"""The YAML and the flags of `mlagents-learn`, checked before anything starts."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import attr
from mlagents.plugins.trainer_type import register_trainer_plugins
from mlagents.trainers.exception import TrainerConfigError
from mlagents.trainers.settings import (
    CheckpointSettings,
    EngineSettings,
    EnvironmentSettings,
    RunOptions,
    TorchSettings,
    TrainerSettings,
)
from pydantic import TypeAdapter, ValidationError

from dojo_trainers.algorithms import LEARNERS
from dojo_trainers.errors import DojoError, did_you_mean
from dojo_trainers.plugin.settings import written_behavior
from dojo_trainers.run.settings import parse_behavior

_SECTIONS = {
    "checkpoint_settings": CheckpointSettings,
    "env_settings": EnvironmentSettings,
    "engine_settings": EngineSettings,
    "torch_settings": TorchSettings,
}
_OUR_TWINS = {"ppo": "fast_ppo", "sac": "fast_sac"}


def run_options(config: Mapping[str, Any], flags: Mapping[str, Any]) -> RunOptions:
    """`flags` are those given on the command line, by the names of their settings. They win."""
    _check_config(config)
    merged = {key: deepcopy(value) for key, value in config.items() if value is not None}
    flags = {**flags, "resume": True} if flags.get("load_model") else flags
    for section, settings_class in _SECTIONS.items():
        given = {key: value for key, value in flags.items() if key in attr.fields_dict(settings_class)}
        merged[section] = {**_checked_section(section, merged.get(section, {})), **given}
    merged["debug"] = flags.get("debug", merged.get("debug", False))

    register_trainer_plugins()
    TrainerSettings.default_override = None  # mlagents keeps it from the last config that had one
    try:
        options = RunOptions.from_dict(merged)
    except (TrainerConfigError, ValueError, TypeError) as error:
        raise DojoError(f"Bad setting: {error}") from None
    options.checkpoint_settings.prioritize_resume_init()
    if flags.get("deterministic"):
        for settings in filter(None, [*options.behaviors.values(), TrainerSettings.default_override]):
            settings.network_settings.deterministic = True
    return options


def check_trainer(name: str, entry: Mapping[str, Any]) -> None:
    """Refuses a behavior's entry if only `mlagents-learn` can train it."""
    trainer_type = str(entry.get("trainer_type", "ppo"))
    if trainer_type in _OUR_TWINS:
        raise DojoError(
            f"{name} has the stock trainer_type {trainer_type}. Change it to {_OUR_TWINS[trainer_type]}, "
            "or run this config with mlagents-learn."
        )
    if trainer_type == "poca":
        raise DojoError(f"{name} has the stock trainer_type poca. Run this config with mlagents-learn.")
    if trainer_type not in LEARNERS:
        raise DojoError(
            f"{name} has trainer_type '{trainer_type}'.{did_you_mean(trainer_type, LEARNERS)} "
            f"This command trains {', '.join(LEARNERS)}."
        )
    if entry.get("self_play") is not None:
        raise DojoError(
            f"{name} uses self_play. Run this config with mlagents-learn, which has the ghost trainer."
        )


def _check_config(config: Mapping[str, Any]) -> None:
    if "default" in config or any(
        isinstance(entry, Mapping) and "trainer" in entry for entry in config.values()
    ):
        raise DojoError(
            "This config has the flat format of before ML-Agents 0.17. Convert it with: "
            "python -m mlagents.trainers.upgrade_config OLD.yaml NEW.yaml"
        )
    _check_keys("The config", config, RunOptions)
    behaviors = config.get("behaviors") or {}
    for where, entry in [
        ("default_settings", config.get("default_settings") or {}),
        ("behaviors", behaviors),
    ]:
        _require_mapping(where, entry)
    for name, entry in behaviors.items():
        _require_mapping(f"behaviors.{name}", entry)
        _check_keys(f"behaviors.{name}", {key: None for key in entry if key != "framework"}, TrainerSettings)
    if not behaviors and not config.get("default_settings"):
        raise DojoError("The config has no behaviors. `mlagents-dojo configs` gives examples.")

    entries = {name: written_behavior(config, name) for name in behaviors or ["default_settings"]}
    ours = {name: entry for name, entry in entries.items() if entry.get("trainer_type") in tuple(LEARNERS)}
    # A stock behavior beside ours may not be in this scene at all. It is refused if it turns up.
    for name, entry in (ours or entries).items():
        check_trainer(name, entry)
        parse_behavior(name, entry)


def _checked_section(section: str, values: Any) -> dict[str, Any]:
    """With true and false read strictly: mlagents takes any word for true."""
    _require_mapping(section, values)
    _check_keys(section, values, _SECTIONS[section])
    checked = dict(values)
    for field in attr.fields(_SECTIONS[section]):
        if field.type is bool and field.name in values:
            try:
                checked[field.name] = TypeAdapter(bool).validate_python(values[field.name])
            except ValidationError:
                raise DojoError(
                    f"{section}.{field.name}: should be true or false, got {values[field.name]!r}."
                ) from None
    return checked


def _require_mapping(where: str, value: Any) -> None:
    if not isinstance(value, Mapping):
        raise DojoError(f"{where}: should hold keys and values, got {value!r}.")


def _check_keys(where: str, values: Mapping[str, Any], settings_class: type) -> None:
    known = attr.fields_dict(settings_class)
    for key in values:
        if key not in known:
            raise DojoError(f"{where} has the unknown key '{key}'.{did_you_mean(str(key), known)}")

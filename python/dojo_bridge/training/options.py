"""The YAML and the flags of `mlagents-learn`, checked before anything starts."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import attr
from mlagents.plugins.trainer_type import register_trainer_plugins
from mlagents.trainers.directory_utils import setup_init_path
from mlagents.trainers.exception import TrainerConfigError, UnityTrainerException
from mlagents.trainers.settings import (
    CheckpointSettings,
    EngineSettings,
    EnvironmentSettings,
    RunOptions,
    TorchSettings,
    TrainerSettings,
)
from mlagents_envs.logging_util import get_logger
from pydantic import ConfigDict, TypeAdapter, ValidationError

from dojo_trainers.algorithms import LEARNERS
from dojo_trainers.config.behavior import parse_behavior
from dojo_trainers.errors import DojoError, did_you_mean
from dojo_trainers.plugin.curricula import check_curricula
from dojo_trainers.plugin.settings import written_behavior

logger = get_logger(__name__)

_SECTIONS = {
    "checkpoint_settings": CheckpointSettings,
    "env_settings": EnvironmentSettings,
    "engine_settings": EngineSettings,
    "torch_settings": TorchSettings,
}
_OUR_TWINS = {"ppo": "fast_ppo", "sac": "fast_sac"}


def run_options(config: Mapping[str, Any], flags: Mapping[str, Any]) -> RunOptions:
    """`flags` are those given on the command line, by the names of their settings. They win."""
    registered_types, _ = register_trainer_plugins()
    _check_config(config, list(registered_types))
    merged = {key: deepcopy(value) for key, value in config.items() if value is not None}
    flags = {**flags, "resume": True} if flags.get("load_model") else flags
    for section, settings_class in _SECTIONS.items():
        given = {key: value for key, value in flags.items() if key in attr.fields_dict(settings_class)}
        merged[section] = {**_checked_section(section, merged.get(section, {})), **given}
    merged["debug"] = flags.get("debug", _checked("debug", bool, merged.get("debug", False)))

    _read_quoted_numbers(merged.get("environment_parameters") or {})

    TrainerSettings.default_override = None  # mlagents keeps it from the last config that had one
    try:
        options = RunOptions.from_dict(merged)
    except (TrainerConfigError, ValueError, TypeError) as error:
        raise DojoError(f"Bad setting: {error}") from None
    options.checkpoint_settings.prioritize_resume_init()
    if options.checkpoint_settings.train_model:
        logger.warning("--train has no effect, as training is the default.")
    if not -(2**31) <= options.env_settings.seed < 2**31:
        raise DojoError(f"--seed {options.env_settings.seed} does not fit the 32 bits that Unity takes.")
    return options


def parsed_behavior(options: RunOptions, name: str) -> TrainerSettings:
    """With the `init_path` that `--initialize-from` stands for, even if it is not listed."""
    parsed = options.behaviors[name]
    if (earlier_run := options.checkpoint_settings.maybe_init_path) is not None:
        try:
            setup_init_path({name: parsed}, earlier_run)
        except UnityTrainerException as error:
            raise DojoError(str(error)) from None
    return parsed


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
            f"{name} has trainer_type '{trainer_type}'.{did_you_mean(trainer_type.lower(), LEARNERS)} "
            f"This command trains {', '.join(LEARNERS)}."
        )
    if entry.get("self_play") is not None:
        raise DojoError(
            f"{name} uses self_play. Run this config with mlagents-learn, which has the ghost trainer."
        )


def _check_config(config: Mapping[str, Any], registered_types: list[str]) -> None:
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
        ("environment_parameters", config.get("environment_parameters") or {}),
    ]:
        _require_mapping(where, entry)
    check_curricula(config)
    for name, entry in behaviors.items():
        _require_mapping(f"behaviors.{name}", entry)
        _check_keys(f"behaviors.{name}", {key: None for key in entry if key != "framework"}, TrainerSettings)
    if not behaviors and not config.get("default_settings"):
        raise DojoError("The config has no behaviors. `mlagents-dojo configs` gives examples.")

    entries = {name: written_behavior(config, name) for name in map(str, behaviors or ["default_settings"])}
    ours = {name for name, entry in entries.items() if entry.get("trainer_type") in tuple(LEARNERS)}
    # A stock behavior beside ours may not be in this scene at all. It is refused if it turns up.
    for name, entry in entries.items():
        if name in ours:  # first, as no command can train what this refuses
            parse_behavior(name, entry)
        if name in ours or not ours or entry.get("trainer_type", "ppo") not in registered_types:
            check_trainer(name, entry)


def _read_quoted_numbers(parameters: dict[str, Any]) -> None:
    """mlagents takes them everywhere but as the value of a parameter."""
    for name, entry in parameters.items():
        lessons = entry.get("curriculum", ()) if isinstance(entry, Mapping) else ()
        for holder, key in [(parameters, name), *((lesson, "value") for lesson in lessons)]:
            if not isinstance(holder[key], Mapping):
                holder[key] = _checked(f"environment_parameters.{name}", float, holder[key])


def _checked_section(section: str, values: Any) -> dict[str, Any]:
    """mlagents takes any word for true, and a text for a list of its letters."""
    _require_mapping(section, values)
    _check_keys(section, values, _SECTIONS[section])
    fields = attr.fields_dict(_SECTIONS[section])
    return {key: _checked(f"{section}.{key}", fields[key].type, value) for key, value in values.items()}


def _checked(where: str, kind: Any, value: Any) -> Any:
    try:
        return TypeAdapter(kind, config=ConfigDict(coerce_numbers_to_str=True)).validate_python(value)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Input ").partition(",")[0]
        raise DojoError(f"{where}: {reason}, got {value!r}.") from None


def _require_mapping(where: str, value: Any) -> None:
    if not isinstance(value, Mapping):
        raise DojoError(f"{where}: should hold keys and values, got {value!r}.")


def _check_keys(where: str, values: Mapping[str, Any], settings_class: type) -> None:
    known = attr.fields_dict(settings_class)
    for key in values:
        if key not in known:
            raise DojoError(f"{where} has the unknown key '{key}'.{did_you_mean(str(key), known)}")

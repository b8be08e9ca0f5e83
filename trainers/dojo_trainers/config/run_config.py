"""The YAML and the flags of a run, read once."""

import logging
import os
import random
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from dojo_trainers.algorithms.lookup import TWINS
from dojo_trainers.config.auto import AUTO, without_tuning
from dojo_trainers.config.behavior import (
    NO_LIMIT,
    BehaviorSettings,
    log_idle_keys,
    log_preset_overrides,
    parse_behavior,
)
from dojo_trainers.config.entries import (
    DEFAULTS,
    Entry,
    as_entry,
    checked_entry,
    has_unknown_trainer,
    is_ours,
    require_our_trainer,
)
from dojo_trainers.config.init_path import init_path_in
from dojo_trainers.config.keys import merged, overridden, overridden_everywhere
from dojo_trainers.config.lessons import (
    ParameterSettings,
    awaited_behaviors,
    awaits_progress,
    parse_parameter,
)
from dojo_trainers.config.names import check_behavior_name
from dojo_trainers.config.sections import (
    ONCE_ONLY,
    SECTIONS,
    CheckpointSettings,
    EngineSettings,
    EnvironmentSettings,
    TorchSettings,
    UnitySettings,
)
from dojo_trainers.config.stock import is_stock, read_config_file, with_our_trainers, without_ignored_keys
from dojo_trainers.config.yaml_file import yaml_text
from dojo_trainers.core.errors import DojoError, did_you_mean
from dojo_trainers.core.text import shell_word
from dojo_trainers.results.layout import CONFIGURATION
from dojo_trainers.validation import Settings, unknown_key

logger = logging.getLogger(__name__)

NO_MODEL = "--inference needs a trained model. Add --resume or --initialize-from."


@dataclass(frozen=True)
class RunConfig:
    """Behaviors are kept as written too, as some may be another trainer's, and the scene may show more."""

    default_settings: Entry
    behaviors: dict[str, Entry]
    parsed: dict[str, BehaviorSettings]  # the listed behaviors that are ours; with none listed, the defaults
    env_settings: EnvironmentSettings
    engine_settings: EngineSettings
    environment_parameters: dict[str, ParameterSettings]
    checkpoint_settings: CheckpointSettings
    torch_settings: TorchSettings
    debug: bool
    flagged: Entry  # what flags say of every behavior, and no trainer sets aside
    for_stock: bool  # written for the stock trainers, which train past a name that fits no behavior

    @property
    def unity_settings(self) -> UnitySettings:
        return UnitySettings(**dict(self.env_settings), **dict(self.engine_settings))

    @property
    def has_self_play(self) -> bool:
        """If any behavior has that section, `auto` looks for no opponents of its own."""
        return any(
            each.get("self_play") is not None for each in (self.default_settings, *self.behaviors.values())
        )

    def entry(self, name: str) -> Entry:
        """What is written for a behavior on top of `default_settings`, with nothing filled in."""
        entry = merged(self.default_settings, self.behaviors.get(name, {}))
        if self.default_settings and "reward_signals" in entry.keys() - self.default_settings.keys():
            # mlagents fills in default_settings before it merges, and so they bring the extrinsic signal.
            # That matters to `gail` alone.
            return merged({"reward_signals": {"extrinsic": {}}}, entry)
        return entry

    def behavior(self, name: str, beside: Collection[str] = ()) -> BehaviorSettings:
        """The settings for a behavior of the scene. `beside` names those that it has shown so far."""
        check_behavior_name(name, beside)
        self._check_spelling(name)  # before the next check, to which a misspelt entry is another behavior
        check_behavior_name(name, self.behaviors)
        entry = self.entry(name)
        require_our_trainer(name, entry)
        settings = self.parsed.get(name) or self._parse(name)
        # Defaults for another trainer type, as configuration.yaml may hold, were not meant for this behavior.
        meant = self.default_settings.get("trainer_type") in (None, settings.trainer_type)
        given = entry if meant else self.behaviors[name]
        if settings.trainer_type == AUTO:
            given, aside = without_tuning(given)
            if aside := [key for key in aside if key not in self.flagged]:
                logger.warning("%s: auto chooses for itself, and sets aside %s.", name, ", ".join(aside))
            if settings.has_limit and "max_steps" not in entry:
                logger.info("%s: max_steps is 500,000, as self_play or a lesson by progress needs one.", name)
        log_idle_keys(name, settings, given)
        log_preset_overrides(name, settings)
        if (earlier_run := self.checkpoint_settings.initial_folder) is None:
            return settings
        return settings.replace(
            init_path=init_path_in(earlier_run, name, settings.init_path, self.behaviors, beside)
        )

    def settings_with(self, name: str, values: Mapping[str, Any]) -> BehaviorSettings:
        """A behavior's settings if these dotted keys were set. It logs nothing, and looks for no file."""
        changed = replace(self, behaviors=overridden(vars(self), name, _with_twin(values))["behaviors"])
        require_our_trainer(name, checked_entry(f"behaviors.{name}", changed.entry(name)))
        return changed._parse(name)

    def refuse_unsupported(self) -> None:
        """Refuses what the direct bridge cannot run, before it starts."""
        entries = {name: self.entry(name) for name in self.behaviors}
        if self.default_settings and (not entries or is_ours(self.default_settings)):
            entries[DEFAULTS] = self.default_settings
        any_ours = any(map(is_ours, entries.values()))
        for name, entry in entries.items():
            # Another trainer's behavior may not be in this scene at all. It is refused if it turns up.
            if not any_ours or has_unknown_trainer(entry):
                require_our_trainer(name, entry)

        checkpoints = self.checkpoint_settings
        earlier_run = checkpoints.initial_folder
        has_model = checkpoints.resume or earlier_run or any(e.get("init_path") for e in entries.values())
        if checkpoints.inference and not has_model:
            raise DojoError(NO_MODEL)
        if earlier_run is not None and not earlier_run.is_dir():
            raise DojoError(f"Could not initialize from {earlier_run}: there is no such run.")

    def with_seed(self, drawn: int | None = None) -> "RunConfig":
        """Puts a drawn seed in the place of -1, so that the run can be repeated."""
        if self.env_settings.seed != -1:
            return self
        seed = random.SystemRandom().randrange(10_000) if drawn is None else drawn
        return replace(self, env_settings=self.env_settings.replace(seed=seed))

    def configuration_text(self, used: Mapping[str, BehaviorSettings], command: Sequence[str] = ()) -> str:
        """configuration.yaml. `command` holds the flags for which the YAML has no key, such as `--sim`."""
        behaviors = {
            name: as_entry(self.parsed[name])
            if name in self.parsed
            else {"trainer_type": "ppo", **self.entry(name)}
            for name in self.behaviors
        }
        parameters = {name: each.model_dump() for name, each in self.environment_parameters.items()}
        # The listed behaviors hold them by now, and mlagents cannot apply them to one of another type.
        types = {entry.get("trainer_type") for entry in [self.default_settings, *behaviors.values()]}
        defaults = self.default_settings
        if defaults.get("trainer_type") == AUTO:
            defaults = merged(without_tuning(defaults)[0], self.flagged)
        content = {
            "default_settings": defaults if len(types) == 1 and None not in types else None,
            "behaviors": behaviors | {name: as_entry(settings) for name, settings in used.items()},
            "env_settings": self.env_settings.model_dump(),
            "engine_settings": self.engine_settings.model_dump(),
            "environment_parameters": parameters or None,
            # Used as a config, the file must start a new run and replace none.
            "checkpoint_settings": self.checkpoint_settings.model_dump() | dict.fromkeys(ONCE_ONLY, False),
            "torch_settings": self.torch_settings.model_dump(),
            "debug": self.debug,
        }
        words = ["mlagents-dojo", "train", CONFIGURATION, "--run-id", "NEW_ID", *command]
        # Plain ASCII on one line: a line break would end the comment.
        line = re.sub(r"[^ -~]", lambda match: ascii(match[0])[1:-1], " ".join(map(shell_word, words)))
        return f"# To repeat this run: {line}\n" + yaml_text(content)

    def _parse(self, name: str) -> BehaviorSettings:
        entry = self.entry(name)
        if entry["trainer_type"] == AUTO:
            entry, _ = without_tuning(entry)
            if entry.get("self_play") is None and not awaits_progress(self.environment_parameters, name):
                entry.setdefault("max_steps", NO_LIMIT)
        return parse_behavior(name, merged(entry, self.flagged))

    def _object(self, fault: str) -> None:
        if not self.for_stock:
            raise DojoError(fault)
        logger.warning("%s", fault)

    def _check_spelling(self, name: str) -> None:
        """The scene's spelling is the one that counts, so it is the config that is told to change."""
        awaited = awaited_behaviors(self.environment_parameters)
        if name not in self.behaviors:
            near = get_close_matches(name, self.behaviors, n=1)
            advice = f"If '{near[0]}' means it, rename that to '{name}' in the config." if near else ""
            if "trainer_type" not in self.default_settings:
                raise DojoError(
                    f"The scene has the behavior '{name}', and the config has only "
                    f"{', '.join(self.behaviors)}. {advice or f'List {name} under behaviors.'} "
                    "Or add default_settings with a trainer_type."
                )
            for listed in self.behaviors:
                if listed.casefold() == name.casefold():
                    self._object(
                        f"The scene has the behavior '{name}', which would train without the settings under "
                        f"'{listed}'. Write '{name}' in the config."
                    )
            if self.behaviors:
                logger.warning("%s is not under behaviors, and takes default_settings. %s", name, advice)
        if name in awaited:
            return
        for other, lesson in awaited.items():
            if name not in self.behaviors and _letters(other) == _letters(name):
                self._object(
                    f"{lesson} would never end, as it waits for the behavior '{other}' and the scene "
                    f"has '{name}'. Write '{name}' in the config."
                )
            if other not in self.behaviors and get_close_matches(name, [other]):
                logger.warning("%s waits for the behavior '%s', and not for '%s'.", lesson, other, name)


class _Document(Settings):
    """The top level of a config."""

    default_settings: dict[str, Any] = Field(default={})
    behaviors: dict[str, dict[str, Any]] = Field(default={})
    env_settings: dict[str, Any] = Field(default={})
    engine_settings: dict[str, Any] = Field(default={})
    environment_parameters: dict[str, Any] = Field(default={})
    checkpoint_settings: dict[str, Any] = Field(default={})
    torch_settings: dict[str, Any] = Field(default={})
    debug: bool = False


def read_config(
    source: Path | str | Mapping[str, Any], flags: Mapping[str, Any] = {}, hosted: bool = False
) -> RunConfig:
    """`flags` are those given on the command line, by the names of their settings. They win.

    Among them, `overrides` holds dotted keys for every behavior. In a `hosted` config, which is read for
    mlagents-learn, the stock trainers' names mean the stock trainers.
    """
    written = _plain(source) if isinstance(source, Mapping) else read_config_file(Path(source))
    if "default" in written or any(isinstance(e, Mapping) and "trainer" in e for e in written.values()):
        raise DojoError(
            "This config has the flat format of before ML-Agents 0.17. Convert it with: "
            "python -m mlagents.trainers.upgrade_config OLD.yaml NEW.yaml"
        )
    flags = _plain(flags)
    overrides = _with_twin(flags.pop("overrides", {}))
    for_stock = not hosted and is_stock(written)
    document = _document(without_ignored_keys(written if hosted else with_our_trainers(written)))
    if not (hosted or document.behaviors or document.default_settings):
        document, for_stock = document.replace(default_settings={"trainer_type": AUTO}), False
    document = _document(overridden_everywhere(dict(document), overrides))
    known = ["debug", "deterministic", *(key for kind in SECTIONS.values() for key in kind.model_fields)]
    if fault := unknown_key(flags, known):
        raise DojoError(f"The flags: {fault}")

    flagged = {"threaded": overrides["threaded"]} if "threaded" in overrides else {}
    if flags.get("deterministic"):
        flagged["network_settings"] = {"deterministic": True}
    sections: dict[str, Any] = {}
    for section, kind in SECTIONS.items():
        given = {key: value for key, value in flags.items() if key in kind.model_fields}
        sections[section] = kind.parse(getattr(document, section) | given, section)
    # As in mlagents, the YAML's base_port is for built players. Only the flag moves the Editor's port.
    if sections["env_settings"].env_path is None and "base_port" not in flags:
        sections["env_settings"] = sections["env_settings"].replace(base_port=EnvironmentSettings().base_port)
    scene = sections["env_settings"]
    if for_stock and scene.env_path is None and scene.env_args and "env_args" not in flags:
        logger.warning("env_args is set aside, as there is no env_path.")
        sections["env_settings"] = scene.replace(env_args=None)
    sections["checkpoint_settings"] = _choose_start(sections["checkpoint_settings"], flags)
    config = RunConfig(
        default_settings=checked_entry(DEFAULTS, document.default_settings),
        behaviors={name: checked_entry(f"behaviors.{name}", e) for name, e in document.behaviors.items()},
        parsed={},
        environment_parameters={
            name: parse_parameter(name, each) for name, each in document.environment_parameters.items()
        },
        debug=flags.get("debug", document.debug),
        flagged=flagged,
        for_stock=for_stock,
        **sections,
    )
    for name in config.behaviors or [DEFAULTS]:
        if is_ours(config.entry(name)):
            check_behavior_name(name, config.behaviors)
            config.parsed[name] = config._parse(name)
    _check_awaited_behaviors(config)
    return config


def _with_twin(values: Mapping[str, Any]) -> dict[str, Any]:
    twin = TWINS.get(str(values.get("trainer_type")))
    return {**values, "trainer_type": twin} if twin else dict(values)


def _document(written: Mapping[str, Any]) -> _Document:
    return _Document.parse({key: value for key, value in written.items() if value is not None}, "")


def _plain(value: Any) -> Any:
    """A copy of a program's values with only what YAML holds, so that configuration.yaml can be written."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _choose_start(settings: CheckpointSettings, flags: Mapping[str, Any]) -> CheckpointSettings:
    """Of `resume` and `initialize_from`, a flag wins over the YAML, and otherwise `resume` wins."""
    if flags.get("load_model"):
        settings = settings.replace(resume=True)
    if settings.train_model:
        logger.warning("--train has no effect, as training is the default.")
    if not settings.resume or settings.initialize_from is None:
        return settings
    if "initialize_from" in flags and "resume" not in flags:
        logger.warning("resume has no effect, as --initialize-from is given.")
        return settings.replace(resume=False)
    logger.warning("initialize_from has no effect, as the run is resumed.")
    return settings.replace(initialize_from=None)


def _check_awaited_behaviors(config: RunConfig) -> None:
    for name, lesson in awaited_behaviors(config.environment_parameters).items():
        if name in config.behaviors:
            continue
        waits = f"waits for the behavior '{name}', which the config lacks."
        waits += did_you_mean(name, config.behaviors)
        if "trainer_type" not in config.default_settings:
            config._object(f"{lesson} would never end, as it {waits}")
        elif config.behaviors:
            logger.warning("%s %s", lesson, waits)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())

"""Between the settings classes of mlagents and ours.

Its parser drops misspelt nested keys and reads `flase` as true, so our trainers go by the YAML as written.
"""

import logging
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import attr
from mlagents.trainers import cli_utils
from mlagents.trainers.settings import RewardSignalSettings, RewardSignalType, TrainerSettings

from dojo_trainers.algorithms.lookup import learner_names
from dojo_trainers.config.auto import AUTO, STOCK_KEYS, TUNING_KEYS, without_tuning
from dojo_trainers.config.behavior import (
    BehaviorSettings,
    keys_of_other_trainers,
    parse_section,
    section_model,
)
from dojo_trainers.config.lessons import require_stock_measures
from dojo_trainers.config.run_config import RunConfig, read_config
from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.core.errors import DojoError
from dojo_trainers.plugin.exits import exit_on_error
from dojo_trainers.plugin.folder import prepare_folder

logger = logging.getLogger(__name__)

_NOT_GIVEN = object()  # a default in its place would override a preset
_AUTO_HORIZON = 8  # mlagents holds an agent's steps back until there are this many
_behaviors_seen: set[str] = set()  # mlagents makes each trainer alone, and their files must not collide


def started_as_command() -> bool:
    return any(map(Path(sys.argv[0]).match, ["mlagents-learn*", "mlagents/trainers/learn.py"]))


def host_config() -> RunConfig:
    """What `mlagents-learn` was started with. Of a program that drives it, only its file and switches."""
    path = getattr(cli_utils.StoreConfigFile, "trainer_config_path", None)
    return _read_once(path, frozenset(cli_utils.DetectDefault.non_default_args))


@cache
def _read_once(path: str | None, flag_names: frozenset[str]) -> RunConfig:
    written = read_yaml(Path(path), like_mlagents=True) if path else {}
    flag_names -= {"load_model", "train_model"}  # mlagents only warns of these
    if started_as_command():
        values = vars(cli_utils.parser.parse_args())
        return read_config(written, {name: values[name] for name in flag_names}, hosted=True)
    # Of flags that a program passed, mlagents keeps only the names. That is all there is to a switch.
    switches = {name: True for name in flag_names if cli_utils.parser.get_default(name) is False}
    overridden = {
        section: {key: value for key, value in values.items() if key not in flag_names}
        for section, values in written.items()
        if section in ("env_settings", "checkpoint_settings") and isinstance(values, dict)
    }
    return read_config(written | overridden, switches, hosted=True)


def behavior_settings(name: str, parsed: TrainerSettings) -> BehaviorSettings:
    """Our settings for a behavior. Leaves the values that will be used in `parsed`, for the record."""
    config = host_config()
    if "trainer_type" not in config.entry(name):  # the settings were made in code
        config = replace(config, default_settings={}, behaviors={name: parsed.as_dict()}, parsed={})
    settings = config.behavior(name, beside=_behaviors_seen)
    settings = _fit_for_self_play(name, settings)
    _behaviors_seen.add(name)
    checkpoints = config.checkpoint_settings
    if checkpoints.initialize_from is None:  # a program may have passed it all the same
        settings = settings.replace(init_path=parsed.init_path)
        flagged = "initialize_from" in cli_utils.DetectDefault.non_default_args
        if flagged and parsed.init_path is None and not checkpoints.resume:
            raise DojoError(
                f"--initialize-from does not reach {name}. List it under behaviors, as `{name}: {{}}`."
            )

    parsed.hyperparameters = _USED[parsed.trainer_type](**settings.model_dump()["hyperparameters"])
    extrinsic = settings.reward_signals.extrinsic
    parsed.reward_signals[RewardSignalType.EXTRINSIC] = RewardSignalSettings(
        extrinsic.gamma, extrinsic.strength
    )
    for key in (
        "max_steps",
        "summary_freq",
        "threaded",
        "even_checkpoints",
        "checkpoint_interval",
        "init_path",
    ):
        setattr(parsed, key, getattr(settings, key))
    if settings.trainer_type == AUTO:
        parsed.time_horizon = _AUTO_HORIZON
    for key in ("normalize", "deterministic", *settings.hyperparameters.preset_keys("network_settings")):
        setattr(parsed.network_settings, key, getattr(settings.network_settings, key))
    return settings


def _fit_for_self_play(name: str, settings: BehaviorSettings) -> BehaviorSettings:
    """The ghost trainer reads `threaded` itself, and would drive the run from a second thread."""
    if settings.self_play is None or not settings.threaded:
        return settings
    if settings.trainer_type == AUTO:
        return settings.replace(threaded=False)
    raise DojoError(
        f"{name}: under mlagents-learn, self_play does not work with threaded: true. "
        "Set threaded: false, or use mlagents-dojo train."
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
    return {key: field.default for key, field in section_model(trainer_type).model_fields.items()}


def _used_keys(trainer_type: str) -> dict[str, Any]:
    unused = TUNING_KEYS if trainer_type == AUTO else ()
    return {key: value for key, value in _defaults(trainer_type).items() if key not in unused}


def _shell(trainer_type: str) -> type:
    """What mlagents parses `hyperparameters` into: our keys, and the stock ones that we only log."""

    def check(shell: Any) -> None:
        with exit_on_error():  # at once: by the time Play is pressed, the file may be that of the next run
            config = host_config()
            require_stock_measures(config.environment_parameters)
            for behavior, settings in config.parsed.items():
                _fit_for_self_play(behavior, settings)
            given = {key: value for key, value in attr.asdict(shell).items() if value is not _NOT_GIVEN}
            own = (
                without_tuning({"hyperparameters": given})[0]["hyperparameters"]
                if trainer_type == AUTO
                else given
            )
            section = parse_section(trainer_type, own, "hyperparameters")
            if started_as_command():
                prepare_folder(config.checkpoint_settings)
        vars(shell).update(section.fitted(own))
        if trainer_type == AUTO:  # mlagents refuses a sequence_length above this, which auto would raise
            shell.batch_size = sys.maxsize
        shell.__class__ = checked  # mlagents records each field of the class

    name = re.sub(r"\W", "_", f"{trainer_type}_settings")  # two learners may share a Settings class
    keys = dict.fromkeys(STOCK_KEYS) | dict.fromkeys(_defaults(trainer_type), _NOT_GIVEN)
    checked = _attrs_class(f"checked_{name}", keys)
    # Without these, mlagents would stop at another trainer's key before `check` can say whose it is.
    foreign = dict.fromkeys(keys_of_other_trainers(trainer_type), _NOT_GIVEN)
    return _attrs_class(name, keys | foreign, __attrs_post_init__=check)


def _shells() -> dict[str, type]:
    shells = {}
    for trainer_type in learner_names():
        try:
            shells[trainer_type] = _shell(trainer_type)
        except DojoError as error:  # another package's fault must not take our trainers with it
            logger.warning("trainer_type %s is not available. %s", trainer_type, error)
    return shells


SHELLS = _shells()
# What mlagents prints and writes to configuration.yaml: only the keys that are used.
_USED = {name: _attrs_class(f"used_{shell.__name__}", _used_keys(name)) for name, shell in SHELLS.items()}

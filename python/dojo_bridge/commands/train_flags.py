"""The flags of `mlagents-learn`, which `mlagents-dojo train` takes too."""

import argparse
import logging
from typing import Any

from dojo_trainers.config.sections import (
    CheckpointSettings,
    EngineSettings,
    EnvironmentSettings,
    TorchSettings,
)

logger = logging.getLogger(__name__)

_DEFAULTS = {"debug": False, "deterministic": False} | {
    name: field.default
    for section in (CheckpointSettings, EnvironmentSettings, EngineSettings, TorchSettings)
    for name, field in section.model_fields.items()
}
_SETTING_OF = {"env": "env_path", "load": "load_model", "train": "train_model", "torch-device": "device"}
_REMOVED = ("torch", "tensorflow")

# By group, each flag with the name of its value, or none for a switch, and its help.
_FLAGS: dict[str, list[tuple[str, str | None, str]]] = {
    "the run": [
        ("run-id", "ID", "names the run's folder"),
        ("results-dir", "FOLDER", "holds the folders of all runs"),
        ("resume", None, "go on from the last checkpoint of this run id"),
        ("force", None, "start anew, though this run id has been used"),
        ("initialize-from", "ID", "start from the weights of an earlier run"),
        ("inference", None, "play a trained model without training it"),
        ("deterministic", None, "always take the best action, and never explore"),
        ("seed", "N", "for the trainer and the game; -1 draws one"),
        ("torch-device", "DEVICE", "cpu, cuda, cuda:1 or mps (default: cuda if there is one)"),
        ("debug", None, "print every setting, and log more"),
        ("load", None, argparse.SUPPRESS),
        ("train", None, argparse.SUPPRESS),
    ],
    "the game": [
        ("env", "PATH", "a built player to start; without it, press Play in the Editor"),
        ("num-envs", "N", "copies of the built player to run at once"),
        ("num-areas", "N", "copies that a TrainingAreaReplicator makes in each player"),
        ("base-port", "PORT", "the first player's port; the Editor's is 5004 unless this is given"),
        ("timeout-wait", "SECONDS", "how long to wait for Play, or for a silent built player"),
        ("max-lifetime-restarts", "N", "restarts allowed to a player that crashes; -1 for no limit"),
        ("restarts-rate-limit-n", "N", "restarts allowed within one period; -1 for no limit"),
        ("restarts-rate-limit-period-s", "SECONDS", "the length of that period"),
        ("env-args", "...", "all that follows goes to the built player"),
    ],
    "Unity's engine": [
        ("time-scale", "X", "Time.timeScale; 1 is real time"),
        ("no-graphics", None, "start players without rendering, which cameras need"),
        ("no-graphics-monitor", None, "render only in the first player"),
        ("width", "PIXELS", "of a built player's window"),
        ("height", "PIXELS", "of a built player's window"),
        ("quality-level", "N", "for QualitySettings.SetQualityLevel"),
        ("target-frame-rate", "N", "Application.targetFrameRate; -1 for no limit"),
        ("capture-frame-rate", "N", "Time.captureFramerate"),
    ],
}


def add_stock_flags(parser: argparse.ArgumentParser) -> None:
    """A flag that is not given is None, so that the YAML decides."""
    parser.add_argument("trainer_config_path", nargs="?", metavar="CONFIG", help="a YAML file of settings")
    for title, flags in _FLAGS.items():
        add = parser.add_argument_group(title).add_argument
        for flag, metavar, text in flags:
            name = _SETTING_OF.get(flag, flag.replace("-", "_"))
            default = _DEFAULTS[name]
            if metavar is None:
                add(f"--{flag}", dest=name, action="store_true", default=None, help=text)
            elif name == "env_args":
                add(f"--{flag}", nargs=argparse.REMAINDER, help=text)
            elif default is None:
                add(f"--{flag}", dest=name, metavar=metavar, help=text)
            else:
                add(f"--{flag}", type=type(default), metavar=metavar, help=f"{text} (default: {default})")
    for flag in _REMOVED:
        parser.add_argument(f"--{flag}", action="store_true", help=argparse.SUPPRESS)


def given_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, by the names of their settings."""
    for flag in _REMOVED:
        if getattr(arguments, flag):
            logger.warning("--%s has no effect, as PyTorch is the only framework.", flag)
    return {name: value for name in _DEFAULTS if (value := getattr(arguments, name)) is not None}

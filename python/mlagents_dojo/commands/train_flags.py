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
from mlagents_dojo.commands import keywords
from mlagents_dojo.commands.flags import add_settings

logger = logging.getLogger(__name__)

_REMOVED = ("torch", "tensorflow")


def add_stock_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "config", nargs="?", metavar="CONFIG", help="a YAML file of settings (default: trainer_type auto)"
    )
    run = parser.add_argument_group("the run", argument_default=argparse.SUPPRESS)
    add_settings(run, CheckpointSettings)
    add_settings(run, TorchSettings)
    run.add_argument("--deterministic", action="store_true", help="take the best action, and never explore")
    run.add_argument("--debug", action="store_true", help="print every setting, and log more")
    for flag in _REMOVED:
        run.add_argument(f"--{flag}", action="store_true", help=argparse.SUPPRESS)
    add_settings(parser.add_argument_group("the game"), EnvironmentSettings)
    add_settings(parser.add_argument_group("Unity's engine"), EngineSettings)


def given_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, by the names of their settings."""
    for flag in _REMOVED:
        if flag in arguments:
            logger.warning("--%s has no effect, as PyTorch is the only framework.", flag)
    return keywords(arguments, "config", *_REMOVED)

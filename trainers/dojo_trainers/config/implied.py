"""The config of a run that is given none."""

import logging
from collections.abc import Mapping
from typing import Any

from dojo_trainers.config.auto import AUTO
from dojo_trainers.config.entries import DEFAULTS
from dojo_trainers.config.run_config import read_config
from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.results.staging import open_run

logger = logging.getLogger(__name__)


def implied_config(flags: Mapping[str, Any]) -> dict[str, Any]:
    """`auto` for every behavior, or the settings of the run that is resumed or played.

    Where that run's scene was is left to the flags, so that one trained in a build can go on in the Editor.
    For the same reason `auto` measures its pace anew.
    """
    config: dict[str, Any] = {"checkpoint_settings": {"run_id": AUTO}}
    start = read_config(config, flags).checkpoint_settings
    folder = start.run_folder if start.resume else start.initial_folder if start.inference else None
    for run in [whole := open_run(folder), *whole.seeds()] if folder else []:
        if run.configuration.is_file():
            logger.info("Using the settings in %s.", run.configuration)
            recorded = read_yaml(run.configuration)
            for entry in (recorded.get("behaviors") or {}).values():
                entry.get("hyperparameters", {}).pop("updates_per_step", None)
            return config | {
                key: recorded.get(key) for key in (DEFAULTS, "behaviors", "environment_parameters")
            }
    return config

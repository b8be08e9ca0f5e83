"""The parser of `mlagents-learn`, run in this process."""

import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from mlagents.trainers import cli_utils
from mlagents.trainers.learn import parse_command_line
from mlagents.trainers.settings import TrainerSettings

from dojo_trainers.plugin import settings


@contextmanager
def host(folder, config, *flags, program="mlagents-learn"):
    """Yields what mlagents makes of a config, which is a file, its text or its content, or None."""
    if not isinstance(config, Path | None):
        (folder / "config.yaml").write_text(config if isinstance(config, str) else yaml.safe_dump(config))
        config = folder / "config.yaml"
    arguments = [*([str(config)] if config else []), *flags]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [program, *arguments] if program == "mlagents-learn" else [program])
        patch.setattr(cli_utils.StoreConfigFile, "trainer_config_path", None, raising=False)
        patch.setattr(cli_utils.DetectDefault, "non_default_args", set())
        patch.setattr(TrainerSettings, "default_override", None)
        patch.setattr(settings, "_behaviors_seen", set())
        patch.setattr(settings, "prepare_folder", lambda _: None)  # it holds a lock until the process ends
        settings._read_once.cache_clear()
        yield parse_command_line(arguments)

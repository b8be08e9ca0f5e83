"""Our trainers inside `mlagents-learn`. Only this package imports mlagents."""

import logging
from typing import Any


def trainer_types() -> tuple[dict[str, Any], dict[str, Any]]:
    """The `mlagents.trainer_type` entry point: the trainer and the settings class of each name."""
    from mlagents_envs.logging_util import get_logger

    from dojo_trainers.core.text import escape_record
    from dojo_trainers.plugin.settings import SHELLS
    from dojo_trainers.plugin.trainer import DojoTrainer

    if not logging.getLogger("dojo_trainers").handlers:  # the direct bridge has its own
        # Our messages take the format and the level of mlagents' own.
        for handler in get_logger("dojo_trainers").handlers:
            handler.addFilter(escape_record)
    return dict.fromkeys(SHELLS, DojoTrainer), dict(SHELLS)

"""Our trainers inside `mlagents-learn`. Only this package imports mlagents."""

from typing import Any


def trainer_types() -> tuple[dict[str, Any], dict[str, Any]]:
    """The `mlagents.trainer_type` entry point: the trainer and the settings class of each name."""
    from dojo_trainers.plugin.settings import SHELLS
    from dojo_trainers.plugin.trainer import DojoTrainer

    return dict.fromkeys(SHELLS, DojoTrainer), dict(SHELLS)

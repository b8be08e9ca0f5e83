"""A behavior's entry as the YAML has it, which may be meant for a trainer that is not ours."""

import logging
from importlib.metadata import entry_points
from typing import Any

from dojo_trainers.algorithms.lookup import TWINS, is_learner, learner_names
from dojo_trainers.config.auto import AUTO
from dojo_trainers.config.behavior import ENTRY_KEYS, BehaviorSettings
from dojo_trainers.core.errors import DojoError, did_you_mean
from dojo_trainers.validation import unknown_key

logger = logging.getLogger(__name__)

Entry = dict[str, Any]

DEFAULTS = "default_settings"


def checked_entry(where: str, entry: Entry) -> Entry:
    if "framework" in entry:
        logger.warning("%s: framework has no effect, as PyTorch is the only one.", where)
        entry = {key: value for key, value in entry.items() if key != "framework"}
    if fault := unknown_key(entry, ENTRY_KEYS):
        raise DojoError(f"{where}: {fault}")
    return entry


def as_entry(settings: BehaviorSettings) -> Entry:
    entry = settings.model_dump()
    if settings.self_play is not None:  # mlagents takes no null for team_change
        entry["self_play"] = settings.self_play.model_dump(exclude_none=True)
    if settings.trainer_type == AUTO and not settings.has_limit:
        del entry["max_steps"]
    return entry


def is_ours(entry: Entry) -> bool:
    return is_learner(_trainer_type(entry))


def has_unknown_trainer(entry: Entry) -> bool:
    """Only mlagents can tell what another plugin's trainers are called, so with one installed all pass."""
    if is_ours(entry):
        return False
    plugins = entry_points(group="mlagents.trainer_type")
    return all(plugin.module.startswith(("mlagents.", "dojo_trainers.")) for plugin in plugins)


def require_our_trainer(name: str, entry: Entry) -> None:
    trainer_type = _trainer_type(entry)
    if not is_learner(trainer_type):
        names = [*learner_names(), *TWINS]
        raise DojoError(
            f"{name} has trainer_type '{trainer_type}'.{did_you_mean(trainer_type.lower(), names)} "
            f"This command trains {', '.join(names)}."
        )


def _trainer_type(entry: Entry) -> str:
    return str(entry.get("trainer_type", "ppo"))

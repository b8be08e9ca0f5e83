"""A behavior's entry as the YAML has it, which may be meant for a trainer that is not ours."""

import logging
from importlib.metadata import entry_points
from typing import Any

from dojo_trainers.algorithms.lookup import is_learner, learner_names
from dojo_trainers.config.behavior import ENTRY_KEYS, BehaviorSettings
from dojo_trainers.core.errors import DojoError, did_you_mean
from dojo_trainers.validation import unknown_key

logger = logging.getLogger(__name__)

Entry = dict[str, Any]

_OUR_TWINS = {"ppo": "fast_ppo", "sac": "fast_sac", "poca": "fast_poca"}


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
    return entry


def is_ours(entry: Entry) -> bool:
    return is_learner(_trainer_type(entry))


def has_unknown_trainer(entry: Entry) -> bool:
    """Only mlagents can tell what another plugin's trainers are called, so with one installed all pass."""
    if is_ours(entry) or _trainer_type(entry) in _OUR_TWINS:
        return False
    plugins = entry_points(group="mlagents.trainer_type")
    return all(plugin.module.startswith(("mlagents.", "dojo_trainers.")) for plugin in plugins)


def require_our_trainer(name: str, entry: Entry) -> None:
    trainer_type = _trainer_type(entry)
    if "trainer_type" not in entry:
        raise DojoError(f"{name} has no trainer_type. Give it one of {', '.join(learner_names())}.")
    if trainer_type in _OUR_TWINS:
        raise DojoError(
            f"{name} has the stock trainer_type {trainer_type}. Change it to {_OUR_TWINS[trainer_type]}, "
            "or run this config with mlagents-learn."
        )
    if not is_learner(trainer_type):
        names = learner_names()
        raise DojoError(
            f"{name} has trainer_type '{trainer_type}'.{did_you_mean(trainer_type.lower(), names)} "
            f"This command trains {', '.join(names)}."
        )


def _trainer_type(entry: Entry) -> str:
    return str(entry.get("trainer_type", "ppo"))

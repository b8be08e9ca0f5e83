"""The learner of a `trainer_type`: one of ours, one that a package registers, or `package.module:Class`."""

import inspect
from importlib.metadata import entry_points

from dojo_trainers.algorithms import LEARNERS
from dojo_trainers.algorithms.learner import Learner
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.extensions import import_named

TWINS = {"ppo": "fast_ppo", "sac": "fast_sac", "poca": "fast_poca"}  # ours for each stock trainer


def learner_names() -> list[str]:
    """Imports none of them."""
    return list(LEARNERS | _registered())


def is_learner(trainer_type: str) -> bool:
    if trainer_type in TWINS:
        return False
    return trainer_type in LEARNERS or ":" in trainer_type or trainer_type in _registered()


def find_learner(trainer_type: str) -> type[Learner]:
    if trainer_type in LEARNERS:
        return LEARNERS[trainer_type]
    location = trainer_type if ":" in trainer_type else _registered()[trainer_type]
    found = import_named(location, "learner")
    is_whole = isinstance(found, type) and issubclass(found, Learner) and not inspect.isabstract(found)
    if not (is_whole and hasattr(found, "Settings")):
        raise DojoError(
            f"'{location}' is no learner. Subclass OnPolicyLearner or OffPolicyLearner, with a Settings "
            "class and the update."
        )
    return found


def _registered() -> dict[str, str]:
    entries = entry_points(group="mlagents_dojo.learners")
    return {entry.name: entry.value for entry in entries if entry.name not in TWINS}

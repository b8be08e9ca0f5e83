"""What a run's settings change from the defaults, for the log."""

from typing import Any

from dojo_trainers.algorithms.settings import CloningSettings
from dojo_trainers.config.auto import AUTO, AUTO_DEFAULTS, AUTO_LAYERS
from dojo_trainers.config.behavior import NO_LIMIT
from dojo_trainers.rewards.settings import LearnedSettings
from dojo_trainers.validation import Settings


def changed_settings(settings: Settings) -> dict[str, Any]:
    """The values that differ from their defaults, each by its own key without the sections above it."""
    changed: dict[str, Any] = {}
    for key, field in type(settings).model_fields.items():
        value = getattr(settings, key)
        if isinstance(value, LearnedSettings | CloningSettings):  # their keys have namesakes
            changed[key] = changed_settings(value)
        elif isinstance(value, Settings):
            changed |= value.model_dump() if field.default is None else changed_settings(value)
        elif value != field.default:
            changed[key] = value
    if changed.get("trainer_type") == AUTO:  # which has defaults of its own
        usual = AUTO_DEFAULTS | AUTO_LAYERS | {"normalize": True, "max_steps": NO_LIMIT}
        changed |= {key: getattr(settings, key) for key in (*AUTO_DEFAULTS, "max_steps")}
        return {key: value for key, value in changed.items() if key not in usual or usual[key] != value}
    return changed

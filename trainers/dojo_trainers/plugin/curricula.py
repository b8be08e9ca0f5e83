"""Checks `environment_parameters`, in which mlagents passes over a misspelt key or behavior in silence."""

import logging
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, StrictBool

from dojo_trainers.errors import DojoError, did_you_mean
from dojo_trainers.validation import Count, Number, Settings

logger = logging.getLogger(__name__)


class _Criteria(Settings):
    behavior: str | int
    measure: Literal["progress", "reward"] = "reward"
    min_lesson_length: Count = 0
    signal_smoothing: StrictBool = True
    threshold: Number = 0.0
    require_reset: StrictBool = False


class _Lesson(Settings):
    name: Any
    value: Any
    completion_criteria: _Criteria | None = None


class _Curriculum(Settings):
    curriculum: list[_Lesson] = Field(min_length=1)


def check_curricula(config: Mapping[str, Any]) -> None:
    behaviors = [str(name) for name in config.get("behaviors") or ()]
    takes_any_behavior = "trainer_type" in (config.get("default_settings") or {})
    for name, entry in (config.get("environment_parameters") or {}).items():
        if not (isinstance(entry, Mapping) and "curriculum" in entry):
            continue
        where = f"environment_parameters.{name}"
        for lesson in _Curriculum.parse(entry, where).curriculum[:-1]:
            if lesson.completion_criteria is None:
                continue
            if (behavior := str(lesson.completion_criteria.behavior)) in behaviors:
                continue
            waits = f"waits for the behavior '{behavior}', which the config lacks."
            waits += did_you_mean(behavior, behaviors)
            if not takes_any_behavior:
                raise DojoError(f"{where}: lesson {lesson.name} would never end, as it {waits}")
            if behaviors:
                logger.warning("%s: lesson %s %s", where, lesson.name, waits)

"""Checks `environment_parameters`, in which mlagents passes over a misspelt key or behavior in silence."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, StrictBool

from dojo_trainers.errors import DojoError, did_you_mean
from dojo_trainers.validation import Count, Number, Settings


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
    for name, entry in (config.get("environment_parameters") or {}).items():
        if not (isinstance(entry, Mapping) and "curriculum" in entry):
            continue
        where = f"environment_parameters.{name}"
        for lesson in _Curriculum.parse(entry, where).curriculum[:-1]:
            if lesson.completion_criteria is None or config.get("default_settings") is not None:
                continue
            if (behavior := str(lesson.completion_criteria.behavior)) not in behaviors:
                raise DojoError(
                    f"{where}: lesson {lesson.name} would never end, as it waits for the behavior "
                    f"'{behavior}', which the config lacks.{did_you_mean(behavior, behaviors)}"
                )

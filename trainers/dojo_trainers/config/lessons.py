"""`environment_parameters`: the lessons of each parameter, and what ends them."""

import logging
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, StrictBool, model_validator

from dojo_trainers.config.samplers import SamplerSettings, read_sampler, write_sampler
from dojo_trainers.core.errors import DojoError
from dojo_trainers.validation import Count, Number, Settings, explained

logger = logging.getLogger(__name__)


class CompletionCriteria(Settings):
    behavior: str
    measure: Literal["progress", "reward", "group_reward", "elo"] = "reward"
    min_lesson_length: Count = 0
    signal_smoothing: StrictBool = True  # strict, as mlagents-learn would take a quoted "false" for true
    threshold: Number = 0.0
    require_reset: StrictBool = False

    @model_validator(mode="after")
    def _check_progress(self) -> "CompletionCriteria":
        if self.measure == "progress" and not 0 <= self.threshold <= 1:
            raise ValueError(f"a threshold of progress should be from 0 to 1, got {self.threshold}.")
        return self


class Lesson(Settings):
    value: Annotated[SamplerSettings, PlainValidator(read_sampler), PlainSerializer(write_sampler)]
    name: Annotated[str, BeforeValidator(str)]
    completion_criteria: CompletionCriteria | None = None


class ParameterSettings(Settings):
    """A parameter with no curriculum has one lesson, named after itself."""

    curriculum: list[Lesson] = Field(min_length=1)


def parse_parameter(name: str, written: Any) -> ParameterSettings:
    where = f"environment_parameters.{name}"
    if not (isinstance(written, Mapping) and "curriculum" in written):
        with explained(where):
            lesson = Lesson.model_construct(value=read_sampler(written), name=name)
        return ParameterSettings(curriculum=[lesson])

    parameter = ParameterSettings.parse(written, where)
    *earlier, last = parameter.curriculum
    for lesson in earlier:
        if lesson.completion_criteria is None:
            raise DojoError(f"{where}: lesson {lesson.name} needs completion_criteria, as another follows.")
    if last.completion_criteria is not None:
        logger.warning("%s: the last lesson never ends, whatever its completion_criteria say.", where)
    return parameter


def awaited_behaviors(parameters: Mapping[str, ParameterSettings]) -> dict[str, str]:
    """Each behavior that ends a lesson, with the first such lesson in words."""
    awaited: dict[str, str] = {}
    for where, criteria in _criteria(parameters):
        awaited.setdefault(criteria.behavior, where)
    return awaited


def awaits_progress(parameters: Mapping[str, ParameterSettings], behavior: str) -> bool:
    """Whether a lesson ends at a share of this behavior's `max_steps`."""
    return any((each.behavior, each.measure) == (behavior, "progress") for _, each in _criteria(parameters))


def check_measures(
    parameters: Mapping[str, ParameterSettings], behavior: str, self_play: bool, uses_groups: bool
) -> None:
    """Refuses a lesson that waits for what this behavior never measures."""
    for where, criteria in _criteria(parameters):
        if (criteria.behavior, criteria.measure) == (behavior, "elo") and not self_play:
            raise DojoError(f"{where} ends by elo, and {behavior} has no self_play section to give it one.")
        if (criteria.behavior, criteria.measure) == (behavior, "group_reward") and not uses_groups:
            raise DojoError(
                f"{where} ends by group_reward, which only auto and fast_poca keep apart. Use one for "
                f"{behavior}, or measure: reward, which includes the group's."
            )


def require_stock_measures(parameters: Mapping[str, ParameterSettings]) -> None:
    """For mlagents-learn, which moves the lessons on itself."""
    for where, criteria in _criteria(parameters):
        if criteria.measure not in ("progress", "reward"):
            raise DojoError(
                f"{where} ends by {criteria.measure}, which mlagents-learn does not know. "
                "Use mlagents-dojo train."
            )


def _criteria(parameters: Mapping[str, ParameterSettings]) -> Iterator[tuple[str, CompletionCriteria]]:
    """What ends each lesson but the last, with that lesson in words."""
    for name, parameter in parameters.items():
        for lesson in parameter.curriculum[:-1]:
            assert lesson.completion_criteria is not None
            yield f"environment_parameters.{name}: lesson {lesson.name}", lesson.completion_criteria

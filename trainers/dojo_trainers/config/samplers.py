"""How the scene draws an environment parameter."""

import logging
import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, TypeAdapter, model_validator

from dojo_trainers.validation import Int32, Settings, unknown_key

logger = logging.getLogger(__name__)

_LARGEST_FLOAT32 = 3.4028235e38


def _fits_float32(value: float) -> float:
    if not (abs(value) <= _LARGEST_FLOAT32 or math.isinf(value)):
        raise ValueError("should be a number that fits Unity's float")
    return value


# As in mlagents, `true` is 1 and `.inf` is allowed.
Value = Annotated[float, Field(allow_inf_nan=True), AfterValidator(_fits_float32)]


class ConstantSampler(Settings):
    seed: Int32 = -1
    value: Value = 0.0

    def __str__(self) -> str:
        return f"Float: value={self.value}"


class UniformSampler(Settings):
    seed: Int32 = -1
    min_value: Value = 0.0
    max_value: Value = 1.0

    @model_validator(mode="after")
    def _check_order(self) -> "UniformSampler":
        if self.min_value > self.max_value:
            raise ValueError(f"min_value {self.min_value} is above max_value {self.max_value}.")
        return self

    def __str__(self) -> str:
        return f"Uniform sampler: min={self.min_value}, max={self.max_value}"


class GaussianSampler(Settings):
    seed: Int32 = -1
    mean: Value = 1.0
    st_dev: Value = 1.0

    def __str__(self) -> str:
        return f"Gaussian sampler: mean={self.mean}, stddev={self.st_dev}"


class MultiRangeSampler(Settings):
    seed: Int32 = -1
    intervals: tuple[tuple[Value, Value], ...] = ((0.0, 1.0),)

    @model_validator(mode="after")
    def _check_order(self) -> "MultiRangeSampler":
        for low, high in self.intervals:
            if low > high:
                raise ValueError(f"the interval [{low}, {high}] should start with its lower end.")
        return self

    def __str__(self) -> str:
        return f"MultiRangeUniform sampler: intervals={list(self.intervals)}"


SamplerSettings = ConstantSampler | UniformSampler | GaussianSampler | MultiRangeSampler

SAMPLERS: dict[str, type[SamplerSettings]] = {
    "constant": ConstantSampler,
    "uniform": UniformSampler,
    "gaussian": GaussianSampler,
    "multirangeuniform": MultiRangeSampler,
}


class _WrittenSampler(Settings):
    sampler_type: Literal["constant", "uniform", "gaussian", "multirangeuniform"]
    sampler_parameters: dict[Any, Any]


def read_sampler(written: Any) -> SamplerSettings:
    """From a number, or from `sampler_type` and `sampler_parameters`. Raises pydantic's errors."""
    if not isinstance(written, Mapping):
        return ConstantSampler(value=TypeAdapter(Value).validate_python(written))
    keys = _WrittenSampler.model_fields
    beside = (
        {key: written[key] for key in written if key not in keys} if keys.keys() <= written.keys() else {}
    )
    sampler = _WrittenSampler.model_validate({key: written[key] for key in written if key not in beside})
    kind = SAMPLERS[sampler.sampler_type]
    if fault := unknown_key(beside, kind.model_fields):
        logger.warning("A sampler ignores the %s", fault)
    # A bound that is indented too little would otherwise leave the range at its default.
    own = {key: value for key, value in beside.items() if key in kind.model_fields}
    return kind.model_validate(own | sampler.sampler_parameters)


def write_sampler(sampler: SamplerSettings) -> dict[str, Any]:
    name = next(name for name, kind in SAMPLERS.items() if isinstance(sampler, kind))
    return {"sampler_type": name, "sampler_parameters": sampler.model_dump()}

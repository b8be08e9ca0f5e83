"""Settings that take numbers as people write them and explain their own refusals."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from dojo_trainers.errors import DojoError, did_you_mean


def _number(value: Any) -> Any:
    """YAML 1.1 reads `1e6` as text."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("should be a number") from None


Number = Annotated[float, BeforeValidator(_number)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Fraction = Annotated[Number, Field(ge=0, le=1)]
PositiveFraction = Annotated[Number, Field(gt=0, le=1)]
Count = Annotated[int, BeforeValidator(_number), Field(ge=0)]
PositiveCount = Annotated[int, BeforeValidator(_number), Field(gt=0)]

Self = TypeVar("Self", bound="Settings")


class Settings(BaseModel):
    """Immutable, with no unknown keys and no infinite numbers."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'.{did_you_mean(str(key), cls.model_fields)}")
        return values

    @classmethod
    def parse(cls: type[Self], values: Any, where: str) -> Self:
        """`where` is the path of keys that leads to these settings."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise DojoError("\n".join(_describe(fault, where) for fault in error.errors())) from None


def _describe(fault: Mapping[str, Any], where: str) -> str:
    path = ".".join([where, *map(str, fault["loc"])])
    reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{path}: {reason}" + ("" if isinstance(fault["input"], Mapping) else f", got {fault['input']!r}.")

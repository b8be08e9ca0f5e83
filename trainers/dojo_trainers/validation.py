"""Settings that take numbers as people write them and explain their own refusals."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from dojo_trainers.core.errors import DojoError, did_you_mean
from dojo_trainers.core.text import printable


def _number(value: Any) -> Any:
    """YAML 1.1 reads `1e6` as text."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("should be a number") from None


def _fits_32_bits(value: int) -> int:
    if not -(2**31) <= value < 2**31:
        raise ValueError("should fit the 32 bits that Unity takes")
    return value


Number = Annotated[float, BeforeValidator(_number)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Fraction = Annotated[Number, Field(ge=0, le=1)]
PositiveFraction = Annotated[Number, Field(gt=0, le=1)]
Count = Annotated[int, BeforeValidator(_number), Field(ge=0)]
PositiveCount = Annotated[int, BeforeValidator(_number), Field(gt=0)]
Int32 = Annotated[int, AfterValidator(_fits_32_bits)]
PathText = Annotated[str, BeforeValidator(lambda path: str(path) if isinstance(path, Path) else path)]

Self = TypeVar("Self", bound="Settings")


class Settings(BaseModel):
    """Immutable, with no unknown keys and no infinite numbers."""

    # YAML reads a name such as 2048 as a number.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and (fault := unknown_key(values, cls.model_fields)):
            raise ValueError(fault)
        return values

    @classmethod
    def parse(cls: type[Self], values: Any, where: str) -> Self:
        """`where` is the path of keys that leads to these settings."""
        with explained(where):
            return cls.model_validate(values)

    @classmethod
    def picked(cls: type[Self], values: Mapping[str, Any]) -> Self:
        """From its own keys among values that are checked already."""
        return cls.model_construct(**{key: values[key] for key in cls.model_fields})

    def replace(self: Self, **values: Any) -> Self:
        """A copy with these values, which are not checked."""
        return self.model_copy(update=values)


def unknown_key(keys: Collection[Any], known: Collection[str]) -> str | None:
    """A sentence on the first of `keys` that is not known."""
    for key in keys:
        if key not in known:
            return f"unknown key {key!r}.{did_you_mean(str(key), known)}"
    return None


@contextmanager
def explained(where: str) -> Iterator[None]:
    """Turns pydantic's refusal of the values under `where` into a line for each fault."""
    try:
        yield
    except ValidationError as error:
        raise DojoError("\n".join(_describe(fault, where) for fault in error.errors())) from None


def _describe(fault: Mapping[str, Any], where: str) -> str:
    path = ".".join(filter(None, [where, *map(printable, fault["loc"])])) or "The config"
    reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if fault["type"] in ("model_type", "dict_type"):
        reason = "should hold keys and values"
    elif fault["type"] == "missing":
        reason = "is missing."
    elif fault["type"].endswith("_parsing"):
        reason = reason.partition(",")[0]
    given = "" if isinstance(fault["input"], Mapping) else f", got {fault['input']!r:.200}."
    return f"{path}: {reason}{given}"

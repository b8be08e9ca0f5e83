"""What the agents of a behavior sense and do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.text import printable


@dataclass(frozen=True)
class Sensor:
    """A picture is observed as uint8 [channels, height, width], any other sensor as float32."""

    name: str
    shape: tuple[int, ...]
    picture: bool = False
    entities: bool = False  # a buffer sensor: rows in any order, the unused ones all zero
    goal: bool = False
    feature_names: tuple[str, ...] = field(default=(), compare=False, repr=False)  # Unity sends none

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def visual(self) -> bool:
        return len(self.shape) == 3

    @property
    def stack_depth(self) -> int:
        """How many frames the channels hold, oldest first, going by the name Unity gives a stack."""
        stacked = re.match(r"StackingSensor_size(\d+)_", self.name)
        depth = int(stacked[1]) if stacked else 1
        return depth if depth and self.shape[0] % depth == 0 else 1

    def __str__(self) -> str:
        return f"'{printable(self.name)}' ({'x'.join(map(str, self.shape))})"


@dataclass(frozen=True)
class BehaviorSpec:
    sensors: tuple[Sensor, ...]  # sorted by name, as Unity sends them
    continuous_size: int = 0
    branches: tuple[int, ...] = ()

    def require_actions(self, owner: str = "The behavior") -> None:
        if not (self.continuous_size or self.branches):
            raise DojoError(f"{owner} has no actions. Set them in Behavior Parameters.")
        if 0 in self.branches:
            raise DojoError(
                f"A branch of {list(self.branches)} has size 0. Correct it in Behavior Parameters."
            )

    def require_same(self, other: "BehaviorSpec", name: str) -> None:
        """For each further team or player of the behavior `name`."""
        if other != self:
            raise DojoError(
                f"The agents of {name} differ in sensors or actions. Give each kind its own name."
            )

    def describe_actions(self) -> str:
        continuous = f"{self.continuous_size} continuous action{'s' * (self.continuous_size != 1)}"
        discrete = f"discrete branches {list(self.branches)}"
        if self.continuous_size and self.branches:
            return f"{continuous} and {discrete}"
        return discrete if self.branches else continuous


@dataclass(frozen=True)
class _Named:
    behavior: str


@dataclass(frozen=True)
class GameSpec(BehaviorSpec, _Named):
    """A behavior's spec as a scene declares it, with the behavior's name as its first field."""

    package_version: str = field(default="", compare=False, repr=False)  # of com.unity.ml-agents, if known


def match_sensors(old: Sequence[Sensor], new: Sequence[Sensor]) -> list[int | None]:
    """For each new sensor its place among the old: by name, or else the next free one of its shape.

    Unity writes a vector's size and a stack's depth into the name, so those may differ.
    """
    sources: list[int | None] = [None] * len(new)
    for key in (
        lambda sensor: sensor.name,
        lambda sensor: re.sub(r"^StackingSensor_size\d+_|_size\d+$", "", sensor.name),
        lambda sensor: sensor.shape,
    ):
        for place, sensor in enumerate(new):
            if sources[place] is None:
                free = (at for at, each in enumerate(old) if at not in sources and key(each) == key(sensor))
                sources[place] = next(free, None)
    return sources

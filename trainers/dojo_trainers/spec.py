"""What the agents of a behavior sense and do."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class SensorSpec:
    name: str
    shape: tuple[int, ...]
    entities: bool = False  # a buffer sensor: rows in any order, the unused ones all zero
    goal: bool = False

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
        return f"'{self.name}' ({'x'.join(map(str, self.shape))})"


@dataclass(frozen=True)
class BehaviorSpec:
    sensors: tuple[SensorSpec, ...]
    continuous_size: int = 0
    branches: tuple[int, ...] = ()

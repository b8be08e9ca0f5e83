"""Values that change as training goes on."""

from typing import Literal

Schedule = Literal["constant", "linear"]


def scheduled(schedule: Schedule, initial: float, final: float, progress: float) -> float:
    """The value at `progress`, which runs from 0 to 1 and is held there."""
    if schedule == "constant":
        return initial
    return initial + (final - initial) * min(max(progress, 0.0), 1.0)

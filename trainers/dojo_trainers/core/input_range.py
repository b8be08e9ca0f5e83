"""Naming a number from the scene that is NaN, infinite or too large."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dojo_trainers.core.errors import DojoError

Agents = Sequence[Any] | np.ndarray


def require_in_range(
    behavior: str, agents: Agents, values: np.ndarray, source: str, limit: float = math.inf
) -> None:
    """`values` has a row for each agent. `source` names them, as "its reward" does."""
    if values.dtype == np.uint8 or float(np.vdot(values, values)) < limit * limit:  # a NaN fails this too
        return
    if not len(faults := np.argwhere(~np.isfinite(values) | (np.abs(values) > limit))):
        return
    row, *index = faults[0].tolist()
    value = values.item(row, *index)
    place = f"at index {', '.join(map(str, index))} of" if index else "as"
    advice = f"Learning takes up to {limit:g}. Scale it down, or look" if np.isfinite(value) else "Look"
    raise DojoError(
        f"Behavior '{behavior}', agent {agents[row]}, sent {f'{value:g}'.replace('nan', 'NaN')} "
        f"{place} {source}. {advice} in the scene for a division by zero or physics that blew up."
    )

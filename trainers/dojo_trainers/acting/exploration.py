"""Random actions that are held for a while (Dabney et al. 2021).

Actions that change at every decision cancel out, so an agent that trembles on the spot finds no far reward.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import torch

from dojo_trainers.core.spec import BehaviorSpec

_LENGTHS = np.arange(1, 51)  # in decisions
_CHANCES = 1 / _LENGTHS**2 / (1 / _LENGTHS**2).sum()
_SUMMED_CHANCES = _CHANCES.cumsum()
_MEAN_LENGTH = float(_CHANCES @ _LENGTHS)


@dataclass
class Hold:
    decisions: int  # that are left
    continuous: np.ndarray
    preferences: list[np.ndarray]  # for each branch's actions, as a mask may come to block the first

    @classmethod
    def random(cls, spec: BehaviorSpec) -> "Hold":
        numbers = torch.rand(1 + spec.continuous_size + sum(spec.branches), device="cpu").numpy()
        ends = accumulate([1, spec.continuous_size, *spec.branches])
        continuous, *preferences = (numbers[start:end] for start, end in pairwise(ends))
        return cls(
            int(_SUMMED_CHANCES.searchsorted(numbers[0])) + 1, 0.999 * (2 * continuous - 1), preferences
        )

    def discrete(self, mask: np.ndarray) -> list[int]:
        chosen, start = [], 0
        for preferences in self.preferences:
            chosen.append(int((preferences + mask[start : start + len(preferences)]).argmax()))
            start += len(preferences)
        return chosen


def begin_holds(holds: dict[int, Hold], slots: np.ndarray, spec: BehaviorSpec, share: float) -> None:
    """So many begin that this share of all decisions is held."""
    chance = share / (share + (1 - share) * _MEAN_LENGTH)
    for slot in slots[torch.rand(len(slots), device="cpu").numpy() < chance].tolist():
        if slot not in holds:
            holds[slot] = Hold.random(spec)

"""Single steps, as reward signals read them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.experience import Ending, Experience
from dojo_trainers.networks.heads import Head, PolicyHead
from dojo_trainers.storage.transfer import to_device


class Transitions(NamedTuple):
    observations: list[Tensor]  # preprocessed, but not normalised
    next_observations: list[Tensor]
    continuous: Tensor  # as the game took them
    discrete: Tensor
    ended: Tensor  # whether the step was its episode's last
    unclipped: Tensor | None = None  # the continuous actions as sampled, if clipping made them smaller


class Steps:
    """The steps of an experience, on a device. `head` is that of the policy which sampled the actions."""

    def __init__(self, experience: Experience, device: torch.device, head: Head | None = None) -> None:
        rows, steps = experience.rows, experience.step_rows
        self._device = device
        self._rows = to_device(steps, device)
        self._observations = [to_device(sensor, device) for sensor in rows.observations]
        continuous = to_device(rows.continuous[steps], device)
        self._columns = (
            continuous if head is None else head.to_game(continuous),
            to_device(rows.discrete[steps], device),
            to_device(experience.step_endings != Ending.OPEN, device),
            *([continuous] if isinstance(head, PolicyHead) and not head.squashed else []),
        )

    def __len__(self) -> int:
        return len(self._rows)

    def sensor(self, index: int) -> Tensor:
        """What one sensor showed before each step."""
        return self._observations[index].index_select(0, self._rows)

    def take(self, chosen: np.ndarray) -> Transitions:
        steps = to_device(chosen, self._device)
        rows = self._rows.index_select(0, steps)
        before, after = ([each.index_select(0, at) for each in self._observations] for at in (rows, rows + 1))
        return Transitions(before, after, *(column.index_select(0, steps) for column in self._columns))

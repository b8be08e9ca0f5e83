"""A memory without weights: running extremes and averages of each observed value.

What a replay holds of it never goes out of date, so the networks read it as further sensors, and learn from
single steps. For the averages, see Eberhard et al. 2025, "Partially observable RL with memory traces".
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.core.spec import Sensor
from dojo_trainers.experience import Experience

_SPAN = 16.0  # in decisions, of the average
_KINDS = 4  # the latest change, the highest value, the lowest and the average
_CLOCK_SPAN = 32  # the decisions after which the clock is halfway from 0 to 1


class Traces:
    """A memory holds the number of decisions so far, and then the traces of each sensor at `places`."""

    def __init__(self, sensors: Sequence[Sensor], places: Sequence[int]) -> None:
        self.places = places
        self._frames = [sensors[place].size // sensors[place].stack_depth for place in places]
        # Named as stacks, whose layout they have, so that their weights follow a sensor that changes.
        traced = (
            Sensor(f"StackingSensor_size{_KINDS}_traces of {sensors[place].name}", (_KINDS * frame,))
            for place, frame in zip(places, self._frames, strict=True)
        )
        self.sensors = (Sensor("clock", (1,)), *traced)
        self.size = sum(sensor.size for sensor in self.sensors)

    def step(self, observations: Sequence[Tensor], memories: Tensor) -> tuple[list[Tensor], Tensor]:
        """What `sensors` show at one decision, and the memories for the next."""
        count, *kept = memories.split([sensor.size for sensor in self.sensors], dim=-1)
        first, count = (1 - count).relu(), count + 1
        shown, remembered = [count / (count + _CLOCK_SPAN)], [count]
        for place, frame, traces in zip(self.places, self._frames, kept, strict=True):
            now = observations[place].flatten(1)[:, -frame:]  # the newest of a stack
            # An episode's memory starts at zero, and its traces at the first observation.
            last, highest, lowest, average = (each + first * now for each in traces.split(frame, dim=-1))
            average = average + (now - average) / count.clamp(1, _SPAN)
            lasting = [torch.maximum(highest, now), torch.minimum(lowest, now), average]
            shown.append(torch.cat([now - last, *lasting], dim=-1))
            remembered += [now, *lasting]
        return shown, torch.cat(remembered, dim=-1)

    def as_sensors(self, experience: Experience) -> Experience:
        """With the traces after its other observations, and no memories."""
        rows = experience.rows
        shown, _ = self._step_arrays(rows.observations, rows.memories)
        rows = rows._replace(observations=[*rows.observations, *shown], memories=rows.memories[:, :0])
        return replace(experience, rows=rows)

    def recall(self, episodes: Experience) -> Experience:
        """Whole episodes, with the memories that their agent would have had."""
        rows, memories = episodes.rows, np.zeros((episodes.row_count, self.size), np.float32)
        for time in range(episodes.lengths.max()):
            at = episodes.first_rows[episodes.lengths > time] + time
            _, memories[at + 1] = self._step_arrays([each[at] for each in rows.observations], memories[at])
        return replace(episodes, rows=rows._replace(memories=memories))

    def _step_arrays(
        self, observations: Sequence[np.ndarray], memories: np.ndarray
    ) -> tuple[list[np.ndarray], np.ndarray]:
        shown, remembered = self.step(list(map(torch.from_numpy, observations)), torch.from_numpy(memories))
        return [each.numpy() for each in shown], remembered.numpy()

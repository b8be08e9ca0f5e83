"""One experience as tensors, for a learner that uses it and throws it away."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.experience import Ending, Experience
from dojo_trainers.networks.actor import Actor, Inputs
from dojo_trainers.networks.memory import Sequences
from dojo_trainers.storage.budget import observation_bytes
from dojo_trainers.storage.transfer import to_device

_ROWS_AT_ONCE = 1024
_BYTES_AT_ONCE = 1 << 23


class Rollout:
    """The public tensors have one entry for each step."""

    def __init__(
        self, experience: Experience, actor: Actor, device: torch.device, normalise: bool = True
    ) -> None:
        rows, steps = experience.rows, experience.step_rows
        self._experience = experience
        self._device = device
        self._sequence_length = actor.config.network.sequence_length
        self._rows_at_once = min(
            _BYTES_AT_ONCE // observation_bytes(actor.preprocessor.sensors) + 1, _ROWS_AT_ONCE
        )
        observations = [to_device(sensor, device) for sensor in rows.observations]
        self._observations = actor.normaliser(observations) if normalise else observations
        self._masks = to_device(rows.masks, device)
        self._memories = to_device(rows.memories, device) if actor.memory_size else None
        self._step_rows = to_device(steps, device)

        self.step_count = len(steps)
        self.episode_count = len(experience.lengths)
        self.continuous = to_device(rows.continuous[steps], device)
        self.discrete = to_device(rows.discrete[steps], device)
        self.log_probs = to_device(rows.log_probs[steps], device)
        self.rewards = to_device(experience.step_rewards, device)
        self.positions = to_device(experience.positions[steps], device)  # within each stretch
        self.terminal = to_device(experience.step_endings == Ending.TERMINAL, device)
        self.last = (self.positions == 0).roll(-1)  # of its stretch

    @torch.no_grad()
    def evaluate(self, function: Callable[[Inputs], Tensor]) -> tuple[Tensor, Tensor]:
        """A function of the state, before and after each step."""
        rows = torch.arange(self._experience.row_count, device=self._device)
        results = torch.cat([function(self._alone(part)) for part in rows.split(self._rows_at_once)])
        return results[self._step_rows], results[self._step_rows + 1]

    def distinct_states(self) -> Inputs:
        """Each different observation from which a step was taken, once."""
        steps = self._experience.step_rows
        flat = np.hstack(
            [sensor[steps].reshape(len(steps), -1) for sensor in self._experience.rows.observations]
        )
        _, first = np.unique(flat.view(f"V{flat[0].nbytes}"), return_index=True)
        return self._alone(to_device(steps[first], self._device))

    def minibatches(
        self, columns: Sequence[Tensor], size: int, random: np.random.Generator
    ) -> Iterator[tuple[Inputs, Sequence[Tensor]]]:
        """Every step once, shuffled into batches of `size` steps or just over, with its part of `columns`."""
        count = max(self.step_count // size, 1)
        if self._memories is None:
            yield from self._shuffled_steps(columns, count, random)
            return

        positions = self._experience.positions[self._experience.step_rows]
        starts = np.flatnonzero(positions % self._sequence_length == 0)
        lengths = np.diff(starts, append=self.step_count)
        for chosen in np.array_split(random.permutation(len(starts)), min(count, len(starts))):
            offsets = np.arange(lengths[chosen].max())
            present = offsets < lengths[chosen, None]
            steps = to_device((starts[chosen, None] + offsets)[present], self._device)
            first_rows = self._step_rows[to_device(starts[chosen], self._device)]
            sequences = Sequences.of(present, self._memories[first_rows], np.flatnonzero(present))
            yield self._inputs(self._step_rows[steps], sequences), [column[steps] for column in columns]

    def _shuffled_steps(
        self, columns: Sequence[Tensor], count: int, random: np.random.Generator
    ) -> Iterator[tuple[Inputs, Sequence[Tensor]]]:
        """Small batches are gathered many at a time."""
        order = to_device(random.permutation(self.step_count), self._device)
        batches = order.tensor_split(count)
        together = max(self._rows_at_once // len(batches[0]), 1)
        for first in range(0, count, together):
            group = batches[first : first + together]
            steps, sizes = torch.cat(group), [each.shape[0] for each in group]
            observations, masks, _ = self._inputs(self._step_rows[steps], None)
            gathered = (masks, *observations, *(column.index_select(0, steps) for column in columns))
            for masks, *parts in zip(*(each.split_with_sizes(sizes) for each in gathered), strict=True):
                yield Inputs(parts[: len(observations)], masks), parts[len(observations) :]

    def _alone(self, rows: Tensor) -> Inputs:
        """Each row as a sequence of one, from the memory with which it was played."""
        if self._memories is None:
            return self._inputs(rows, None)
        places = torch.arange(len(rows), device=self._device)
        return self._inputs(rows, Sequences(places[:, None], self._memories[rows], places))

    def _inputs(self, rows: Tensor, sequences: Sequences | None) -> Inputs:
        observations = [sensor.index_select(0, rows) for sensor in self._observations]
        return Inputs(observations, self._masks.index_select(0, rows), sequences)

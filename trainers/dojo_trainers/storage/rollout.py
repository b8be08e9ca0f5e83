"""One experience as tensors, for a learner that uses it and throws it away."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.experience import Ending, Experience
from dojo_trainers.networks.actor import Actor, Inputs
from dojo_trainers.networks.memory import Sequences
from dojo_trainers.storage.budget import observation_bytes
from dojo_trainers.storage.transfer import to_device
from dojo_trainers.tape import repeated
from dojo_trainers.tape.picks import Picks, each_call, of_call

_LARGE_BATCH = 128
_ROWS_AT_ONCE = 256
_BYTES_AT_ONCE = 1 << 21


class Rollout:
    """The public tensors have one entry for each step."""

    def __init__(
        self, experience: Experience, actor: Actor, device: torch.device, normalise: bool = True
    ) -> None:
        rows, steps = experience.rows, experience.step_rows
        self._experience = experience
        self._device = device
        self._sequence_length = actor.config.network.sequence_length
        self._rows_at_once = min(_BYTES_AT_ONCE // observation_bytes(actor.stored_sensors) + 1, _ROWS_AT_ONCE)
        self._has_images = any(sensor.visual for sensor in actor.stored_sensors)
        observations = [to_device(sensor, device) for sensor in rows.observations]
        self._observations = actor.normaliser(observations) if normalise else observations
        self._masks = to_device(rows.masks, device)
        self._memories = to_device(rows.memories, device) if actor.network.memory else None
        self._step_rows = to_device(steps, device)

        self.step_count = len(steps)
        self.episode_count = len(experience.lengths)
        self.continuous = to_device(rows.continuous[steps], device)
        self.discrete = to_device(rows.discrete[steps], device)
        self.log_probs = to_device(rows.log_probs[steps], device)
        self.stale = to_device(rows.stale[steps], device)
        self.rewards = to_device(experience.step_rewards, device)
        self.positions = to_device(experience.positions[steps], device)  # within each stretch
        self.terminal = to_device(experience.step_endings == Ending.TERMINAL, device)
        self.last = (self.positions == 0).roll(-1)  # of its stretch

    @torch.no_grad()
    def evaluate(self, function: Callable[[Inputs], Tensor]) -> tuple[Tensor, Tensor]:
        """A function of the state, before and after each step."""
        count = self._experience.row_count
        size = min(self._rows_at_once, _power_of_two(count))
        rows = np.arange(count + -count % size).reshape(-1, size) % count  # all parts fit one tape
        results = repeated(function, self._alone(rows)).flatten(0, 1)
        return results[self._step_rows], results[self._step_rows + 1]

    def distinct_states(self) -> Inputs:
        """Each different observation from which a step was taken, once."""
        steps = self._experience.step_rows
        flat = np.hstack(
            [sensor[steps].reshape(len(steps), -1) for sensor in self._experience.rows.observations]
        )
        _, first = np.unique(flat.view(f"V{flat[0].nbytes}"), return_index=True)
        return of_call(self._alone(steps[first][None]), 0)

    def minibatches(
        self, columns: Sequence[Tensor], size: int, random: np.random.Generator, epochs: int = 1
    ) -> Iterator[tuple[Inputs, Sequence[Tensor]]]:
        """Each step once an epoch, in shuffled batches of `size` or just over, with its part of `columns`."""
        batches = [steps for _ in range(epochs) for steps in self._shuffled(size, random)]
        for alike in self._picked(batches, columns):
            yield from each_call(alike)

    def picked_minibatches(
        self, columns: Sequence[Tensor], size: int, random: np.random.Generator, epochs: int
    ) -> Iterator[tuple[Inputs, Sequence[Any]]]:
        """The same for a taped update: neighbours of one size come together, as `Picks`.

        Each size needs a tape. So a large batch is cut to a round size, which leaves out under 1 step in 32.
        """
        batches = [steps for _ in range(epochs) for steps in self._shuffled(size, random)]
        if size >= _LARGE_BATCH:
            batches = [steps[: _rounded_down(len(steps))] for steps in batches]
        return self._picked(batches, columns)

    def _picked(
        self, batches: list[np.ndarray], columns: Sequence[Tensor]
    ) -> Iterator[tuple[Inputs, Sequence[Any]]]:
        for _, alike in groupby(batches, len):
            steps = np.stack(list(alike))
            rows, picked = self._experience.step_rows[steps], self._indices(steps)
            inputs = self._inputs(rows, rows) if self._memories is None else self._in_sequences(rows)
            yield inputs, [Picks(column, picked) for column in columns]

    def _shuffled(self, size: int, random: np.random.Generator) -> list[np.ndarray]:
        """The steps of each batch. With a memory, those of a sequence stay in their order."""
        count = max(self.step_count // size, 1)
        if self._memories is None:
            return np.array_split(random.permutation(self.step_count), count)
        begins = self._experience.positions[self._experience.step_rows] % self._sequence_length == 0
        sequences = np.split(np.arange(self.step_count), np.flatnonzero(begins)[1:])
        order = random.permutation(len(sequences))
        if self._has_images:  # too costly to encode twice, as a sequence that spans two batches is
            parts = np.array_split(order, min(count, len(order)))
            return [np.concatenate([sequences[index] for index in part]) for part in parts]
        return np.array_split(np.concatenate([sequences[index] for index in order]), count)

    def _in_sequences(self, rows: np.ndarray) -> Inputs:
        """A batch that begins amid a sequence runs through its earlier steps too, so no gradient is cut."""
        offsets = self._experience.positions[rows] % self._sequence_length
        begins = offsets == 0
        begins[:, 0] = True
        batch, sequence = np.arange(len(rows))[:, None], begins.cumsum(axis=1) - 1
        # Rounded up, so that a few tapes serve a whole run.
        count, length = (
            sequence.max() // 4 * 4 + 4,
            min(_power_of_two(offsets.max() + 1), self._sequence_length),
        )
        earlier = np.arange(length - 1 if offsets[:, 0].any() else 0)

        first_rows = np.zeros((len(rows), count), np.int64)
        first_rows[batch, sequence] = rows - offsets
        grid = np.zeros((len(rows), count, length), np.int64)
        grid[:, 0, earlier] = rows.shape[1] + earlier
        grid[batch, sequence, offsets] = np.arange(rows.shape[1])
        earlier_rows = np.minimum(first_rows[:, :1] + earlier, rows[:, :1])
        sequences = self._sequences(grid, first_rows, sequence * length + offsets)
        return self._inputs(np.hstack([rows, earlier_rows]), rows, sequences)

    def _alone(self, rows: np.ndarray) -> Inputs:
        """Each row as a sequence of one, from the memory with which it was played."""
        if self._memories is None:
            return self._inputs(rows, rows)
        places = np.tile(np.arange(rows.shape[1]), (len(rows), 1))
        return self._inputs(rows, rows, self._sequences(places[..., None], rows, places))

    def _sequences(self, grids: np.ndarray, first_rows: np.ndarray, picks: np.ndarray) -> Sequences:
        grid, wanted = (self._picks(self._indices(each), np.arange(len(each))) for each in (grids, picks))
        return Sequences(grid, self._picks(self._memories, first_rows), wanted)

    def _inputs(
        self, rows: np.ndarray, output_rows: np.ndarray, sequences: Sequences | None = None
    ) -> Inputs:
        observations = [self._picks(sensor, rows) for sensor in self._observations]
        return Inputs(observations, self._picks(self._masks, output_rows), sequences)

    def _picks(self, source: Any, rows: np.ndarray) -> Any:
        """In the place of a tensor. `rows` has a first axis for the batches."""
        return Picks(source, self._indices(rows))

    def _indices(self, rows: np.ndarray) -> Tensor:
        return to_device(rows.astype(np.int64, copy=False), self._device)  # NumPy 1 on Windows has int32


def _rounded_down(count: int) -> int:
    """To its six highest bits."""
    return count - count % (1 << max(count.bit_length() - 6, 0))


def _power_of_two(at_least: int) -> int:
    return 1 << int(at_least - 1).bit_length()

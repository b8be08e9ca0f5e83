"""Batches of n-step transitions from a replay."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.experience import Ending
from dojo_trainers.networks.actor import Inputs
from dojo_trainers.networks.memory import Sequences
from dojo_trainers.networks.normaliser import Normaliser
from dojo_trainers.storage.budget import observation_bytes
from dojo_trainers.storage.replay import Replay
from dojo_trainers.storage.transfer import to_device

_BYTES_AT_ONCE = 1 << 20  # small batches are gathered together, up to about what a core's cache holds


class Batch(NamedTuple):
    now: Inputs
    later: Inputs  # up to n steps on
    continuous: Tensor
    discrete: Tensor
    rewards: Tensor  # the discounted sum between the two
    discounts: Tensor  # of the value at `later`; 0 after a real end
    slots: np.ndarray  # for each step, the drawn slot at which its sequence starts


class ReplaySampler:
    def __init__(
        self,
        replay: Replay,
        normaliser: Normaliser,
        n_step: int,
        gamma: float,
        random: np.random.Generator,
        device: torch.device,
    ) -> None:
        self._replay = replay
        self._normaliser = normaliser
        self._n_step = n_step
        self._gamma = np.float32(gamma)
        self._random = random
        self._device = device
        self._rows_at_once = _BYTES_AT_ONCE // observation_bytes([store.sensor for store in replay.stores])

    def batches(self, count: int, size: int) -> Iterator[Batch]:
        replay = self._replay
        # Priorities change with every update, so each batch must be drawn after the one before.
        together = 1 if replay.priorities is not None else max(self._rows_at_once // size, 1)
        if replay.memories.shape[1]:
            for _ in range(count):
                yield self._sequences(replay.draw(max(size // replay.sequence_length, 1), self._random))
            return
        for done in range(0, count, together):
            yield from _split(
                self._steps(replay.draw(min(together, count - done) * size, self._random)), size
            )

    def _steps(self, slots: np.ndarray) -> Batch:
        rewards, discounts, later, _ = self._look_ahead(slots)
        now, later_inputs = self._inputs(slots, slots), self._inputs(later, later)
        return self._batch(now, later_inputs, slots, rewards, discounts, slots)

    def _sequences(self, starts: np.ndarray) -> Batch:
        """Each sequence runs from its stored memory, on through the steps that its targets need."""
        replay = self._replay
        path, reached = [starts], [np.ones(len(starts), dtype=bool)]
        while len(path) < replay.sequence_length + self._n_step and reached[-1].any():
            here = path[-1]
            reached.append(reached[-1] & replay.ready[here] & (replay.endings[here] != Ending.TERMINAL))
            path.append(np.where(reached[-1], replay.successors[here], here))
        grid, seen = np.stack(path, axis=1), np.stack(reached, axis=1)

        length = replay.sequence_length
        learned = seen[:, :length] & replay.ready[grid[:, :length]]
        sequence, position = np.nonzero(learned)
        slots = grid[sequence, position]
        rewards, discounts, later, hops = self._look_ahead(slots)
        memories = to_device(replay.memories[starts], self._device)
        now = self._inputs(slots, slots, Sequences.of(learned, memories, np.flatnonzero(learned)))
        later_picks = sequence * grid.shape[1] + position + hops
        later_inputs = self._inputs(grid[seen], later, Sequences.of(seen, memories, later_picks))
        return self._batch(now, later_inputs, slots, rewards, discounts, starts[sequence])

    def _look_ahead(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Rewards, discounts, the slots to bootstrap from, and how many steps on those lie.

        A return stops before an exploratory action, whose rewards say nothing about the policy, and
        bootstraps there (Watkins 1989). Its own first action may be any.
        """
        replay = self._replay
        rewards = replay.rewards[slots]
        discounts = np.full(len(slots), self._gamma)
        hops = np.ones(len(slots), dtype=np.int64)
        last = slots
        for _ in range(self._n_step - 1):
            following = replay.successors[last]
            goes_on = (replay.endings[last] == Ending.OPEN) & replay.ready[following]
            goes_on &= ~replay.exploratory[following]
            rewards += goes_on * discounts * replay.rewards[following]
            discounts[goes_on] *= self._gamma
            hops += goes_on
            last = np.where(goes_on, following, last)
        discounts[replay.endings[last] == Ending.TERMINAL] = 0
        return rewards, discounts, replay.successors[last], hops

    def _inputs(
        self, slots: np.ndarray, mask_slots: np.ndarray, sequences: Sequences | None = None
    ) -> Inputs:
        observations = [to_device(store.read(slots), self._device) for store in self._replay.stores]
        masks = to_device(self._replay.masks.take(mask_slots, axis=0), self._device)
        return Inputs(self._normaliser.forward(observations), masks, sequences)

    def _batch(
        self,
        now: Inputs,
        later: Inputs,
        slots: np.ndarray,
        rewards: np.ndarray,
        discounts: np.ndarray,
        starts: np.ndarray,
    ) -> Batch:
        replay, device = self._replay, self._device
        continuous, discrete = (column.take(slots, axis=0) for column in (replay.continuous, replay.discrete))
        actions = to_device(continuous, device), to_device(discrete, device)
        return Batch(now, later, *actions, to_device(rewards, device), to_device(discounts, device), starts)


def _split(batch: Batch, size: int) -> Iterator[Batch]:
    def split_inputs(inputs: Inputs) -> Iterator[Inputs]:
        sensors = (observation.split(size) for observation in inputs.observations)
        for masks, *observations in zip(inputs.masks.split(size), *sensors, strict=True):
            yield Inputs(observations, masks)

    columns = (
        column.split(size) for column in (batch.continuous, batch.discrete, batch.rewards, batch.discounts)
    )
    slots = batch.slots.reshape(-1, size)
    return map(Batch, split_inputs(batch.now), split_inputs(batch.later), *columns, slots)

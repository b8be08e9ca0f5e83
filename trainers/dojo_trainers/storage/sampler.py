"""Batches of n-step transitions from a replay."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.experience import Ending
from dojo_trainers.networks.actor import Inputs
from dojo_trainers.networks.memory import Sequences
from dojo_trainers.networks.normaliser import Normaliser
from dojo_trainers.storage.augmentation import shift_reach, shifted
from dojo_trainers.storage.budget import observation_bytes
from dojo_trainers.storage.replay import Replay
from dojo_trainers.storage.transfer import to_device
from dojo_trainers.storage.transitions import Transitions
from dojo_trainers.tape.picks import Picks
from dojo_trainers.tape.recording import with_tensors

_NO_SLOTS: Any = None
# Not by odd and even slots, which two players may take in turns.
_FOLDS = np.random.default_rng(0).permutation(np.arange(1021, dtype=np.float32) % 2)
_BYTES_AT_ONCE = 1 << 20  # small batches are gathered together, up to about what a core's cache holds


class Batch(NamedTuple):
    now: Inputs
    later: Inputs  # up to n steps on
    continuous: Tensor
    discrete: Tensor
    rewards: Tensor  # the discounted sum between the two
    discounts: Tensor  # of the value at `later`; 0 after a real end
    slots: np.ndarray  # for each step, the drawn slot at which its sequence starts
    steps: np.ndarray | None = None  # for each step, its own slot
    following: Inputs | None = None  # the next decision of the episode, or the same if there is none
    folds: Tensor | None = None  # 0 or 1, and always the same for one step


class Paths(NamedTuple):
    """The single steps of which a batch's n-step transitions are made."""

    steps: Transitions  # the batch's first steps, then its second ones, and so on
    taken: Tensor  # [n, batch]: false past the end of a path that is shorter than n
    terminal: Tensor  # [batch]: whether the path reaches a real end


class ReplaySampler:
    def __init__(
        self,
        replay: Replay,
        normaliser: Normaliser,
        n_step: int,
        gamma: float,
        random: np.random.Generator,
        device: torch.device,
        corrected: bool = True,
        image_shift: float = 0.0,
        with_following: bool = False,
    ) -> None:
        self.shift_reaches = [shift_reach(store.sensor, image_shift) for store in replay.stores]
        self._replay = replay
        self._normaliser = normaliser
        self._n_step = n_step
        self._corrected = corrected
        self._with_following = with_following
        self.gamma = np.float32(gamma)
        self._random = random
        self._device = device
        self._rows_at_once = _BYTES_AT_ONCE // observation_bytes([store.sensor for store in replay.stores])

    def batches(self, count: int, size: int) -> Iterator[Batch]:
        replay = self._replay
        if replay.memories.shape[1]:
            for _ in range(count):
                yield self._sequences(replay.draw(max(size // replay.sequence_length, 1), self._random))
            return
        for block in self._blocks(count, size):
            yield from _split(block, size)

    def batches_at_once(self, size: int) -> int:
        """How many are gathered together. Priorities change with every update, and images fill the cache."""
        if self._replay.priorities is not None or self._replay.memories.shape[1] or any(self.shift_reaches):
            return 1
        return max(self._rows_at_once // size, 1)

    def picked_batches(self, count: int, size: int) -> Iterator[Batch]:
        """The same batches for `tape.repeated`, several at once and without their slots."""
        for block in self._blocks(count, size):
            rows = torch.arange(len(block.slots), device=self._device).view(-1, size)
            yield with_tensors(block._replace(slots=_NO_SLOTS, steps=None), partial(Picks, rows=rows))

    def transitions(self, slots: np.ndarray, to_game: Callable[[Tensor], Tensor]) -> Transitions:
        replay, device = self._replay, self._device
        before, after = (
            [to_device(store.read(at), device) for store in replay.stores]
            for at in (slots, replay.successors[slots])
        )
        continuous, discrete = self._actions(slots)
        ended = to_device(replay.endings[slots] != Ending.OPEN, device)
        return Transitions(before, after, to_game(continuous), discrete, ended)

    def paths(self, batch: Batch, to_game: Callable[[Tensor], Tensor]) -> Paths:
        assert batch.steps is not None
        hops = [(batch.steps, np.ones(len(batch.steps), dtype=bool)), *self._further_hops(batch.steps)]
        slots, taken = map(np.stack, zip(*hops, strict=True))
        terminal = self._replay.endings[slots[-1]] == Ending.TERMINAL
        steps = self.transitions(slots.flatten(), to_game)
        return Paths(steps, to_device(taken, self._device), to_device(terminal, self._device))

    def _blocks(self, count: int, size: int) -> Iterator[Batch]:
        together = self.batches_at_once(size)
        for done in range(0, count, together):
            yield self._steps(self._replay.draw(min(together, count - done) * size, self._random))

    def _steps(self, slots: np.ndarray) -> Batch:
        rewards, discounts, later, _ = self._look_ahead(slots)
        now, later_inputs = self._inputs(slots, slots), self._inputs(later, later)
        batch = self._batch(now, later_inputs, slots, rewards, discounts, slots)
        if not self._with_following:
            return batch
        following = self._following(slots)
        return batch._replace(following=self._inputs(following, following))

    def _sequences(self, starts: np.ndarray) -> Batch:
        """Each sequence runs from its stored memory, on through the steps that its targets need."""
        replay = self._replay
        path, reached = [starts], [np.ones(len(starts), dtype=bool)]
        while len(path) < replay.sequence_length + self._n_step and reached[-1].any():
            here = path[-1]
            reached.append(reached[-1] & replay.ready[here] & (replay.successors[here] != here))
            path.append(np.where(reached[-1], replay.successors[here], here))
        grid, seen = np.stack(path, axis=1), np.stack(reached, axis=1)

        length = replay.sequence_length
        learned = seen[:, :length] & replay.ready[grid[:, :length]]
        sequence, position = np.nonzero(learned)
        slots = grid[sequence, position]
        rewards, discounts, later, hops = self._look_ahead(slots)
        memories = to_device(replay.memories[starts], self._device)
        now = self._inputs(slots, slots, Sequences.of(learned, memories, np.flatnonzero(learned)))
        picks = sequence * grid.shape[1] + position
        later_inputs = self._inputs(grid[seen], later, Sequences.of(seen, memories, picks + hops))
        batch = self._batch(now, later_inputs, slots, rewards, discounts, starts[sequence])
        if not self._with_following:
            return batch
        following = self._following(slots)
        sequences = Sequences.of(seen, memories, picks + (following != slots))
        return batch._replace(following=self._inputs(grid[seen], following, sequences))

    def _following(self, slots: np.ndarray) -> np.ndarray:
        return np.where(self._replay.endings[slots] == Ending.OPEN, self._replay.successors[slots], slots)

    def _look_ahead(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Rewards, discounts, the slots to bootstrap from, and how many steps on those lie."""
        replay = self._replay
        rewards = replay.rewards[slots]
        discounts = np.full(len(slots), self.gamma)
        hops = np.ones(len(slots), dtype=np.int64)
        last = slots
        for last, goes_on in self._further_hops(slots):
            rewards += goes_on * discounts * replay.rewards[last]
            discounts[goes_on] *= self.gamma
            hops += goes_on
        discounts[replay.endings[last] == Ending.TERMINAL] = 0
        return rewards, discounts, replay.successors[last], hops

    def _further_hops(self, slots: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each step after the first of n: the slots reached, and whether a return went on to them.

        A corrected return stops before an exploratory action, whose rewards say nothing about the policy,
        and bootstraps there (Watkins 1989). Its own first action may be any.
        """
        replay = self._replay
        for _ in range(self._n_step - 1):
            following = replay.successors[slots]
            goes_on = (replay.endings[slots] == Ending.OPEN) & replay.ready[following]
            if self._corrected:
                goes_on &= ~replay.exploratory[following]
            slots = np.where(goes_on, following, slots)
            yield slots, goes_on

    def _actions(self, slots: np.ndarray) -> tuple[Tensor, Tensor]:
        replay, device = self._replay, self._device
        continuous, discrete = (column.take(slots, axis=0) for column in (replay.continuous, replay.discrete))
        return to_device(continuous, device), to_device(discrete, device)

    def _inputs(
        self, slots: np.ndarray, mask_slots: np.ndarray, sequences: Sequences | None = None
    ) -> Inputs:
        stored = [to_device(store.read(slots), self._device) for store in self._replay.stores]
        observations = [  # shifted last, as each pixel has its own usual value
            shifted(each, reach, self._random)
            for each, reach in zip(self._normaliser.forward(stored), self.shift_reaches, strict=True)
        ]
        masks = to_device(self._replay.masks.take(mask_slots, axis=0), self._device)
        return Inputs(observations, masks, sequences)

    def _batch(
        self,
        now: Inputs,
        later: Inputs,
        slots: np.ndarray,
        rewards: np.ndarray,
        discounts: np.ndarray,
        starts: np.ndarray,
    ) -> Batch:
        returns = to_device(rewards, self._device), to_device(discounts, self._device)
        folds = to_device(_FOLDS[slots % len(_FOLDS)], self._device)
        return Batch(now, later, *self._actions(slots), *returns, starts, slots, folds=folds)


def _split(batch: Batch, size: int) -> Iterator[Batch]:
    def split_inputs(inputs: Inputs) -> Iterator[Inputs]:
        sensors = (observation.split(size) for observation in inputs.observations)
        for masks, *observations in zip(inputs.masks.split(size), *sensors, strict=True):
            yield Inputs(observations, masks)

    columns = (
        column.split(size) for column in (batch.continuous, batch.discrete, batch.rewards, batch.discounts)
    )
    slots = batch.slots.reshape(-1, size)
    following = repeat(None) if batch.following is None else split_inputs(batch.following)
    folds = repeat(None) if batch.folds is None else batch.folds.split(size)
    inputs = split_inputs(batch.now), split_inputs(batch.later)
    return map(Batch, *inputs, *columns, slots, slots, following, folds)

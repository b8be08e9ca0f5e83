"""Experience replay: a ring of preallocated arrays in which each step points to its successor."""

from collections.abc import Sequence

import numpy as np

from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.experience import Ending, Experience
from dojo_trainers.storage.budget import require_memory
from dojo_trainers.storage.last_masks import most_alike
from dojo_trainers.storage.observations import observation_store, stored_bytes
from dojo_trainers.storage.priorities import Priorities

_NONE = -1
_EARLY_STEPS = 100  # of an episode, after which a step's chance has halved
_LEAST_CHANCE = 0.1  # of a late step, against a first one's


class Replay:
    """Each observation is stored once, and serves the step that led to it and the step that left it.

    A successor is always written after its step, so the ring never overwrites it first.
    """

    def __init__(
        self,
        spec: BehaviorSpec,
        sensors: Sequence[Sensor],
        capacity: int,
        memory_size: int = 0,
        sequence_length: int = 1,
        prioritised: bool = False,
        keeps_last_rows: bool = False,
    ) -> None:
        """Only reward signals read the observation with which an episode ended for good."""
        slot_bytes = (
            sum(spec.branches) + 4 * (memory_size + spec.continuous_size) + 8 * len(spec.branches) + 32
        )
        require_memory(
            self,
            capacity * slot_bytes + sum(stored_bytes(sensor, capacity) for sensor in sensors),
            f"A replay of buffer_size {capacity:,}",
        )
        self.capacity = capacity
        self.keeps_last_rows = keeps_last_rows
        self.sequence_length = sequence_length
        self.stores = [observation_store(sensor, capacity) for sensor in sensors]
        self.masks = np.zeros((capacity, sum(spec.branches)), dtype=bool)
        self.memories = np.zeros((capacity, memory_size), dtype=np.float32)
        self.continuous = np.zeros((capacity, spec.continuous_size), dtype=np.float32)
        self.discrete = np.zeros((capacity, len(spec.branches)), dtype=np.int64)
        self.exploratory = np.zeros(capacity, dtype=bool)  # no n-step return may run through this action
        self.rewards = np.zeros(capacity, dtype=np.float32)
        self.successors = np.zeros(capacity, dtype=np.int64)
        self.endings = np.zeros(capacity, dtype=np.int8)
        self.positions = np.zeros(capacity, dtype=np.int32)  # within the slot's episode
        self.intact = np.zeros(capacity, dtype=bool)  # none of its frames was overwritten
        self.ready = np.zeros(capacity, dtype=bool)  # holds a step that can be learned from
        self.starts = np.zeros(capacity, dtype=bool)  # ready, and first in its sequence
        self.priorities = Priorities(capacity) if prioritised else None
        self.top_priority = 1.0
        self.written = 0  # slots, ever
        self.steps_added = 0
        self.start_count = 0
        self.masks_seen = False
        self.favours_recent = False  # a step's chance falls evenly with its age, to 0 for the oldest
        self.favours_early = False  # it also falls with its position in its episode
        # The open episodes, and the numbers of the rows at which they wait for their next step.
        self._open_episodes = self._open_rows = np.empty(0, dtype=np.int64)

    @property
    def filled(self) -> int:
        return min(self.written, self.capacity)

    def add(self, experience: Experience) -> None:
        for store in self.stores:  # before anything changes, as a refused replay is still saved
            store.reserve()
        self.steps_added += len(experience.step_rows)
        experience = experience.tail(self.capacity)
        rows = experience.rows
        waiting = self._waiting_rows(experience)
        numbers = np.full(experience.row_count, _NONE)
        numbers[experience.first_rows] = waiting
        new = numbers == _NONE
        if not self.keeps_last_rows:
            new[experience.last_rows[experience.endings == Ending.TERMINAL]] = False
        count = int(np.count_nonzero(new))  # `written` is saved as JSON
        numbers[new] = self.written + np.arange(count)
        slots = numbers % self.capacity
        offsets = np.where(waiting == _NONE, 0, self.positions[waiting % self.capacity])
        positions = experience.positions + np.repeat(offsets, experience.lengths + 1)

        fresh = slots[new]
        self._set_ready(fresh, False)
        self.written += count
        self.masks[fresh], self.memories[fresh] = rows.masks[new], rows.memories[new]
        self.positions[fresh] = positions[new]
        self.intact[fresh] = True
        for store, observations in zip(self.stores, rows.observations, strict=True):
            lost = store.write(observations, slots, new, experience.positions > 0)
            if len(lost):
                self.intact[lost] = False
                self._set_ready(np.unique(lost), False)

        steps, endings = experience.step_rows, experience.step_endings
        at = slots[steps]
        self.continuous[at], self.discrete[at] = rows.continuous[steps], rows.discrete[steps]
        self.exploratory[at] = rows.exploratory[steps]
        self.rewards[at], self.endings[at] = experience.step_rewards, endings
        self.successors[at] = np.where(new[steps + 1], slots[steps + 1], at)
        self._set_ready(at[self.intact[at]], True)
        self.masks_seen = self.masks_seen or not rows.masks.all()
        if self.masks_seen and len(cut_off := at[endings == Ending.TIME_LIMIT]):
            last = self.successors[cut_off]  # which came without a mask
            self.masks[last] = self.masks[most_alike(self.stores, last, cut_off, np.flatnonzero(self.ready))]

        is_open = experience.endings == Ending.OPEN
        self._open_episodes, self._open_rows = (
            experience.episodes[is_open],
            numbers[experience.last_rows[is_open]],
        )

    def slots_of(self, first: int, end: int) -> np.ndarray:
        """Those of the steps that are still ready, of the rows with these numbers, oldest first."""
        slots = np.arange(max(first, self.written - self.capacity, 0), end) % self.capacity
        return slots[self.ready[slots]]

    def forget_before(self, number: int) -> None:
        """Nothing is learned any more from the rows that were written before this one."""
        self._set_ready(self.slots_of(0, number), False)
        self.steps_added = len(self.slots_of(number, self.written))

    def draw(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Slots at which a sequence starts. There must be some: see `start_count`."""
        if self.priorities is not None:
            return self.priorities.draw(count, random)
        return self._draw_from(self.starts, count, random)

    def draw_steps(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Slots of single steps, whatever their priorities."""
        return self._draw_from(self.ready, count, random)

    def _draw_from(self, allowed: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        drawn = np.empty(0, dtype=np.int64)
        while len(drawn) < count:
            size = (2 if self.favours_early else 1) * (count + 8) * self.filled // self.start_count
            tries = random.integers(self.filled, size=size)
            if self.favours_recent:
                ages = np.minimum(tries, random.integers(self.filled, size=size))
                tries = (self.written - 1 - ages) % self.capacity
            if self.favours_early:
                chances = np.maximum(_EARLY_STEPS / (_EARLY_STEPS + self.positions[tries]), _LEAST_CHANCE)
                tries = tries[random.random(size) < chances]
            drawn = np.concatenate([drawn, tries[allowed[tries]]])
        return drawn[:count]

    def prioritise(self, slots: np.ndarray, priorities: np.ndarray) -> None:
        assert self.priorities is not None
        self.priorities.set(slots, priorities)
        self.top_priority = max(self.top_priority, float(priorities.max()))

    def columns(self) -> list[np.ndarray]:
        """Views of the arrays with which every version of the file begins, to save or to load into."""
        columns: list[np.ndarray] = [self.masks, self.memories, self.continuous, self.discrete, self.rewards]
        columns += [self.successors, self.endings, self.positions, self.intact, self.ready, self.starts]
        return [column[: self.filled] for column in columns]

    def _waiting_rows(self, experience: Experience) -> np.ndarray:
        """For each stretch, the stored row that it goes on from, if that will outlast this addition."""
        if not len(self._open_episodes):
            return np.full(len(experience.episodes), _NONE)
        found = np.searchsorted(self._open_episodes, experience.episodes) % len(self._open_episodes)
        rows = self._open_rows[found]
        lasts = rows >= self.written + experience.row_count - self.capacity
        same = self._open_episodes[found] == experience.episodes
        return np.where(same & lasts & self.intact[rows % self.capacity], rows, _NONE)

    def _set_ready(self, slots: np.ndarray, ready: bool) -> None:
        starts = ready & (self.positions[slots] % self.sequence_length == 0)
        self.start_count += int(np.count_nonzero(starts) - np.count_nonzero(self.starts[slots]))
        self.ready[slots], self.starts[slots] = ready, starts
        if self.priorities is not None:
            self.priorities.set(slots, starts * self.top_priority)

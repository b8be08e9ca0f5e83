"""Where a replay keeps the observations of one sensor."""

import math
from collections.abc import Iterator

import numpy as np

from dojo_trainers.core.spec import Sensor
from dojo_trainers.storage.budget import require_memory
from dojo_trainers.storage.compressed import CompressedImages
from dojo_trainers.storage.pictures import expand

_BLACK = np.iinfo(np.int64).max  # a frame number that is never overwritten
_NO_SLOTS = np.empty(0, dtype=np.int64)
# Unpacking takes time, which smaller images or replays would not repay. Raising either of these would
# leave saved replays that are compressed without a place to load into.
COMPRESSED_FROM_IMAGE_BYTES = 2048
COMPRESSED_FROM_TOTAL_BYTES = 500_000_000


def _frame_capacity(sensor: Sensor, capacity: int) -> int:
    """With room to spare for the stacks that share no frame with an earlier one."""
    return capacity + capacity // 20 + 2 * sensor.stack_depth


def _shares_frames(sensor: Sensor) -> bool:
    return sensor.visual and sensor.stack_depth > 1


def _array_shape(sensor: Sensor, capacity: int) -> tuple[int, ...]:
    if not _shares_frames(sensor):
        return (capacity, *sensor.shape)
    channels, height, width = sensor.shape
    # The entry past the ring stays black.
    return _frame_capacity(sensor, capacity) + 1, channels // sensor.stack_depth, height, width


def _is_compressed(sensor: Sensor, capacity: int) -> bool:
    shape = _array_shape(sensor, capacity)
    large = math.prod(shape[1:]) >= COMPRESSED_FROM_IMAGE_BYTES
    return sensor.visual and large and math.prod(shape) >= COMPRESSED_FROM_TOTAL_BYTES


def stored_bytes(sensor: Sensor, capacity: int) -> int:
    """Without compressed images, which reserve their memory themselves."""
    count, *shape = _array_shape(sensor, capacity)
    each = 0 if _is_compressed(sensor, capacity) else math.prod(shape) * (1 if sensor.visual else 4)
    return count * (each + 2 * 8 * sensor.stack_depth * _shares_frames(sensor))


def observation_store(sensor: Sensor, capacity: int) -> "ObservationStore":
    return (FrameStore if _shares_frames(sensor) else ObservationStore)(sensor, capacity)


class ObservationStore:
    """One whole observation to a slot. A rank-3 sensor is bytes until it shows it is not an image."""

    def __init__(self, sensor: Sensor, capacity: int) -> None:
        self.sensor = sensor
        self.written = 0
        shape = _array_shape(sensor, capacity)
        purpose = f"The compressed replay of sensor {sensor}, at buffer_size {capacity:,},"
        self.values: np.ndarray | CompressedImages = (
            CompressedImages(shape[0], shape[1:], purpose)
            if _is_compressed(sensor, capacity)
            else np.zeros(shape, dtype=np.uint8 if sensor.visual else np.float32)
        )

    @property
    def compressed(self) -> bool:
        return isinstance(self.values, CompressedImages)

    def reserve(self) -> None:
        """Raises if what has been stored shows that a full replay will not fit."""
        if isinstance(self.values, CompressedImages):
            self.values.reserve()

    def write(
        self, observations: np.ndarray, slots: np.ndarray, new: np.ndarray, follows: np.ndarray
    ) -> np.ndarray:
        """Stores the `new` rows in their slots, and returns the slots that lost a part to them.

        `follows` marks the rows that come right after the row before them in one episode.
        """
        self._put(slots[new], observations[new])
        return _NO_SLOTS

    def read(self, slots: np.ndarray) -> np.ndarray:
        return self.values.take(slots, axis=0)

    def arrays(self, filled: int) -> Iterator[np.ndarray]:
        """All that is stored, to be saved."""
        values = self.values
        yield from [values[: self.written]] if isinstance(values, np.ndarray) else values.arrays(self.written)
        yield from self._links(filled)

    def arrays_to_fill(self, filled: int, saved_compressed: bool) -> Iterator[np.ndarray]:
        if isinstance(self.values, np.ndarray):
            yield self.values[: self.written]
        else:
            yield from self.values.arrays_to_fill(self.written, saved_compressed)
        yield from self._links(filled)

    def widen(self) -> None:
        """From bytes to floats."""
        shape = self.values.shape
        require_memory(self, 4 * math.prod(shape), f"Replay of sensor {self.sensor}, which is not an image,")
        floats, slots = np.zeros(shape, dtype=np.float32), np.arange(min(self.written, shape[0]))
        for part in np.array_split(slots, len(slots) // 1024 + 1):
            floats[part] = expand(self.values.take(part, axis=0))
        self.values = floats

    def _links(self, filled: int) -> list[np.ndarray]:
        return []

    def _put(self, slots: np.ndarray, values: np.ndarray) -> None:
        if self.values.dtype == np.uint8 and values.dtype != np.uint8:
            self.widen()
        self.values[slots] = values if self.values.dtype == np.uint8 else expand(values)
        self.written += len(slots)


class FrameStore(ObservationStore):
    """Stacked frames, each stored once in a ring of their own.

    Frames are shared only where they are seen to be equal, so no assumption about how a scene
    stacks, pads or resets can change what is read back.
    """

    def __init__(self, sensor: Sensor, capacity: int) -> None:
        self.depth = sensor.stack_depth
        self.frame_capacity = _frame_capacity(sensor, capacity)
        super().__init__(sensor, capacity)
        self.stacks = np.full((capacity, self.depth), _BLACK)  # the frame numbers of each slot
        self.users = np.zeros((self.frame_capacity, self.depth), dtype=np.int64)  # a slot for each place

    def write(
        self, observations: np.ndarray, slots: np.ndarray, new: np.ndarray, follows: np.ndarray
    ) -> np.ndarray:
        frames = observations.reshape(len(observations), self.depth, -1)
        shifted = np.flatnonzero(new & follows)
        shifted = shifted[(frames[shifted, :-1] == frames[shifted - 1, 1:]).all(axis=(1, 2))]
        unseen = np.repeat(new[:, None], self.depth, axis=1)
        unseen[shifted, :-1] = False
        unseen[unseen] = frames[unseen].any(axis=-1)
        unseen[:, -1] = new  # even if black, or its step could outlast the frames of its successor

        numbers = self.written + np.arange(np.count_nonzero(unseen))
        stacks = np.where(new[:, None], _BLACK, self.stacks[slots])
        stacks[unseen] = numbers
        for place in reversed(range(self.depth - 1)):
            stacks[shifted, place] = stacks[shifted - 1, place + 1]

        kept = slice(-self.frame_capacity, None)
        ring_slots = numbers[kept] % self.frame_capacity
        suspects = np.concatenate([self.users[ring_slots].ravel(), slots[new]])
        self._put(ring_slots, frames[unseen][kept].reshape(-1, *self.values.shape[1:]))
        self.written += len(numbers) - len(ring_slots)
        oldest = self.written - self.frame_capacity

        self.stacks[slots[new]] = stacks[new]
        rows, places = np.nonzero(new[:, None] & (stacks >= oldest) & (stacks != _BLACK))
        self.users[stacks[rows, places] % self.frame_capacity, places] = slots[rows]
        return suspects[self.stacks[suspects].min(axis=1) < oldest]

    def read(self, slots: np.ndarray) -> np.ndarray:
        stacks = self.stacks[slots]
        ring_slots = np.where(stacks == _BLACK, self.frame_capacity, stacks % self.frame_capacity)
        return self.values.take(ring_slots, axis=0).reshape(len(slots), *self.sensor.shape)

    def _links(self, filled: int) -> list[np.ndarray]:
        return [self.stacks[:filled], self.users[: self.written]]

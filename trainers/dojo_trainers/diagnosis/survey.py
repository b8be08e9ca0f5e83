"""What a behavior's agents have seen and earned so far, in a fixed amount of memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.storage.pictures import concatenate, expand

SHORT_EPISODE = 2  # decisions
_MOST_WAITING_VALUES = 1 << 18  # few enough to stay in the cache
_SAMPLE_ROWS, _LONG_ROW = 128, 512


@dataclass(frozen=True)
class Moments:
    """Sums over some numbers. The difference of two is the sums over those that came in between."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, values: np.ndarray) -> "Moments":
        values = values.astype(float)
        return cls(len(values), float(values.sum()), float(values @ values))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.count + other.count, self.total + other.total, self.squares + other.squares)

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(self.count - other.count, self.total - other.total, self.squares - other.squares)

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def variance(self) -> float:
        return max(self.squares / self.count - self.mean**2, 0.0)


class Spread:
    """The moments and the extremes of some numbers."""

    def __init__(self) -> None:
        self.moments = Moments()
        self.low, self.high = math.inf, -math.inf

    def add(self, values: np.ndarray) -> None:
        if len(values):
            self.moments += Moments.of(values)
            self.low, self.high = min(self.low, float(values.min())), max(self.high, float(values.max()))

    @property
    def largest(self) -> float:
        return max(-self.low, self.high, 0.0)

    @property
    def constant(self) -> bool:
        """To within what summing in float32 loses."""
        return self.high - self.low <= 1e-4 * self.largest


class SensorSurvey:
    """The arrays have one entry for each value of the flattened observation."""

    def __init__(self, sensor: Sensor) -> None:
        size = math.prod(sensor.shape)
        self.sensor = sensor
        self.low, self.high = np.full(size, np.inf, np.float32), np.full(size, -np.inf, np.float32)
        # Only of vectors, as equal or constant values are usual in images and buffers.
        self.is_vector = not (sensor.visual or sensor.entities)
        self.graded = np.zeros(size, dtype=bool)  # has been between its extremes, so it is no mere flag
        self._classes = np.zeros(size, dtype=np.int64)  # the same for values that have always been equal

    def add(self, batch: np.ndarray) -> None:
        values, earlier_low = batch.reshape(len(batch), -1), self.low
        self.low = np.minimum(self.low, expand(_down_columns(np.minimum, values)))
        self.high = np.maximum(self.high, expand(_down_columns(np.maximum, values)))
        if self.is_vector:
            sample = values[:: len(values) // _SAMPLE_ROWS + 1]
            self.graded |= ((sample > self.low) & (sample < self.high)).any(axis=0)
            self._split_classes(values, earlier_low)

    @property
    def constant(self) -> np.ndarray:
        return self.low == self.high

    def repeats(self) -> list[tuple[int, int]]:
        """The pairs of indices whose values have always been equal. Two flags may be so by design."""
        firsts: dict[int, int] = {}
        graded = np.flatnonzero(self.graded).tolist()
        pairs = [(firsts.setdefault(self._classes[index], index), index) for index in graded]
        return [(original, copy) for original, copy in pairs if original != copy]

    def _split_classes(self, values: np.ndarray, earlier_low: np.ndarray) -> None:
        """Soon nearly every value is alone in its class or constant, and is not looked at."""
        classes = self._classes
        shared = np.flatnonzero((np.bincount(classes)[classes] > 1) & ~self.constant)
        if not len(shared):
            return
        new: dict[tuple[int, float, bytes], int] = {}
        for index in shared.tolist():
            # The constant ones share a class whatever their value. Adding 0 turns -0 into 0.
            key = classes[index], earlier_low[index], (values[:, index] + 0).tobytes()
            classes[index] = new.setdefault(key, len(classes) + len(new))
        self._classes = np.unique(classes, return_inverse=True)[1]


def _down_columns(extreme: np.ufunc, values: np.ndarray) -> np.ndarray:
    """NumPy is quick only along long rows, so short ones are first laid side by side."""
    width = values.shape[1]
    together = _LONG_ROW // max(width, 1)
    if 1 < together <= len(values):
        whole = len(values) // together * together
        folded = extreme.reduce(values[:whole].reshape(-1, together * width)).reshape(together, width)
        values = np.concatenate([folded, values[whole:]])
    return extreme.reduce(values)


class Survey:
    """Adding only keeps the arrays. `update` then takes in many at once, which costs far less."""

    def __init__(self, spec: BehaviorSpec) -> None:
        self.spec = spec
        self.steps = 0
        self.sensors = [SensorSurvey(sensor) for sensor in spec.sensors]
        pairs = combinations(enumerate(spec.sensors), 2)
        self.equal_sensors = [(i, j) for (i, first), (j, second) in pairs if first.shape == second.shape]
        self.ever_allowed = np.zeros(sum(spec.branches), dtype=bool)
        self.rewards = Spread()  # of steps
        self.totals, self.lengths = Spread(), Spread()  # of the episodes that have ended
        self.early_rewards = Spread()  # each episode's mean for a step, without its last one
        self.short_episodes = 0
        self._decisions: list[tuple[np.ndarray, ...]] = []
        self._episodes: list[tuple[np.ndarray, ...]] = []
        self._batch_steps = _MOST_WAITING_VALUES // (sum(len(each.low) for each in self.sensors) + 1)
        self._update_at = self._batch_steps

    @property
    def episodes(self) -> int:
        return self.totals.moments.count

    def add_decisions(
        self, observations: Sequence[np.ndarray], masks: np.ndarray, rewards: np.ndarray
    ) -> None:
        self._decisions.append((masks, rewards, *observations))
        self.steps += len(rewards)
        if self.steps >= self._update_at:
            self.update()

    def add_episodes(self, totals: np.ndarray, lengths: np.ndarray, last_rewards: np.ndarray) -> None:
        self._episodes.append((totals, lengths, last_rewards))

    def update(self) -> None:
        """Call it before reading."""
        if self._decisions:
            masks, rewards, *observations = zip(*self._decisions, strict=True)
            self._take_observations(list(map(concatenate, observations)))
            self.rewards.add(np.concatenate(rewards))
            if not self.ever_allowed.all():
                self.ever_allowed |= np.concatenate(masks).any(axis=0)
        if self._episodes:
            self._take_episodes(*map(np.concatenate, zip(*self._episodes, strict=True)))
        self._decisions, self._episodes = [], []
        self._update_at = self.steps + self._batch_steps

    def _take_observations(self, observations: list[np.ndarray]) -> None:
        for sensor, batch in zip(self.sensors, observations, strict=True):
            sensor.add(batch)
        self.equal_sensors = [
            (i, j) for i, j in self.equal_sensors if np.array_equal(observations[i], observations[j])
        ]

    def _take_episodes(self, totals: np.ndarray, lengths: np.ndarray, last_rewards: np.ndarray) -> None:
        self.rewards.add(last_rewards)
        self.totals.add(totals)
        self.lengths.add(lengths)
        longer = lengths > 1
        self.early_rewards.add((totals - last_rewards)[longer] / (lengths[longer] - 1))
        self.short_episodes += int((lengths <= SHORT_EPISODE).sum())

"""Gathering a behavior's statistics into summaries, for whatever shows or stores them."""

import logging
import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dojo_trainers.algorithms.lookup import find_learner
from dojo_trainers.config.behavior import BehaviorSettings
from dojo_trainers.core.aggregation import Aggregation
from dojo_trainers.core.statistics import EPISODE_LENGTH, EXTRINSIC_REWARD, GROUP_REWARD, REWARD

logger = logging.getLogger(__name__)

_HISTOGRAM_VALUES = 4096


class Statistic:
    """The values of one name since the last summary, in a fixed amount of memory."""

    def __init__(self, aggregation: Aggregation) -> None:
        self.aggregation = aggregation
        self.count = 0
        self.total = self._squares = 0.0
        self.newest: deque[float] = deque(maxlen=_HISTOGRAM_VALUES * (aggregation is Aggregation.HISTOGRAM))

    def add(self, value: float) -> None:
        self.count += 1
        self.total += value
        self._squares += value * value
        self.newest.append(value)

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def std(self) -> float:
        return math.sqrt(max(self._squares / self.count - self.mean**2, 0))

    @property
    def value(self) -> float:
        return self.total if self.aggregation is Aggregation.SUM else self.mean


class Summary(NamedTuple):
    """One behavior's statistics since its last summary, by their names in TensorBoard."""

    behavior: str
    step: int
    training: bool
    statistics: Mapping[str, Statistic]
    warm_up_left: int = 0  # steps for which a replay is only filled

    @property
    def reward(self) -> float | None:
        """The mean of the episodes that ended since the last summary, if any did."""
        return self.statistics[REWARD].mean if REWARD in self.statistics else None

    def gauges(self) -> dict[str, float]:
        """By the names that they have in `timers.json`."""
        return {
            f"{self.behavior}.{name}.{kind}".replace("/", ".").replace(" ", ""): value
            for name, statistic in self.statistics.items()
            for kind, value in (("mean", statistic.mean), ("sum", statistic.total))
        }


class LogOutput:
    """Where the statistics of all behaviors go. A subclass overrides what it has a use for."""

    def start(self, behavior: str, settings: BehaviorSettings) -> None:
        """A behavior has turned up in the scene."""

    def add(self, behavior: str, name: str, value: float, aggregation: Aggregation) -> None:
        """A single value, as it comes."""

    def write(self, summary: Summary) -> None:
        """Every `summary_freq` steps."""

    def note(self, behavior: str, key: str, text: str, step: int) -> None:
        """A finding holds from this step on. With no text, it has ceased to."""

    def flush(self) -> None:
        """A checkpoint has been saved."""

    def close(self) -> None:
        """The run is over, however it ended."""


class Logger:
    def __init__(self, behavior: str, settings: BehaviorSettings, outputs: Sequence[LogOutput]) -> None:
        self._behavior = behavior
        self._outputs = outputs
        # A learner that uses groups knows what an agent's mates have earned, and reports this itself.
        uses_groups = find_learner(settings.trainer_type).uses_groups
        signals = settings.reward_signals
        self._extrinsic = signals.extrinsic if signals.uses_extrinsic and not uses_groups else None
        self._statistics: dict[str, Statistic] = {}
        self._recent_rewards: deque[float] = deque(maxlen=100)
        self._not_finite: set[str] = set()
        for output in outputs:
            output.start(behavior, settings)

    @property
    def recent_reward(self) -> float | None:
        return sum(self._recent_rewards) / len(self._recent_rewards) if self._recent_rewards else None

    def add(self, name: str, value: float, aggregation: Aggregation = Aggregation.AVERAGE) -> None:
        if not math.isfinite(value):
            if name not in self._not_finite:
                self._not_finite.add(name)
                logger.warning(
                    "%s: the statistic '%s' is %s, which is left out.", self._behavior, name, value
                )
            return
        statistic = self._statistics.get(name)
        if statistic is None or aggregation is Aggregation.MOST_RECENT:
            statistic = self._statistics[name] = Statistic(aggregation)
        statistic.add(value)
        for output in self._outputs:
            output.add(self._behavior, name, value, aggregation)

    def add_episodes(self, rewards: np.ndarray, lengths: np.ndarray) -> None:
        for reward, length in zip(rewards.tolist(), lengths.tolist(), strict=True):
            self.add(REWARD, reward, Aggregation.HISTOGRAM)
            if self._extrinsic is not None:
                self.add(EXTRINSIC_REWARD, reward * self._extrinsic.strength)
            self.add(EPISODE_LENGTH, length - 1)  # as mlagents counts
            self._recent_rewards.append(reward)

    def add_group_rewards(self, rewards: np.ndarray) -> None:
        for reward in rewards.tolist():
            self.add(GROUP_REWARD, reward, Aggregation.HISTOGRAM)

    def note(self, key: str, text: str, step: int) -> None:
        for output in self._outputs:
            output.note(self._behavior, key, text, step)

    def summarise(self, step: int, training: bool, warm_up_left: int = 0) -> None:
        summary = Summary(self._behavior, step, training, self._statistics, warm_up_left)
        self._statistics = {}
        for output in self._outputs:
            output.write(summary)

    def flush(self) -> None:
        for output in self._outputs:
            output.flush()

"""Refusing numbers from the scene that would ruin the weights, while the weights are still good."""

import math
from collections.abc import Sequence

import numpy as np

from dojo_trainers.algorithms.learner import Learner
from dojo_trainers.core.input_range import Agents, require_in_range

# The optimiser squares gradients, which hold products of such numbers, and float32 ends at 3e38.
LARGEST_RAW = 1e8
LARGEST_SCALED = 1e14  # where the normaliser or reward_clip comes between


class InputCheck:
    def __init__(self, behavior: str, learner: Learner) -> None:
        actor = learner.actor
        limits = {
            index: LARGEST_SCALED if place in actor.normaliser.by_sensor else LARGEST_RAW
            for place, index in enumerate(actor.preprocessor.stored_at)
        }
        self._behavior = behavior
        self._sensors = [
            (f"sensor {sensor}", limits.get(index, math.inf))
            for index, sensor in enumerate(actor.spec.sensors)
        ]
        self._reward_limit = LARGEST_RAW if learner.reward_clip is None else LARGEST_SCALED

    def observations(self, agents: Agents, observations: Sequence[np.ndarray]) -> None:
        for (source, limit), values in zip(self._sensors, observations, strict=True):
            require_in_range(self._behavior, agents, values, source, limit)

    def rewards(self, agents: Agents, rewards: np.ndarray) -> None:
        require_in_range(self._behavior, agents, rewards, "its reward", self._reward_limit)


class StorageCheck:
    """A rank-3 sensor that turns out to be no image needs more memory than was reserved."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        sensors = learner.actor.stored_sensors
        self._presumed_images = {place: sensor for place, sensor in enumerate(sensors) if sensor.visual}

    def check(self, preprocessed: Sequence[np.ndarray]) -> None:
        for place in list(self._presumed_images):
            if preprocessed[place].dtype != np.uint8:
                self._learner.expect_floats(self._presumed_images.pop(place))

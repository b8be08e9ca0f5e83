"""Refusing numbers from the scene that would ruin the weights, while the weights are still good."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dojo_trainers.algorithms.learner import Learner
from dojo_trainers.errors import DojoError

# The optimiser squares gradients, which hold products of such numbers, and float32 ends at 3e38.
LARGEST_RAW = 1e8
LARGEST_SCALED = 1e14  # where the normaliser or reward_clip comes between
_LARGEST_UNSEEN = float(np.finfo(np.float32).max)


class InputCheck:
    def __init__(self, behavior: str, learner: Learner) -> None:
        actor = learner.actor
        limits = {
            index: LARGEST_SCALED if place in actor.normaliser.by_sensor else LARGEST_RAW
            for place, index in enumerate(actor.preprocessor.shown_at)
        }
        self._behavior = behavior
        self._sensors = [
            (f"sensor {sensor}", limits.get(index, _LARGEST_UNSEEN))
            for index, sensor in enumerate(actor.spec.sensors)
        ]
        clipped = getattr(learner.settings, "reward_clip", None) is not None
        self._reward_limit = LARGEST_SCALED if clipped else LARGEST_RAW

    def observations(self, agents: Sequence[Any] | np.ndarray, observations: Sequence[np.ndarray]) -> None:
        for (source, limit), values in zip(self._sensors, observations, strict=True):
            if values.dtype != np.uint8:
                self._check(agents, values, limit, source)

    def rewards(self, agents: Sequence[Any] | np.ndarray, rewards: np.ndarray) -> None:
        self._check(agents, rewards, self._reward_limit, "its reward")

    def _check(
        self, agents: Sequence[Any] | np.ndarray, values: np.ndarray, limit: float, source: str
    ) -> None:
        if float(np.vdot(values, values)) <= limit * limit:  # one quick pass, which a NaN fails too
            return
        if not len(faults := np.argwhere(~(np.abs(values) <= limit))):
            return
        row, *index = faults[0].tolist()
        value = values.item(row, *index)
        place = f"at index {', '.join(map(str, index))} of" if index else "as"
        advice = f"Learning takes up to {limit:g}. Scale it down, or look" if np.isfinite(value) else "Look"
        raise DojoError(
            f"Behavior '{self._behavior}', agent {agents[row]}, sent {f'{value:g}'.replace('nan', 'NaN')} "
            f"{place} {source}. {advice} in the scene for a division by zero or physics that blew up."
        )


class StorageCheck:
    """A rank-3 sensor that turns out to be no image needs more memory than was reserved."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        sensors = learner.actor.preprocessor.sensors
        self._presumed_images = {place: sensor for place, sensor in enumerate(sensors) if sensor.visual}

    def check(self, preprocessed: Sequence[np.ndarray]) -> None:
        for place in list(self._presumed_images):
            if preprocessed[place].dtype != np.uint8:
                self._learner.expect_floats(self._presumed_images.pop(place))

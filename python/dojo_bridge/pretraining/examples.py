"""Pairs of a picture and its labels, and which of them are kept from training."""

from collections.abc import Hashable, Sequence
from math import prod

import numpy as np

from dojo_bridge.pretraining.held_out import Split, hold_out
from dojo_sims.game import GameSpec, Sensor
from dojo_trainers.core.errors import DojoError, did_you_mean
from dojo_trainers.networks.embedding import SMALLEST_SIDE
from dojo_trainers.storage.budget import available_bytes


class Examples:
    """Room for `capacity` pairs. Without a `picture_name`, the behavior must have just one picture."""

    pictures: np.ndarray
    labels: np.ndarray
    picture_sensor: Sensor
    label_sensor: Sensor

    def __init__(self, picture_name: str | None, label_name: str | None, capacity: int) -> None:
        self.capacity = capacity
        self.count = 0
        self._picture_name, self._label_name = picture_name, label_name
        self._spec: GameSpec | None = None
        self._episodes: dict[Hashable, list[int]] = {}

    @property
    def full(self) -> bool:
        return self.count == self.capacity

    def add(self, spec: GameSpec, episode: Hashable, observations: Sequence[np.ndarray]) -> None:
        """One agent's observations, if there is room."""
        if spec is not self._spec:
            self._meet(spec)
        if not self.full:
            self.pictures[self.count] = observations[self._picture_at]
            self.labels[self.count] = observations[self._labels_at]
            self._episodes.setdefault(episode, []).append(self.count)
            self.count += 1

    def split(self, seed: int) -> Split:
        return hold_out(list(self._episodes.values()), seed)

    def _meet(self, spec: GameSpec) -> None:
        self._picture_at = _find(spec, "--picture", self._picture_name, rank=3)
        self._labels_at = _find(spec, "--labels", self._label_name, rank=1)
        picture, labels = spec.sensors[self._picture_at], spec.sensors[self._labels_at]
        if self._spec is None:
            self._make_room(picture, labels)
        elif (picture, labels) != (self.picture_sensor, self.label_sensor):
            raise DojoError(
                f"The sensors {_list([picture, labels])} differ from those of the earlier pictures, "
                f"{_list([self.picture_sensor, self.label_sensor])}, in shape or compression."
            )
        self._spec = spec

    def _make_room(self, picture: Sensor, labels: Sensor) -> None:
        if min(picture.shape[1:]) < SMALLEST_SIDE:
            raise DojoError(f"Sensor {_list([picture])} is too small: a side needs {SMALLEST_SIDE} pixels.")
        kind = np.dtype(np.uint8 if picture.picture else np.float32)
        size, free = self.capacity * prod(picture.shape) * kind.itemsize, available_bytes()
        if size > free:
            raise DojoError(
                f"{self.capacity:,} pictures of {_list([picture])} need {size / 1e9:.1f} GB of memory, "
                f"and {free / 1e9:.1f} GB is free. Lower --pictures."
            )
        self.picture_sensor, self.label_sensor = picture, labels
        self.pictures = np.zeros((self.capacity, *picture.shape), kind)
        self.labels = np.zeros((self.capacity, *labels.shape), np.float32)


def _find(spec: GameSpec, flag: str, name: str | None, rank: int) -> int:
    kind = "picture" if rank == 3 else "vector"
    names = [sensor.name for sensor in spec.sensors]
    fitting = [sensor.name for sensor in spec.sensors if len(sensor.shape) == rank and 0 not in sensor.shape]
    choices = f"The sensors of {spec.behavior} are {_list(spec.sensors)}."
    if name is None and kind == "picture" and len(fitting) == 1:
        name = fitting[0]
    if name is None:
        raise DojoError(f"Name a {kind} sensor with {flag}. {choices}")
    if name not in fitting:
        raise DojoError(f"{flag}: there is no {kind} sensor '{name}'.{did_you_mean(name, fitting)} {choices}")
    return names.index(name)


def _list(sensors: Sequence[Sensor]) -> str:
    return ", ".join(map(str, sensors))

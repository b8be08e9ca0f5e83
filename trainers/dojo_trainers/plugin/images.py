"""Images under `mlagents-learn`: putting them as a model will see them, or refusing those that cannot be."""

import re
import sys
from collections.abc import Sequence
from itertools import compress

import numpy as np
from mlagents.trainers.trajectory import Trajectory
from mlagents_envs.base_env import BehaviorSpec

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import Sensor
from dojo_trainers.diagnosis.cameras import BlankCameraCheck
from dojo_trainers.plugin.settings import host_config
from dojo_trainers.protocol.descriptions import CHANNELS_LAST, looks_scrambled

_SAMPLED_REPORTS = (1, 10, 100)  # the first pictures may be black, or a stack's empty frames
_MISREAD_PNG = re.compile(r"decompressed had \(\d+, (\d+, \d+)\) but expected \[\1, \d+\]")


class ChannelOrder:
    """mlagents passes on the images of a package before 3.0 as they come: height, width, channels."""

    def __init__(self, spec: BehaviorSpec) -> None:
        sensors = spec.observation_specs
        self._last = [list(sensor.dimension_property) == CHANNELS_LAST for sensor in sensors]
        self.any_last = any(self._last)
        self.shapes = [
            (sensor.shape[2], *sensor.shape[:2]) if last else tuple(sensor.shape)
            for sensor, last in zip(sensors, self._last, strict=True)
        ]
        for sensor in compress(sensors, self._last):
            # Only then does mlagents take such a PNG. It puts its channels first, but not those of floats.
            if min(sensor.shape) == max(sensor.shape) > 1:
                raise DojoError(
                    f"Sensor {Sensor(sensor.name, sensor.shape)} has as many channels as rows and columns, "
                    "so mlagents-learn hides their order in ML-Agents 2.x. Train with mlagents-dojo train."
                )

    def observations(self, sent: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Of one agent or of many, with the channels first."""
        return [
            np.ascontiguousarray(np.moveaxis(values, -1, -3)) if last else values
            for values, last in zip(sent, self._last, strict=True)
        ]

    def trajectory(self, sent: Trajectory) -> Trajectory:
        if not self.any_last:
            return sent
        steps = [step._replace(obs=self.observations(step.obs)) for step in sent.steps]
        return sent._replace(steps=steps, next_obs=self.observations(sent.next_obs))


def explain_misread_png() -> None:
    """For the exit: mlagents fails on the PNGs of a package before 3.0 before it makes a trainer."""
    if _MISREAD_PNG.search(str(getattr(sys, "last_value", ""))):
        print(
            "\nerror: mlagents-learn cannot read the PNG images of ML-Agents 2.x. Train with mlagents-dojo "
            "train, which takes the same config, or set the sensor's Compression Type to None.",
            file=sys.stderr,
        )


class ImageCheck:
    """mlagents tells a trainer neither the package's version, nor whether a sensor is compressed."""

    def __init__(self, behavior: str, sensors: Sequence[Sensor]) -> None:
        self._behavior, self._sensors, self._reports = behavior, sensors, 0
        self._cameras: dict[int, BlankCameraCheck | None] = {}  # by player

    def check(self, observations: Sequence[np.ndarray], player: int) -> None:
        if player not in self._cameras:
            flag = host_config().unity_settings.graphics_off_by(player)
            self._cameras[player] = BlankCameraCheck(self._behavior, self._sensors, flag) if flag else None
        if cameras := self._cameras[player]:
            cameras.check(observations)
        self._reports += 1
        if self._reports in _SAMPLED_REPORTS:
            for sensor, images in zip(self._sensors, observations, strict=True):
                if looks_scrambled(images):
                    raise DojoError(
                        f"The pictures of sensor {sensor} of {self._behavior} arrive scrambled, as ML-Agents "
                        "3.0.0 and 4.0.0 send uncompressed ones. Train with mlagents-dojo train, which puts "
                        "them right, or set the sensor's Compression Type to PNG."
                    )

"""Refusing images that a model would not see in Unity, as far as they show it themselves."""

from collections.abc import Sequence

import numpy as np

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import Sensor
from dojo_trainers.diagnosis.cameras import BlankCameraCheck
from dojo_trainers.plugin.settings import host_config
from dojo_trainers.protocol.descriptions import looks_scrambled

_SAMPLED_REPORTS = (1, 10, 100)  # the first pictures may be black, or a stack's empty frames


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

"""Refusing a camera that is blank because its player has no graphics."""

import re
from collections.abc import Sequence

import numpy as np

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import Sensor

_UNITY_CAMERA = re.compile("CameraSensor|RenderTextureSensor")  # the default names
_MOST_BLANK_REPORTS = 500


class BlankCameraCheck:
    """For the agents of one behavior in a player with no graphics.

    Unity does not say which sensors are cameras. Grids, and pictures drawn in software, need no graphics. So
    a sensor that may be a camera is watched until it has shown something.
    """

    def __init__(self, behavior: str, sensors: Sequence[Sensor], flag: str) -> None:
        """`flag` is what turned the graphics off."""
        self._behavior, self._flag, self._reports = behavior, flag, 0
        self._blank = {
            place: sensor
            for place, sensor in enumerate(sensors)
            if sensor.visual and _frame_channels(sensor) in (1, 3) and "grid" not in sensor.name.lower()
        }

    def check(self, observations: Sequence[np.ndarray]) -> None:
        """Takes the observations of at least one agent."""
        self._reports += 1
        for place, sensor in list(self._blank.items()):
            newest = observations[place][:, -_frame_channels(sensor) :]
            if newest.min() != newest.max():
                del self._blank[place]
            elif _UNITY_CAMERA.search(sensor.name) or self._reports >= _MOST_BLANK_REPORTS:
                raise DojoError(
                    f"The camera {sensor} of {self._behavior} is blank, as Unity draws nothing under "
                    f"{self._flag}. Leave that flag out. On a machine with no display, start with xvfb-run."
                )


def _frame_channels(sensor: Sensor) -> int:
    return sensor.shape[0] // sensor.stack_depth

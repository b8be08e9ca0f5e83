"""The built-in driver: it steers for a point ahead on the centreline, and brakes for curvature."""

from typing import NamedTuple

import numpy as np

from dojo_sims.race.cars import GRIP, Cars, tightest_curvature
from dojo_sims.race.circuits import CURVATURES, centre_at, sample_at

_BRAKING_POINTS = np.arange(0.0, 100.0, 2.0)  # metres ahead


class ScriptedDriver(NamedTuple):
    """The defaults are the best that benchmarks/race_driver.py found. An array gives each car its own."""

    aim_metres: float | np.ndarray = 7.869
    aim_seconds: float | np.ndarray = 1.126
    cornering: float | np.ndarray = 1.387  # the share of the grip it counts on; over 1 as it cuts corners
    braking: float | np.ndarray = 0.893  # the same, on the way into a bend
    pedal_gain: float | np.ndarray = 0.509  # for each m/s off the speed it wants

    def controls(self, cars: Cars) -> np.ndarray:
        """float32 [cars, 2]: steering and pedal."""
        pose, speed = cars.pose(), cars.speed
        target = centre_at(cars.circuit, cars.distance + self.aim_metres + self.aim_seconds * speed)
        aim = (target - pose.position) * pose.facing.conj()
        steering = -2 * aim.imag / np.abs(aim) ** 2 / tightest_curvature(speed)  # pure pursuit

        ahead = _BRAKING_POINTS[:, None]
        bends = np.abs(CURVATURES[cars.circuit, sample_at(cars.circuit, cars.distance + ahead)])
        safe_squares = GRIP * (self.cornering / np.maximum(bends, 1e-6) + 2 * self.braking * ahead)
        pedal = self.pedal_gain * (np.sqrt(safe_squares.min(axis=0)) - speed)
        return np.column_stack([steering, pedal]).clip(-1, 1).astype(np.float32)

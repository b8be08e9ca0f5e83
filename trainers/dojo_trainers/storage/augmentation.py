"""Shifting images at random, so that a network cannot learn them by heart (Kostrikov et al. 2020)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dojo_trainers.core.spec import Sensor


def shift_reach(sensor: Sensor, share: float) -> int:
    """In pixels. It rounds down, which spares small grids, where every cell has its own meaning."""
    return int(share * (min(sensor.shape[1:]) - 1)) if sensor.visual else 0


def shifted(images: np.ndarray, reach: int, random: np.random.Generator) -> np.ndarray:
    """Moves each of [batch, channels, height, width] by up to `reach` along both axes. Edges repeat."""
    if not reach:
        return images
    framed = np.pad(images, [(0, 0), (0, 0), (reach, reach), (reach, reach)], mode="edge")
    top, left = random.integers(2 * reach + 1, size=(2, len(images)))
    return sliding_window_view(framed, (1, *images.shape[1:]))[np.arange(len(images)), 0, top, left, 0]

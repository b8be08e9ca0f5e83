"""Shifting images at random, so that a network cannot learn them by heart (Kostrikov et al. 2020)."""

import numpy as np
import torch
from torch import Tensor, nn

from dojo_trainers.core.spec import Sensor


def shift_reach(sensor: Sensor, share: float) -> int:
    """In pixels. It rounds down, which spares small grids, where every cell has its own meaning."""
    return int(share * (min(sensor.shape[1:]) - 1)) if sensor.visual else 0


def shifted(images: Tensor, reach: int, random: np.random.Generator) -> Tensor:
    """Moves each of [batch, channels, height, width] by up to `reach` along both axes. Edges repeat."""
    if not reach:
        return images
    count, _, height, width = images.shape
    # Channels stay last, where PyTorch's own repeating of edges is slow.
    framed = nn.functional.pad(images.permute(0, 2, 3, 1), [0, 0, reach, reach, reach, reach])
    for lines in framed.transpose(0, 1), framed.transpose(0, 2):
        lines[:reach], lines[-reach:] = lines[reach], lines[-reach - 1]
    windows = framed.unfold(1, height, 1).unfold(2, width, 1)
    top, left = torch.from_numpy(random.integers(2 * reach + 1, size=(2, count)))
    return windows[torch.arange(count), top, left]

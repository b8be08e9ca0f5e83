"""Values as distributions over bins, learned by cross-entropy: HL-Gauss (Farebrother et al. 2024).

The bins lie evenly in asinh(value). They are fine near 0, and still reach a rare, large reward.
"""

import math

import torch
from torch import Tensor

BINS = 48  # a whole number of the processor's vectors
_LAST_PLACE = 4.0  # a value of 27
_SPREAD = 0.75 * 2 * _LAST_PLACE / (BINS - 1)  # of the Gaussian round a target: three quarters of a bin


def places() -> Tensor:
    """Those of the bins, in asinh(value)."""
    return torch.linspace(-_LAST_PLACE, _LAST_PLACE, BINS)


def bin_values(places: Tensor) -> Tensor:
    """Spreading a target raises the mean of sinh by a known factor, which bootstrapping would compound."""
    return places.sinh() * math.exp(-(_SPREAD**2) / 2)


def cross_entropy(log_probs: Tensor, targets: Tensor, places: Tensor) -> Tensor:
    """Between [..., bins] and a Gaussian round each of the targets [...]."""
    size = (targets.abs() + (targets.square() + 1).sqrt()).log().clamp(max=_LAST_PLACE)
    centres = torch.where(targets < 0, -size, size)  # asinh, in operations that the tape knows
    wanted = (-0.5 * ((places - centres.unsqueeze(-1)) / _SPREAD).square()).log_softmax(-1).exp()
    return -(wanted * log_probs).sum(-1)

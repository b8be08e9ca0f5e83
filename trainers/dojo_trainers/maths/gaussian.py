"""Continuous actions. Every result has one column for each action."""

import math

from torch import Tensor
from torch.nn.functional import softplus

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


def log_density(noise: Tensor, log_std: Tensor) -> Tensor:
    """At `noise` standard deviations from the mean."""
    return (-_LOG_ROOT_TWO_PI - log_std).addcmul(noise, noise, value=-0.5)


def entropy(log_std: Tensor) -> Tensor:
    return log_std + (0.5 + _LOG_ROOT_TWO_PI)


def log_tanh_slope(unsquashed: Tensor) -> Tensor:
    """log(1 - tanh(x)^2), in a form that stays finite where tanh saturates."""
    return 2 * (math.log(2) - unsquashed - softplus(-2 * unsquashed))

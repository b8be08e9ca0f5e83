"""Refusing a network or a batch that cannot fit in memory, before it is allocated."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import Sensor
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.storage.budget import available_bytes, observation_bytes

# The bytes that one float32 weight takes in all.
TO_TRAIN = 64  # with its gradient, the optimiser's averages, and the copies that a save makes
TO_EXPORT = 24

_FACTORIES = (torch.empty, torch.zeros, torch.ones, torch.rand, torch.randn)
_SIZES = "hidden_units, num_layers, layer_sizes or memory_size"


class WeightBudget(TorchFunctionMode):
    """Counts the tensors that are made inside it, so it holds for any learner, signal or custom encoder."""

    def __init__(self, network: NetworkSettings, bytes_per_weight: int, owner: str = "The networks") -> None:
        super().__init__()
        self._bytes_per_weight, self._owner = bytes_per_weight, owner
        self._available, self._weights = available_bytes(), 0
        # Many layers that each fit would be found out only after seconds of filling them.
        self._require(sum(inputs * outputs for inputs, outputs in pairwise(network.dense_sizes)))

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        if func in _FACTORIES and args:
            self._weights += math.prod(args[0] if isinstance(args[0], Sequence) else args)
            self._require(self._weights)
        return func(*args, **(kwargs or {}))

    def _require(self, weights: int) -> None:
        if (size := weights * self._bytes_per_weight) > self._available:
            raise _refusal(self._owner, size, self._available, _SIZES)


def require_burst_memory(sensors: Sequence[Sensor], steps: int) -> None:
    if (size := steps * observation_bytes(sensors)) > available_bytes():
        raise _refusal("The steps of one burst", size, available_bytes(), "steps_per_burst")


def require_batch_memory(
    networks: nn.Module, sensors: Sequence[Sensor], batch_size: int, n_step: int = 1
) -> None:
    """Goes by a lower bound for one update. A layer has a unit for each bias."""
    trained = {name: each for name, each in networks.named_parameters() if each.requires_grad}
    units = sum(each.numel() for name, each in trained.items() if "bias" in name)
    row = 4 * sum(sensor.size for sensor in sensors)
    # A unit keeps its value from before and after the activation, and each of n steps has its indices.
    size = batch_size * (row + 8 * units + 32 * n_step)
    on_gpu = [each.device for each in trained.values() if each.is_cuda]
    available = torch.cuda.mem_get_info(on_gpu[0])[0] if on_gpu else available_bytes()
    if size > available:
        advice = f"batch_size, {'n_step, ' if n_step > 1 else ''}{_SIZES}"
        raise _refusal(f"An update of batch_size {batch_size:,}", size, available, advice)


def _refusal(owner: str, size: int, available: int, keys: str) -> DojoError:
    return DojoError(
        f"{owner} would need at least {size // 10**6:,} MB of memory, and {available // 10**6:,} MB is free. "
        f"Lower {keys}."
    )

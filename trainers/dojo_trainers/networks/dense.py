"""Fully connected layers, alone or as several copies in one batched product."""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn

from dojo_trainers.networks.precision import MixedPrecision
from dojo_trainers.networks.settings import Activation, NetworkSettings

ACTIVATIONS: dict[Activation, Callable[[], nn.Module]] = {
    "swish": nn.SiLU,
    "relu": nn.ReLU,
    "leaky_relu": nn.LeakyReLU,
    "tanh": nn.Tanh,
    "elu": nn.ELU,
    "gelu": nn.GELU,
}

_TOO_SMALL_TO_CAST = 1 << 24  # multiplications in one product, up to which a tape is quicker in float32


class Linear(nn.Module):
    """Maps [batch, inputs], or with `copies`, [copies, batch, inputs] through separate weights."""

    def __init__(
        self, inputs: int, outputs: int, gain: float = 1.0, copies: int | None = None, bias: bool = True
    ) -> None:
        super().__init__()
        leading = () if copies is None else (copies,)
        self.weight = nn.Parameter(torch.randn(*leading, outputs, inputs) * (gain / inputs**0.5))
        self.bias = nn.Parameter(torch.zeros((copies, 1, outputs) if copies else outputs)) if bias else None
        self._copies = copies
        self._wide = copies is None and inputs * outputs >= 1 << 20

    def forward(self, features: Tensor) -> Tensor:
        weight, bias = self.weight, self.bias
        if self._wide and features.ndim == 2 and bias is not None and not torch.jit.is_tracing():
            return torch.addmm(bias[:, None], weight, features.T).T  # spares repacking the large matrix
        if self._copies is None or bias is None:
            return nn.functional.linear(features, weight, bias)
        return torch.baddbmm(bias, features, weight.mT)


class HyperLayer(nn.Module):
    """A layer whose weights a hypernetwork makes from the goal (Ha et al. 2017).

    The weights are a goal-dependent mix of a few matrices. Mixing the products instead of the
    matrices gives the same result without a weight matrix for each agent.
    """

    MATRICES = 8

    def __init__(self, inputs: int, outputs: int, goal_size: int, copies: int | None) -> None:
        super().__init__()
        self.mix = Linear(goal_size, self.MATRICES, gain=2.0, copies=copies)
        self.matrices = Linear(inputs * self.MATRICES, outputs, copies=copies)

    def forward(self, features: Tensor, goal: Tensor) -> Tensor:
        shares = self.mix(goal).tanh()
        return self.matrices((features.unsqueeze(-1) * shares.unsqueeze(-2)).flatten(-2))


class StockHyperLayer(nn.Module):
    """The far larger hypernetwork of mlagents, which makes a whole weight matrix for each agent."""

    def __init__(self, inputs: int, outputs: int, goal_size: int) -> None:
        super().__init__()
        self.hypernet = nn.Sequential(
            *(Linear(goal_size, outputs), nn.SiLU(), Linear(outputs, outputs), nn.SiLU()),
            nn.LayerNorm(outputs, elementwise_affine=False),
            Linear(outputs, inputs * outputs, gain=inputs**-0.5),
        )
        self.bias = nn.Parameter(torch.zeros(outputs))
        self._shape = -1, inputs, outputs

    def forward(self, features: Tensor, goal: Tensor) -> Tensor:
        return (features.unsqueeze(1) @ self.hypernet(goal).reshape(self._shape)).squeeze(1) + self.bias


class Dense(MixedPrecision):
    """The hidden layers. The first `goal_size` inputs may condition the last one."""

    def __init__(
        self, inputs: int, goal_size: int, settings: NetworkSettings, copies: int | None = None
    ) -> None:
        super().__init__()
        self.goal_size = goal_size
        self.size = inputs
        self._copies = copies or 1
        self.layers = nn.ModuleList()
        hyper = goal_size > 0 and settings.goal_conditioning_type == "hyper"
        self.conditioned = hyper and bool(settings.dense_sizes)
        for depth, size in enumerate(settings.dense_sizes, start=1):
            conditioned = hyper and depth == len(settings.dense_sizes)
            if conditioned and settings.stock_layers and copies is None:
                self.layers.append(StockHyperLayer(self.size, size, goal_size))
            elif conditioned:
                self.layers.append(HyperLayer(self.size, size, goal_size, copies))
            else:
                self.layers.append(Linear(self.size, size, copies=copies))
            if settings.layer_norm:
                self.layers.append(nn.LayerNorm(size, elementwise_affine=False))
            self.layers.append(ACTIVATIONS[settings.activation or "swish"]())
            self.size = size
        self._steps = list(self.layers)
        self._largest = max((a * b for a, b in pairwise(settings.dense_sizes)), default=0)

    def forward(self, features: Tensor) -> Tensor:
        rows = math.prod(features.shape[:-1]) // self._copies
        if not (self.in_bfloat16 and rows * self._largest > _TOO_SMALL_TO_CAST):
            return self._through(self._steps, features, features)
        # The first layer keeps the full precision of the observations.
        first, *others = self._steps
        hidden = self._through([first], features, features).bfloat16()
        with torch.autocast(features.device.type, torch.bfloat16):
            return self._through(others, hidden, features).float()

    def _through(self, layers: list[nn.Module], hidden: Tensor, features: Tensor) -> Tensor:
        for layer in layers:
            if type(layer) in (HyperLayer, StockHyperLayer):
                hidden = layer.forward(hidden, features[..., : self.goal_size])
            else:
                hidden = layer.forward(hidden)  # calling the module would cost as much as a small layer
        return hidden

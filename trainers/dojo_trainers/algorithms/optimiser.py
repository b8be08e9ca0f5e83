"""Optimisers over one flat tensor, so that a step is a few operations however many layers there are."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Generic, Literal, TypeVar

import torch
from torch import Tensor, nn

from dojo_trainers.maths.optimisers import centred_rmsprop_direction

Method = Literal["adam", "sgd", "rmsprop"]
Module = TypeVar("Module", bound=nn.Module)

_STALL_RATIO = 1000  # of the remembered gradient's length to the latest one's


def flatten(parameters: list[nn.Parameter]) -> Tensor:
    """Moves parameters into one tensor, of which each becomes a view.

    Those that lie end to end already stay there, so that a second optimiser can share them.
    """
    first, sizes = parameters[0].detach(), [parameter.numel() for parameter in parameters]
    if first.untyped_storage().nbytes() >= (first.storage_offset() + sum(sizes)) * first.element_size():
        weights = first.as_strided([sum(sizes)], [1])
        pairs = zip(weights.split(sizes), parameters, strict=True)
        if all(place.data_ptr() == parameter.data_ptr() for place, parameter in pairs):
            return weights
    weights = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(weights, parameters)
    return weights


def trainable(module: nn.Module) -> list[nn.Parameter]:
    """Without the parameters of parts that bring their own optimiser."""
    taken = {each for part in module.modules() if isinstance(part, Optimiser) for each in part.trained}
    return [each for each in module.parameters() if each.requires_grad and each not in taken]


class Optimiser(nn.Module):
    """A module only so that its state is saved with the networks."""

    mean: Tensor
    square: Tensor
    steps: Tensor
    flat_gradient: Tensor
    _holding: Tensor

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        method: Method = "adam",
        max_grad_norm: float | None = None,
        rmsprop_decay: float = 0.95,
        rmsprop_epsilon: float = 0.01,
    ) -> None:
        super().__init__()
        self.trained = list(parameters)
        self.weights = flatten(self.trained)
        self.method = method
        self.max_grad_norm = max_grad_norm
        self.rmsprop = rmsprop_decay, rmsprop_epsilon
        self.register_buffer("mean", torch.zeros_like(self.weights))
        self.register_buffer("square", torch.zeros_like(self.weights))
        self.register_buffer("steps", self.weights.new_zeros(()))
        self.register_buffer("flat_gradient", torch.zeros_like(self.weights), persistent=False)
        self._held, self._decayed, self._weight_decay = 0, 0, 0.0
        self.register_buffer("_holding", self.weights.new_zeros((), dtype=torch.bool), persistent=False)

    def decay(self, count: int, weight_decay: float) -> None:
        """Shrinks the first `count` weights at each step, as AdamW does. Call it before any step is taped."""
        self._decayed, self._weight_decay = count, weight_decay

    def hold(self, count: int) -> None:
        """Keeps the first `count` weights still until `release`. Call it before any step is taped."""
        self._held = count
        self._holding.fill_(True)

    def release(self) -> None:
        self._holding.fill_(False)

    def minimise(self, loss: Tensor, learning_rate: Tensor | float) -> None:
        self.step(self.gradient(loss), learning_rate)

    def gradient(self, loss: Tensor) -> Tensor:
        """Flat, no longer than `max_grad_norm`, and overwritten by the next."""
        parts = torch.autograd.grad(loss, self.trained, materialize_grads=True)
        with torch.no_grad():  # the zeros that stand in for an unused parameter ask for a gradient
            gradient = torch.cat([part.reshape(-1) for part in parts], out=self.flat_gradient)
        if self.max_grad_norm is not None:
            square = gradient.dot(gradient)
            # A length that overflows would scale the gradient to 0 unnoticed. Adding 0 x inf makes it NaN.
            gradient.mul_(square.rsqrt().mul_(self.max_grad_norm).clamp_(max=1).add_(square, alpha=0))
        return gradient

    def step(self, gradient: Tensor, learning_rate: Tensor | float) -> None:
        """In a taped function, a learning rate that changes must be a tensor, on the CPU."""
        if not self._held:
            self._step(gradient, learning_rate)
            return
        # The step is undone and not left out, so that Adam knows the size of these gradients at the release.
        held = self.weights[: self._held]
        before = held.clone()
        self._step(gradient, learning_rate)
        held.copy_(torch.where(self._holding, before, held))

    def _step(self, gradient: Tensor, learning_rate: Tensor | float) -> None:
        weights = self.weights
        if isinstance(learning_rate, Tensor) and learning_rate.device != weights.device:
            learning_rate = float(learning_rate)
        if self._weight_decay:
            weights[: self._decayed].mul_(1 - self._weight_decay * learning_rate)
        if self.method == "sgd":
            weights.sub_(gradient * learning_rate)
        elif self.method == "rmsprop":
            direction = centred_rmsprop_direction(gradient, self.mean, self.square, *self.rmsprop)
            weights.sub_(direction.mul_(learning_rate))
        else:
            # The kernel of Adam(fused=True), whose wrapper takes longer than a small network's step.
            torch._fused_adam_(
                [weights], [gradient], [self.mean], [self.square], [], [self.steps.add_(1)],
                lr=learning_rate, beta1=0.9, beta2=0.999, eps=1e-8,
                weight_decay=0.0, amsgrad=False, maximize=False,
            )  # fmt: skip

    def is_stalled(self) -> bool:
        """Whether Adam divides by a huge gradient of the past, which takes it some 10,000 steps to forget."""
        if self.method != "adam":
            return False
        remembered = self.square.sum() / (1 - 0.999**self.steps)
        return bool(remembered > _STALL_RATIO**2 * self.flat_gradient.dot(self.flat_gradient).clamp(min=1))

    def restart(self) -> None:
        for state in (self.mean, self.square, self.steps):
            state.zero_()


class Target(nn.Module, Generic[Module]):
    """A slow copy of a network, from which steady targets are computed."""

    def __init__(self, network: Module) -> None:
        super().__init__()
        self.network = deepcopy(network)
        self.weights = flatten(trainable(self.network))
        self.requires_grad_(False)

    def follow(self, weights: Tensor, tau: float) -> None:
        """Moves by `tau` towards the flat weights of the original: at 1, all the way."""
        self.weights.lerp_(weights, tau)

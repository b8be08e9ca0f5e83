"""What lets the values of a branch depend on the actions of the branches before it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from dojo_trainers.networks.dense import Linear

UNITS = 64


class Coupling(nn.Module):
    """One hidden layer over the state and the actions chosen so far. It adds nothing until it has learned."""

    numbers: Tensor

    def __init__(self, inputs: int, branches: Sequence[int], width: int) -> None:
        """Each action has `width` outputs."""
        super().__init__()
        self.state = Linear(inputs, UNITS)
        self.chosen = nn.ModuleList(Linear(size, UNITS, gain=size**0.5, bias=False) for size in branches[:-1])
        self.own = nn.ModuleList(Linear(UNITS, size * width, gain=0.0) for size in branches[1:])
        self.shared = Linear(UNITS, width, gain=0.0)  # what the earlier actions are worth, whatever follows
        self.register_buffer("numbers", torch.arange(max(branches), dtype=torch.float32), persistent=False)
        self._branches, self._width = branches, width

    def after(self, context: Tensor, branch: int, action: Tensor) -> tuple[Tensor, Tensor]:
        """The context once `branch` takes `action`, and what that adds to the outputs of the next branch.

        The first context is `state` of the features.
        """
        one_hot = (action.float() == self.numbers[: self._branches[branch]]).float()
        context = context + self.chosen[branch].forward(one_hot)
        hidden = silu(context)
        own, shared = self.own[branch].forward(hidden), self.shared.forward(hidden)
        if self._width == 1:
            return context, own + shared
        return context, own.reshape(-1, self._branches[branch + 1], self._width) + shared.unsqueeze(1)

    def _load_from_state_dict(self, tensors: dict[str, Tensor], prefix: str, *others: Any) -> None:
        """A checkpoint of release 0.2.0 has no coupling, and plays the same with an untrained one."""
        if not any(name.startswith(prefix) for name in tensors):
            tensors.update(self.state_dict(prefix=prefix))
        super()._load_from_state_dict(tensors, prefix, *others)

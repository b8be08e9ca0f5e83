"""The arguments of many calls at once, such as the minibatches of an epoch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from dojo_trainers.tape.recording import tensors_in, with_tensors


@dataclass(frozen=True)
class Picks:
    """Stands for `source[rows[0]]` in the first call, `source[rows[1]]` in the second, and so on."""

    source: Tensor
    rows: Tensor  # integers [calls, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        """In one call."""
        return (*self.rows.shape[1:], *self.source.shape[1:])

    @property
    def dtype(self) -> torch.dtype:
        return self.source.dtype

    def of_call(self, call: int) -> Tensor:
        return self.source.index_select(0, self.rows[call].flatten()).view(self.shape)


def call_count(arguments: Any) -> int:
    return next((len(picks.rows) for picks in tensors_in(arguments, Picks)), 1)


def of_call(arguments: Any, call: int) -> Any:
    return with_tensors(arguments, lambda picks: picks.of_call(call), Picks)


def each_call(arguments: Any) -> Iterator[Any]:
    return (of_call(arguments, call) for call in range(call_count(arguments)))


def joined(results: Sequence[Any], join: Any = torch.cat) -> Any:
    """Results that are nested alike, as one."""
    columns = zip(*map(tensors_in, results), strict=True)
    return with_tensors(results[0], lambda _: join(next(columns)))

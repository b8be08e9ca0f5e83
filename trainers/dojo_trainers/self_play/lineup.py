"""Which frozen policy plays where."""

from collections.abc import Mapping
from typing import NamedTuple

from torch import Tensor

from dojo_trainers.self_play.games import Side

Weights = Mapping[str, Tensor]  # an actor's state, which is never written to


class FrozenPolicy(NamedTuple):
    weights: Weights
    epsilon: float | None  # as `act` takes it


Lineup = Mapping[Side, FrozenPolicy]  # a side that is not in it learns

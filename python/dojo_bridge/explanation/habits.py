"""Which actions a model takes."""

from dataclasses import dataclass

import numpy as np

from dojo_bridge.evaluation.scorer import Moment
from dojo_bridge.evaluation.watchers import ActionChanges
from dojo_sims.game import Actions, GameSpec

SATURATED = 0.95  # of a continuous action's limit
BINS = 21  # of a histogram from -1 to 1
_BATCH = 1024  # decisions that are counted at once


@dataclass(frozen=True)
class ContinuousHabit:
    name: str
    change_share: float
    mean_change: float
    mean: float
    saturation: float
    histogram: list[float]


@dataclass(frozen=True)
class BranchHabit:
    name: str
    change_share: float
    shares: list[float]  # of the decisions, for each choice
    allowed: list[float]  # the share of decisions in which no mask forbade it


@dataclass(frozen=True)
class Habits:
    decisions: int
    change_share: float
    continuous: list[ContinuousHabit]
    branches: list[BranchHabit]


def action_names(spec: GameSpec) -> list[str]:
    """Numbered as `ContinuousActions` and `DiscreteActions` are in C#."""
    continuous = [f"continuous action {index}" for index in range(spec.continuous_size)]
    return continuous + [f"branch {index}" for index in range(len(spec.branches))]


class ActionCounter:
    """A watcher that counts every decision."""

    def __init__(self) -> None:
        self._changes = ActionChanges()
        self._waiting: list[Moment] = []
        self._sums: dict[str, np.ndarray] = {}
        self._decisions = 0

    def __call__(self, moment: Moment) -> None:
        self._changes(moment)
        if not moment.ended:
            if len(self._waiting) == _BATCH:
                self._count()
            self._waiting.append(moment._replace(observations=[]))

    def habits(self) -> Habits:
        spec = self._waiting[0].spec
        self._count()
        means = {name: total / self._decisions for name, total in self._sums.items()}
        names, changes, size = action_names(spec), self._changes.shares.tolist(), spec.continuous_size
        columns = self._changes.distances, means["value"], means["saturated"], means["bins"]
        continuous = map(ContinuousHabit, names[:size], changes, *(column.tolist() for column in columns))
        shares, allowed = (
            [part.tolist() for part in np.split(means[name], np.cumsum(spec.branches, dtype=int))]
            for name in ("chosen", "allowed")
        )
        branches = map(BranchHabit, names[size:], changes[size:], shares, allowed)
        return Habits(self._decisions, self._changes.share, list(continuous), list(branches))

    def _count(self) -> None:
        moments, self._waiting = self._waiting, []
        branches = np.array(moments[0].spec.branches, int)
        continuous, discrete = stack_actions(moments)
        bins = ((continuous + 1) / 2 * BINS).clip(0, BINS - 1).astype(int)
        choices = discrete.astype(int) + branches.cumsum() - branches
        sums = {
            "value": continuous.sum(axis=0, dtype=float),
            "saturated": (np.abs(continuous) >= SATURATED).sum(axis=0),
            "bins": (bins[..., None] == np.arange(BINS)).sum(axis=0),
            "chosen": np.bincount(choices.ravel(), minlength=branches.sum()),
            "allowed": stack_masks(moments).sum(axis=0),
        }
        self._sums = {name: self._sums.get(name, 0) + total for name, total in sums.items()}
        self._decisions += len(moments)


def stack_actions(moments: list[Moment]) -> Actions:
    return Actions(*map(np.array, zip(*(moment.actions for moment in moments), strict=True)))


def stack_masks(moments: list[Moment]) -> np.ndarray:
    everything = np.ones(sum(moments[0].spec.branches), bool)
    return np.array([everything if moment.masks is None else moment.masks for moment in moments])

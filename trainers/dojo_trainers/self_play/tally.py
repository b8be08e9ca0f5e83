"""Wins, draws and losses, and how far they can be trusted."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

from dojo_trainers.self_play.outcomes import DRAW, LOSS, WIN


class Tally(NamedTuple):
    wins: int = 0
    draws: int = 0
    losses: int = 0
    cut_off: int = 0  # the draws that `max_steps` made

    @classmethod
    def of(cls, results: Sequence[float], cut_off: int = 0) -> "Tally":
        return cls(results.count(WIN), results.count(DRAW), results.count(LOSS), cut_off)

    @classmethod
    def total(cls, tallies: Sequence["Tally"]) -> "Tally":
        return cls(*map(sum, zip(*tallies, strict=True)))

    @property
    def swapped(self) -> "Tally":
        """As the other side sees it."""
        return self._replace(wins=self.losses, losses=self.wins)

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def score(self) -> float:
        """The share of the points, where a draw is half a win."""
        return (self.wins + self.draws / 2) / self.games

    @property
    def decided_share(self) -> float | None:
        """The share won of the games that were not drawn."""
        return self.wins / (self.wins + self.losses) if self.draws < self.games else None

    @property
    def standard_error(self) -> float:
        padded = self._padded
        return math.sqrt(((padded.wins + padded.draws / 4) / padded.games - padded.score**2) / padded.games)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of the score."""
        centre, margin = self._padded.score, NormalDist().inv_cdf(0.975) * self.standard_error
        return max(centre - margin, 0.0), min(centre + margin, 1.0)

    @property
    def _padded(self) -> "Tally":
        """Two more wins and losses (Agresti and Coull 1998), so that a clean sweep still leaves a doubt."""
        return self._replace(wins=self.wins + 2, losses=self.losses + 2)

"""The outcome of some episodes, and how far it can be trusted."""

import math
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from statistics import fmean

import numpy as np


@dataclass
class Score:
    """Episodes are listed in the order in which they ended."""

    rewards: list[float] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)  # in decisions
    cut_off: int = 0  # how many were ended by `max_steps` rather than by the game
    stats: dict[str, list[float]] = field(default_factory=dict)  # all that the game reported meanwhile
    # For each episode, its own and its group's reward together, and a number that rises in the order of
    # beginning. Those that a group began together share it.
    totals: list[tuple[int, float]] = field(default_factory=list)

    @property
    def mean(self) -> float:
        return float(np.mean(self.rewards))

    @property
    def deviation(self) -> float | None:
        """The sample standard deviation, which one episode does not have."""
        return float(np.std(self.rewards, ddof=1)) if len(self.rewards) > 1 else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Student's 95% confidence interval for the mean."""
        if self.deviation is None:
            return None
        count = len(self.rewards)
        margin = student_quantile(count - 1) * self.deviation / math.sqrt(count)
        return self.mean - margin, self.mean + margin

    @property
    def by_game(self) -> list[float]:
        """What training maximises, in the order of beginning. A group's members count once, by their mean."""
        games = groupby(sorted(self.totals), key=itemgetter(0))
        return [fmean(total for _, total in members) for _, members in games]

    def extend(self, later: "Score") -> None:
        self.totals += [(len(self.rewards) + game, total) for game, total in later.totals]
        self.rewards += later.rewards
        self.lengths += later.lengths
        self.cut_off += later.cut_off
        for name, values in later.stats.items():
            self.stats.setdefault(name, []).extend(values)

    @property
    def mean_stats(self) -> dict[str, float]:
        return {name: float(np.mean(values)) for name, values in sorted(self.stats.items())}


def normalised_score(model: Score, random: Score, scripted: Score) -> float | None:
    """0 at random play and 100 at the scripted player's level (after Mnih et al. 2015, figure 3)."""
    span = scripted.mean - random.mean
    return 100 * (model.mean - random.mean) / span if span > 0 else None


def student_quantile(freedom: float, confidence: float = 0.95) -> float:
    """The t within which this share lies. SciPy is too large a dependency for this one number.

    With t = sqrt(freedom) tan(angle), the density is cos(angle) ** (freedom - 1) on a bounded range.
    """
    edges = np.linspace(0, math.pi / 2, 100_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(confidence * mass[-1], mass, edges[1:]))

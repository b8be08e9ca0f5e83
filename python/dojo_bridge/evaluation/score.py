"""The outcome of some episodes, and how far it can be trusted."""

import math
from dataclasses import dataclass, field

import numpy as np


@dataclass
class Score:
    """Episodes are listed in the order in which they ended."""

    rewards: list[float] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)  # in decisions
    cut_off: int = 0  # how many were ended by `max_steps` rather than by the game
    stats: dict[str, list[float]] = field(default_factory=dict)  # all that the game reported meanwhile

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
        margin = _student_quantile(count - 1) * self.deviation / math.sqrt(count)
        return self.mean - margin, self.mean + margin

    @property
    def mean_stats(self) -> dict[str, float]:
        return {name: float(np.mean(values)) for name, values in sorted(self.stats.items())}


def normalised_score(model: Score, random: Score, scripted: Score) -> float | None:
    """0 at random play and 100 at the scripted player's level (after Mnih et al. 2015, figure 3)."""
    span = scripted.mean - random.mean
    return 100 * (model.mean - random.mean) / span if span > 0 else None


def _student_quantile(freedom: int) -> float:
    """The t that leaves 5% in both tails. SciPy is too large a dependency for this one number.

    With t = sqrt(freedom) tan(angle), the density is cos(angle) ** (freedom - 1) on a bounded range.
    """
    edges = np.linspace(0, math.pi / 2, 100_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, edges[1:]))

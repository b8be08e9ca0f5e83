"""The outcome of some episodes, and how far it can be trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np


@dataclass
class Score:
    """An episode's reward is the agent's own plus its group's. They are in the order in which they began."""

    rewards: list[float] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)  # in decisions
    cut_off: int = 0  # how many were ended by `max_steps` rather than by the game
    stats: dict[str, list[float]] = field(default_factory=dict)  # all that the game reported meanwhile
    games: list[int] | None = None  # a number for each episode, which teammates share
    timed_out: int = 0  # how many ran into the game's Max Step or into `max_steps`

    @property
    def mean(self) -> float:
        return float(np.mean(self.rewards))

    @property
    def deviation(self) -> float | None:
        """The sample standard deviation, which one episode does not have."""
        return deviation_of(self.rewards) if len(self.rewards) > 1 else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval for the mean."""
        return student_interval(self.by_game)

    @property
    def standard_error(self) -> float:
        """Of the mean. It needs two games."""
        return standard_error_of(self.by_game)

    def lead_over(self, other: "Score") -> "Score":
        """Episode by episode. Teammates are those of the score that tells more games apart."""
        games = max(self.games, other.games, key=lambda games: len(set(games or ())))
        return Score(np.subtract(self.rewards, other.rewards).tolist(), games=games)

    @property
    def by_game(self) -> list[float]:
        """Independent samples with the same mean: teammates count once, weighed by how many they are."""
        if self.games is None:
            return self.rewards
        places = np.unique(self.games, return_inverse=True)[1]
        leads = np.bincount(places, np.subtract(self.rewards, self.mean))
        return (self.mean + leads * len(leads) / len(self.rewards)).tolist()

    @property
    def mean_stats(self) -> dict[str, float]:
        return {name: float(np.mean(values)) for name, values in sorted(self.stats.items())}


def number_text(value: float) -> str:
    return f"{value:.2e}" if 1e-12 < abs(value) < 1e-3 else f"{value:.3f}"


def normalised_score(model: Score, random: Score, scripted: Score) -> float | None:
    """0 at random play and 100 at the scripted player's level (after Mnih et al. 2015, figure 3)."""
    span = scripted.mean - random.mean
    return 100 * (model.mean - random.mean) / span if span > 0 else None


def deviation_of(samples: Sequence[float]) -> float:
    """The sample standard deviation. Of equal samples it is exactly 0, which rounding would spoil."""
    return float(np.std(samples, ddof=1)) if np.ptp(samples) else 0.0


def standard_error_of(samples: Sequence[float]) -> float:
    """Of the mean of independent samples."""
    return deviation_of(samples) / math.sqrt(len(samples))


def student_interval(samples: Sequence[float], confidence: float = 0.95) -> tuple[float, float] | None:
    """For the mean of independent samples. One sample has none."""
    if (count := len(samples)) < 2:
        return None
    mean = float(np.mean(samples))
    margin = student_quantile(count - 1, confidence) * standard_error_of(samples)
    return mean - margin, mean + margin


@lru_cache
def student_quantile(freedom: float, confidence: float = 0.95) -> float:
    """The t within which this share lies. SciPy is too large a dependency for this one number.

    With t = sqrt(freedom) tan(angle), the density is cos(angle) ** (freedom - 1) on a bounded range.
    """
    edges = np.linspace(0, math.pi / 2, 100_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(confidence * mass[-1], mass, edges[1:]))

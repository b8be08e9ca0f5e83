"""What a stretch of play says of the reward of an episode, though some episodes have not ended."""

from typing import NamedTuple

import numpy as np

FEWEST_EPISODES = 5  # that say anything of a model


class Episodes(NamedTuple):
    rewards: np.ndarray
    lengths: np.ndarray  # in steps whose outcome is known


class Estimate(NamedTuple):
    mean: float
    standard_error: float
    unfinished_share: float = 0.0  # of the weight, on episodes that have outlasted all that ended

    @property
    def cautious(self) -> float:
        """So that a streak of luck counts for less."""
        return self.mean - self.standard_error


def plain_score(rewards: np.ndarray) -> Estimate:
    return Estimate(float(rewards.mean()), float(rewards.std() / len(rewards) ** 0.5))


def censored_score(ended: Episodes, under_way: Episodes, lengths_at_start: np.ndarray) -> Estimate:
    """Weighs each ended episode by the chance of ending at its length (Kaplan and Meier, 1958).

    Short episodes end first, so their plain mean misleads while play changes. The chance of outlasting
    them all goes to the episodes that have done so, with what they have earned so far. Those that were
    under way at the start say nothing of the lengths that they had passed by then.
    """
    lengths, places, endings = np.unique(ended.lengths, return_inverse=True, return_counts=True)
    reached = _at_least(np.append(ended.lengths, under_way.lengths), lengths)
    at_risk = np.maximum(reached - _at_least(lengths_at_start, lengths), endings)
    survival = np.cumprod(np.append(1.0, 1 - endings / at_risk))

    outlasting = under_way.rewards[under_way.lengths >= lengths.max(initial=0)]
    unfinished_share = float(survival[-1]) if len(outlasting) else 0.0
    rewards = np.append(ended.rewards, outlasting)
    weights = np.append(
        (survival[:-1] / at_risk)[places],
        np.full(len(outlasting), unfinished_share / max(len(outlasting), 1)),
    )
    mean = np.average(rewards, weights=weights)
    variance = np.average((rewards - mean) ** 2, weights=weights)
    return Estimate(float(mean), float(variance / len(rewards)) ** 0.5, unfinished_share)


def _at_least(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    return len(values) - np.searchsorted(np.sort(values), bounds)

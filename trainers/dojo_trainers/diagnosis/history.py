"""How the reward has moved over a run."""

import math
from typing import NamedTuple

from dojo_trainers.diagnosis.survey import Moments

_FEWEST = 10  # values on each side of a comparison
_STANDARD_ERRORS = 3


class Mark(NamedTuple):
    """The sums of all rewards up to a step."""

    step: int
    of_steps: Moments = Moments()
    of_episodes: Moments = Moments()


class RewardHistory:
    def __init__(self) -> None:
        self._marks = [Mark(0)]

    def add(self, mark: Mark) -> None:
        self._marks.append(mark)

    def has_risen(self) -> bool:
        """Whether the last third of the run clearly earns more than some beginning within the first third."""
        now = self._marks[-1]
        before = self._at(now.step * 2 // 3)
        early = [mark for mark in self._marks if mark.step <= now.step // 3]
        episodes = now.of_episodes - before.of_episodes
        if min(episodes.count, early[-1].of_episodes.count) >= _FEWEST:
            return any(_clearly_above(episodes, mark.of_episodes) for mark in early)
        # Good play may keep episodes from ending.
        return any(_clearly_above(now.of_steps - before.of_steps, mark.of_steps) for mark in early)

    def trend(self, since: int) -> tuple[float, float] | None:
        """The episodes' reward in the last third of the time `since` a step, and its gain for a step."""
        now = self._marks[-1]
        first, second = (self._at(since + (now.step - since) * third // 3) for third in (1, 2))
        earlier, later = second.of_episodes - first.of_episodes, now.of_episodes - second.of_episodes
        if first.step < since or min(earlier.count, later.count) < _FEWEST:
            return None
        return later.mean, (later.mean - earlier.mean) / ((now.step - first.step) / 2)

    def _at(self, step: int) -> Mark:
        return next(mark for mark in reversed(self._marks) if mark.step <= step)


def _clearly_above(later: Moments, earlier: Moments) -> bool:
    if min(later.count, earlier.count) < _FEWEST:
        return False
    variance = max(later.variance, earlier.variance) * (1 / later.count + 1 / earlier.count)
    rounding = 1e-4 * abs(earlier.mean)
    return later.mean - earlier.mean > _STANDARD_ERRORS * math.sqrt(variance) + rounding

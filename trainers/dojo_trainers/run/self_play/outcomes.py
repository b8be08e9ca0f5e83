"""Who has won: the side that earned more at the end of the game."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

WIN, DRAW, LOSS = 1.0, 0.5, 0.0


class Earned(NamedTuple):
    """An agent's own rewards plus its group's. For a group, the mean of those who played to the end."""

    last: float
    total: float


class Ending(NamedTuple):
    """How a game ended for a group, or for an agent that has none."""

    team: int
    earned: Earned
    interrupted: bool = False  # by a time limit
    counted: Sequence[str] = ()  # if the game is to be scored, the behavior of each who played to the end


class Outcome(NamedTuple):
    behaviors: Sequence[str]
    interrupted: bool
    by_last: float = DRAW
    by_total: float = DRAW


def results_of(outcomes: Sequence[Outcome], ends_decide: bool = False) -> list[float]:
    """The last rewards decide, so that shaping does not. Totals do where those have never told a winner."""
    ends_decide = ends_decide or any(outcome.by_last != DRAW for outcome in outcomes)
    return [outcome.by_last if ends_decide else outcome.by_total for outcome in outcomes]


def outcomes_of(endings: Sequence[Ending], team: int) -> Iterator[Outcome]:
    """For `team`, from all sides' endings of one game or of several.

    Unity does not say who played whom. But where one side earns the most the other earns the least, so they
    are paired in opposite order. A side that nobody ended with is compared with 0.
    """
    by_team: dict[int, list[Ending]] = defaultdict(list)
    for ending in sorted(endings, key=lambda each: each.earned):
        by_team[ending.team].append(ending)
    own = by_team.pop(team, [])
    yield from (Outcome(each.counted, True) for each in own if each.interrupted and each.counted)
    own = [each for each in reversed(own) if not each.interrupted]
    others = [[each for each in side if not each.interrupted] or side for side in by_team.values()]
    for place, ending in enumerate(own):
        if ending.counted:
            rivals = [side[int((place + 0.5) / len(own) * len(side))].earned for side in others]
            yield Outcome(ending.counted, False, *map(_result, ending.earned, max(rivals, default=(0, 0))))


def _result(own: float, rival: float) -> float:
    return DRAW if math.isclose(own, rival, rel_tol=1e-6) else WIN if own > rival else LOSS

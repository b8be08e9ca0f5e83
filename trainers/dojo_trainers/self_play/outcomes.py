"""Who has won: the side that earned more, at the end of the game if that is where it pays for a win."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

WIN, DRAW, LOSS = 1.0, 0.5, 0.0
_STANDS_OUT = 1.5  # times the next largest reward of its episode
_NEARLY_ALL = 0.9


class GameEnd(NamedTuple):
    """How a game ended for a group, or for an agent that has none.

    A reward is an agent's own plus its group's. For a group, it is the mean of those who played to the end.
    """

    team: int
    last: float
    total: float
    interrupted: bool = False  # by a time limit
    counted: Sequence[str] = ()  # if the game is to be scored, the behavior of each who played to the end


class Outcome(NamedTuple):
    behaviors: Sequence[str]
    interrupted: bool = False
    by_last: float = DRAW
    by_total: float = DRAW
    cut_off: bool = False  # by `max_steps`


class Referee:
    """Finds out whether a game pays for the win as it ends, or pays points on the way.

    In the first kind the last rewards decide, so that shaping does not. In the second the totals do.
    Where one reward stands out from its episode, it is mostly the last in the first kind, and seldom else.
    """

    def __init__(self) -> None:
        # Both are by whether a time limit ended the episode.
        self._episodes: Counter[bool] = Counter()
        self._votes_for_last: Counter[bool] = Counter()
        self._last_rewards_differ = False

    def note_episode(self, last: float, largest: float, next_largest: float, interrupted: bool) -> None:
        """Takes an agent's last reward, and the sizes of its two largest."""
        self._episodes[interrupted] += 1
        if largest > _STANDS_OUT * next_largest:
            self._votes_for_last[interrupted] += 1 if abs(last) == largest else -1

    def judge(self, ends: Sequence[GameEnd], team: int) -> list[Outcome]:
        """For `team`, from all sides' ends of one game or of several."""
        outcomes = [each for interrupted in (True, False) for each in _outcomes(ends, team, interrupted)]
        self._last_rewards_differ |= any(outcome.by_last != DRAW for outcome in outcomes)
        return outcomes

    def result(self, outcome: Outcome) -> float:
        """By all that is known of the game so far."""
        timed = self._episodes[True] > _NEARLY_ALL * self._episodes.total()  # the limit is the usual end
        if not (self._last_rewards_differ and self._votes_for_last[timed] > 0):
            return outcome.by_total
        return DRAW if outcome.interrupted and not timed else outcome.by_last


def _outcomes(ends: Sequence[GameEnd], team: int, interrupted: bool) -> Iterator[Outcome]:
    """Of the games that a time limit has ended, or of the others."""
    by_team: dict[int, list[GameEnd]] = defaultdict(list)
    for end in ends:
        by_team[end.team].append(end)
    own = [end for end in by_team.pop(team, []) if end.interrupted == interrupted]
    others = [[end for end in side if end.interrupted == interrupted] or side for side in by_team.values()]
    by_last = _results([end.last for end in own], [[end.last for end in side] for side in others])
    by_total = _results([end.total for end in own], [[end.total for end in side] for side in others])
    for end, last, total in zip(own, by_last, by_total, strict=True):
        yield Outcome(end.counted, interrupted, last, total)


def _results(own: Sequence[float], others: Sequence[Sequence[float]]) -> list[float]:
    """Of each of a team's rewards, against the best of the other teams, or against 0 if none has ended.

    Unity does not say who played whom. But where one side earns the most the other earns the least, so they
    are paired in opposite order.
    """
    results, others = [DRAW] * len(own), list(map(sorted, others))
    for rank, game in enumerate(sorted(range(len(own)), key=lambda game: -own[game])):
        rival = max((side[int((rank + 0.5) / len(own) * len(side))] for side in others), default=0.0)
        if not math.isclose(own[game], rival, rel_tol=1e-6):
            results[game] = WIN if own[game] > rival else LOSS
    return results

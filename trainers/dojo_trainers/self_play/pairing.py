"""Gathering the endings that belong to the same games, though the sides may end in different messages."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from dojo_trainers.self_play.outcomes import GameEnd


class TimedEnd(NamedTuple):
    """Time is counted in one player's messages."""

    end: GameEnd
    number: int  # of the games that its group or agent had ended before
    time: int
    length: int
    turn: float  # the mean time between two of its decisions


class Pairing:
    """For one player. Both sides of an area have played equally many games, so endings wait by that count."""

    def __init__(self) -> None:
        self.places: dict[int, int] = {}  # by team, the most games that it has been in at once
        self._waiting: dict[int, list[TimedEnd]] = defaultdict(list)
        self._together = -2  # above 0 once the sides of a game seem to end in one message

    def add(self, endings: Sequence[TimedEnd], time: int) -> list[list[GameEnd]]:
        """Takes those of one message. Returns lists in which every game has all its sides."""
        balanced = bool(endings) and self._is_balanced(endings)
        if balanced:  # equal rewards prove nothing, as these may be the winners of different games
            self._together += len({each.end.last for each in endings}) > 1
        elif endings:
            self._together -= 3  # in a scene of many areas, a message is often balanced by chance
        whole = []
        if balanced and self._together > 0:
            whole.append(endings)
        else:
            for each in endings:
                self._waiting[each.number].append(each)
        for number in [number for number, pool in self._waiting.items() if self._is_whole(pool, time)]:
            whole.append(self._waiting.pop(number))
        return [[each.end for each in pool] for pool in whole]

    def stop_counting(self) -> None:
        """Those that wait are still paired, and not scored."""
        for pool in self._waiting.values():
            pool[:] = [each._replace(end=each.end._replace(counted=())) for each in pool]

    def _shares(self, endings: Sequence[TimedEnd]) -> set[float]:
        counts = Counter(each.end.team for each in endings)
        return {counts[team] / places for team, places in self.places.items()}

    def _is_balanced(self, endings: Sequence[TimedEnd]) -> bool:
        return len(self._shares(endings)) == 1

    def _is_whole(self, pool: Sequence[TimedEnd], time: int) -> bool:
        """The other side gets two turns to end, or the time of a whole game if it is plainly missing."""
        shares = self._shares(pool)
        if min(shares) >= 1 or max(shares) >= 3:  # new agents have no count, so theirs would pile up
            return True
        missing = len(shares) > 1
        return all(time > each.time + 2 * each.turn + missing * each.length for each in reversed(pool))

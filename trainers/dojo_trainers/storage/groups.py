"""Who played with whom in an experience, as row numbers, so that no observation is stored twice."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dojo_trainers.experience import NO_GROUP, Ending, Experience

NOBODY = -1


class Carry(NamedTuple):
    """The episodes that go on in the next experience."""

    episodes: np.ndarray = np.empty(0, np.int64)
    rewards: np.ndarray = np.empty(0)  # what their mates have earned since their last row
    totals: np.ndarray = np.empty(0)  # of their steps' rewards so far


class Groups:
    """A moment is a tick at which a member of a group reported. It holds the latest row of each member.

    `members` is [moments, size of the largest group], filled up with NOBODY. `moments` and `places`
    say where in it each row first stands. The other arrays have one entry for each step:

    - `rewards`: the agent's own, its mates' own and its group's.
    - `next_rows`: the row to which the step leads. If the agent leaves before its group is done, that
      is the next row of its heir, the mate who stays longest. So it is credited with what comes later.
    - `terminal`: whether all is over at that row.
    - `successors`: the step that starts from that row, or NOBODY.
    """

    def __init__(self, experience: Experience, carry: Carry, reward_strength: float = 1.0) -> None:
        """`reward_strength` is the factor by which the rows' rewards have been scaled."""
        membership, steps, last_rows = experience.rows.membership, experience.step_rows, experience.last_rows
        assert membership is not None
        assert experience.under_way is not None
        self._experience, self._under_way = experience, experience.under_way
        self._group_rewards = (reward_strength * membership["group_reward"]).astype(np.float64)
        self._stretches = np.repeat(np.arange(len(last_rows)), experience.lengths + 1)
        carried, in_carry = _carried(experience, carry)

        # Rows that were carried over count as simultaneous, since the rows between them are gone.
        self._ticks = membership["tick"] - membership["tick"].min() + 1
        self._ticks[experience.first_rows[carried]] = 0
        self._span = int(self._ticks.max()) + 2
        starts, stops = self._lifetimes(membership)
        self._find_members(starts, stops)

        # Running sums of the members' own rewards, so that what a group earns in any span is a difference.
        own_rewards = (experience.rows.rewards - self._group_rewards)[steps + 1]
        at_start, at_stop = _sums_until(stops[steps], own_rewards, starts, stops)
        at_start[experience.first_rows[carried]] -= carry.rewards[in_carry]
        earned = at_stop - at_start
        self.rewards = (earned[steps] + self._group_rewards[steps + 1]).astype(np.float32)
        self.next_rows = steps + 1
        self._follow_heirs(at_start, at_stop)

        self.terminal = np.isin(self.next_rows, last_rows[experience.endings == Ending.TERMINAL])
        self.successors = np.searchsorted(steps, self.next_rows)
        self.successors[np.isin(self.next_rows, last_rows)] = NOBODY

        self.episode_rewards, self.carry = _totals(experience, carry, self.rewards, earned[last_rows])

    def credited(self) -> Experience:
        """For a learner of single agents, with these rewards. It writes to the rows that it was given.

        One who left early is cut off at what its heir saw next, so its last step is worth the group's future.
        """
        experience, steps = self._experience, self._experience.step_rows
        experience.rows.rewards[steps + 1] = self.rewards
        left = self.next_rows != steps + 1
        for sensor in experience.rows.observations:
            sensor[steps[left] + 1] = sensor[self.next_rows[left]]
        endings = experience.endings.copy()
        endings[self._stretches[steps[left]]] = np.where(
            self.terminal[left], Ending.TERMINAL, Ending.TIME_LIMIT
        )
        return replace(experience, endings=endings)

    def _lifetimes(self, membership: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From and until when each row is its agent's latest. Each group has its own span of times."""
        experience, last_rows = self._experience, self._experience.last_rows
        origins = self._numbered_groups(membership) * self._span
        starts, stops = origins + self._ticks, origins + np.roll(self._ticks, -1)
        stops[last_rows] = np.where(
            self._under_way,
            origins[last_rows] + self._span - 1,
            starts[last_rows] + (experience.endings != Ending.TERMINAL),
        )
        return starts, stops

    def _numbered_groups(self, membership: np.ndarray) -> np.ndarray:
        """An agent without a group is alone in one. An ending belongs to the group of the step before."""
        experience = self._experience
        groups, teams = (np.unique(membership[name], return_inverse=True)[1] for name in ("group", "team"))
        numbers = len(experience.lengths) + groups * (teams.max() + 1) + teams
        numbers = np.where(membership["group"] == NO_GROUP, self._stretches, numbers)
        ends = experience.last_rows[experience.endings != Ending.OPEN]
        numbers[ends] = numbers[ends - 1]
        return numbers

    def _find_members(self, starts: np.ndarray, stops: np.ndarray) -> None:
        times, self.moments = np.unique(starts, return_inverse=True)
        counts = np.searchsorted(times, stops) - self.moments  # of the moments at which each row is current
        rows, later = np.repeat(np.arange(len(starts)), counts), _count_up(counts)
        order = np.argsort(self.moments[rows] + later, kind="stable")
        rows, later = rows[order], later[order]
        moments = self.moments[rows] + later
        places = _count_up(np.bincount(moments))
        self.members = np.full((len(times), places.max(initial=0) + 1), NOBODY)
        self.members[moments, places] = rows
        self.places = np.zeros(len(starts), np.int64)
        self.places[rows[later == 0]] = places[later == 0]

    def _follow_heirs(self, at_start: np.ndarray, at_stop: np.ndarray) -> None:
        """Stretches the last step of each one who leaves early to the next row of its heir."""
        leavers, heirs = self._find_heirs()
        last_steps = np.searchsorted(self._experience.step_rows, leavers - 1)
        reported = ~np.isin(heirs, self._experience.last_rows)  # or else that row is yet to come
        self.next_rows[last_steps] = heirs + reported
        heirs, left_from = heirs[reported], leavers[reported] - 1
        group_rewards = self._heard_since(self._ticks[left_from], heirs + 1)
        self.rewards[last_steps[reported]] = at_stop[heirs] - at_start[left_from] + group_rewards

    def _find_heirs(self) -> tuple[np.ndarray, np.ndarray]:
        """The last rows of those whom a mate outlasts, and the row of that mate which was then current."""
        experience, last_rows = self._experience, self._experience.last_rows
        until = np.where(self._under_way, self._span, self._ticks[last_rows])
        # Of those that end in one report, one that left before the group was paid has heard of less.
        keys = until, np.abs(self._group_rewards[last_rows]), experience.endings == Ending.TIME_LIMIT
        lasting = np.unique(np.stack(keys, axis=1), axis=0, return_inverse=True)[1].reshape(-1)
        lasting_by_row = np.append(lasting[self._stretches], NOBODY)
        ends = last_rows[experience.endings != Ending.OPEN]
        mates = self.members[self.moments[ends] - 1]
        heirs = mates[np.arange(len(ends)), lasting_by_row[mates].argmax(axis=1)]
        outlasted = lasting_by_row[heirs] > lasting_by_row[ends]
        return ends[outlasted], heirs[outlasted]

    def _heard_since(self, ticks: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The group rewards that the agents of `rows` were told after `ticks`, up to those rows."""
        line = self._stretches * self._span + self._ticks
        firsts = np.searchsorted(line, self._stretches[rows] * self._span + ticks, side="right")
        sums = np.append(0, np.cumsum(self._group_rewards))
        return sums[rows + 1] - sums[firsts]


def credit(experience: Experience, carry: Carry, strength: float) -> tuple[Experience, np.ndarray, Carry]:
    """What `Groups` gives as `credited`, `episode_rewards` and `carry`, sparing its work if all are alone."""
    membership = experience.rows.membership
    assert membership is not None
    if (membership["group"] != NO_GROUP).any():
        groups = Groups(experience, carry, strength)
        return groups.credited(), groups.episode_rewards, groups.carry
    return experience, *_totals(experience, carry, experience.step_rewards, np.zeros(len(experience.lengths)))


def _carried(experience: Experience, carry: Carry) -> tuple[np.ndarray, ...]:
    """The places of the episodes that go on from the carry, in the experience and in the carry."""
    return np.intersect1d(experience.episodes, carry.episodes, assume_unique=True, return_indices=True)[1:]


def _totals(
    experience: Experience, carry: Carry, step_rewards: np.ndarray, unheard: np.ndarray
) -> tuple[np.ndarray, Carry]:
    """The rewards of the episodes that have ended, and the next carry, of which `unheard` are the rewards."""
    count, (carried, in_carry) = len(experience.lengths), _carried(experience, carry)
    totals = np.bincount(np.repeat(np.arange(count), experience.lengths), step_rewards, count)
    totals[carried] += carry.totals[in_carry]
    columns = (column[experience.under_way] for column in (experience.episodes, unheard, totals))
    return totals[experience.endings != Ending.OPEN], Carry(*columns)


def _count_up(counts: np.ndarray) -> np.ndarray:
    """From 0 for each of the counts: [2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _sums_until(times: np.ndarray, values: np.ndarray, *limits: np.ndarray) -> list[np.ndarray]:
    """For each limit, the sum of the values whose time is no later."""
    order = np.argsort(times)
    sums = np.append(0, np.cumsum(values[order]))
    return [sums[np.searchsorted(times[order], each, side="right")] for each in limits]

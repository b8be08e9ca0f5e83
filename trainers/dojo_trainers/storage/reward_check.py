"""Telling whether a resumed game still pays the rewards of its saved replay.

No setting shows a change in the game's code. So each new step is compared with the saved steps that are most
like it, and so are the last saved steps. If far more of the new ones are paid differently, the game changed.
"""

import math
from typing import NamedTuple

import numpy as np

from dojo_trainers.experience import Ending
from dojo_trainers.storage.replay import Replay

_FIRST_CHECK = 128  # new rows; each further check comes after twice as many, as some rewards are rare
_MOST_STEPS = 8192  # of each of the two that are compared
_LEVELS = 16  # of reward, judged apart so that a rare reward counts as much as a common one
_KNOWN_STEPS = 2048
_NEIGHBOURS = 5
_FEATURES = 128  # of a sensor, at most
_EVIDENCE = math.log(10_000)  # the odds against luck
_LEAST_RISE = 0.3  # in the share of steps that are paid differently


class _Neighbours(NamedTuple):
    distances: np.ndarray  # to each step's neighbours
    expected: np.ndarray  # their median reward
    surprising: np.ndarray  # its own reward lies outside of theirs


class RewardCheck:
    def __init__(self, replay: Replay) -> None:
        self.first_new_row = replay.written
        self._replay = replay
        self._next_check = _FIRST_CHECK

    def finds_change(self) -> bool:
        """Call it after each addition to the replay. It seldom does any work."""
        replay, first = self._replay, self.first_new_row
        if replay.written - first < self._next_check:
            return False
        self._next_check = 2 * (replay.written - first)
        saved, new = replay.slots_of(0, first), replay.slots_of(first, replay.written)
        # What an ending pays is plain even where its coming cannot be foreseen.
        saved_ends, new_ends = (slots[replay.endings[slots] == Ending.TERMINAL] for slots in (saved, new))
        return _paid_differently(replay, saved, new) or _paid_differently(replay, saved_ends, new_ends)


def _paid_differently(replay: Replay, saved: np.ndarray, new: np.ndarray) -> bool:
    held_out, new = min(len(saved) // 2, _MOST_STEPS, max(len(new), 1024)), new[-_MOST_STEPS:]
    if held_out < _NEIGHBOURS or not len(new):
        return False
    earlier, last = saved[:-held_out], saved[-held_out:]
    rewards = replay.rewards[np.concatenate([saved, new])]
    edges = np.linspace(rewards.min(), rewards.max(), _LEVELS + 1)[1:-1]
    known = _evenly_by_level(earlier, np.digitize(replay.rewards[earlier], edges))
    before, now = _compare(replay, last, known), _compare(replay, new, known)

    # A policy that improves comes to new places, whose rewards say nothing.
    familiar = now.distances <= np.quantile(before.distances, 0.9) + 1e-3
    for rewards_before, rewards_now in (
        (replay.rewards[last], replay.rewards[new]),
        (before.expected, now.expected),  # which shows a reward that has been taken out
    ):
        levels_before, levels_now = np.digitize(rewards_before, edges), np.digitize(rewards_now, edges)
        for level in np.unique(levels_now[familiar]):
            chosen = familiar & (levels_now == level)
            if _has_risen(before.surprising[levels_before == level], now.surprising[chosen]):
                return True
    return False


def _evenly_by_level(slots: np.ndarray, levels: np.ndarray) -> np.ndarray:
    groups = [slots[levels == level] for level in np.unique(levels)]
    return np.concatenate([group[:: len(group) * len(groups) // _KNOWN_STEPS + 1] for group in groups])


def _compare(replay: Replay, slots: np.ndarray, known: np.ndarray) -> _Neighbours:
    others = _features(replay, known)
    mean, scale = others.mean(0), others.std(0)
    scale = np.where(scale > 1e-6, scale, 1)
    others = (others - mean) / scale
    squares, parts = np.square(others).sum(1), []
    for part in np.array_split(slots, len(slots) // 512 + 1):
        own = (_features(replay, part) - mean) / scale
        distances = np.square(own).sum(1, keepdims=True) - 2 * own @ others.T + squares
        nearest = distances.argpartition(_NEIGHBOURS - 1)[:, :_NEIGHBOURS]
        paid, reward = replay.rewards[known[nearest]], replay.rewards[part]
        outside = ~np.isclose(reward, reward.clip(paid.min(1), paid.max(1)), rtol=0.01, atol=0)
        parts.append((np.take_along_axis(distances, nearest, 1).min(1), np.median(paid, 1), outside))
    return _Neighbours(*map(np.concatenate, zip(*parts, strict=True)))


def _features(replay: Replay, slots: np.ndarray) -> np.ndarray:
    """What was seen, and what was done."""
    columns = [
        store.read(slots).reshape(len(slots), -1) for store in replay.stores if all(store.sensor.shape)
    ]
    columns = [column[:, :: column.shape[1] // _FEATURES + 1] for column in columns]
    return np.hstack([*columns, np.tanh(replay.continuous[slots]), replay.discrete[slots]]).astype(np.float32)


def _has_risen(before: np.ndarray, now: np.ndarray) -> bool:
    """Whether the share of true values is clearly higher, by Chernoff's bound on the binomial."""
    usual = (before.sum() + math.sqrt(before.sum()) + 0.2) / (len(before) + 1)  # on the high side
    share = min(now.mean(), 1 - 1e-9)
    if share < usual + _LEAST_RISE:
        return False
    divergence = share * math.log(share / usual) + (1 - share) * math.log((1 - share) / (1 - usual))
    return len(now) * divergence > _EVIDENCE

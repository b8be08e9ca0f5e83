"""Keeping some of what was played from training, to measure on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

HELD_OUT_SHARE = 0.1


class Split(NamedTuple):
    training: np.ndarray  # rows
    held_out: np.ndarray
    whole_episodes: bool  # no episode has rows on both sides


def hold_out(episodes: Sequence[Sequence[int] | np.ndarray], seed: int) -> Split:
    """Neighbouring rows are nearly alike, so whole episodes are held out, or else the end of one."""
    shuffled = [episodes[place] for place in np.random.default_rng(seed).permutation(len(episodes))]
    rows, ends = np.concatenate(shuffled), np.cumsum([len(episode) for episode in shuffled])
    wanted = round(HELD_OUT_SHARE * len(rows))
    nearest = len(rows) - ends[np.abs(len(rows) - ends - wanted).argmin()]
    whole_episodes = bool(wanted / 2 <= nearest <= 2 * wanted)
    held_out = nearest if whole_episodes else wanted
    return Split(rows[:-held_out], rows[-held_out:], whole_episodes)

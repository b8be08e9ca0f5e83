"""Masks for the last observations of episodes that Max Step cut off, with which Unity sends none."""

from collections.abc import Sequence

import numpy as np
from torch import cdist, from_numpy

from dojo_trainers.storage.budget import observation_bytes
from dojo_trainers.storage.observations import ObservationStore
from dojo_trainers.storage.pictures import expand

_MOST_COMPARED = 1024
_MOST_BYTES = 1 << 20


def most_alike(
    stores: Sequence[ObservationStore], slots: np.ndarray, before: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """For each of `slots`, the slot whose mask it should take: the one with the nearest observation.

    A blocked action is never tried, so its value means nothing and must stay out of a target. The choice is
    among the decisions `before` those slots, which win a tie, and an even sample of those that are `known`.
    """
    count = min(
        _MOST_BYTES // observation_bytes([store.sensor for store in stores]), _MOST_COMPARED, len(known)
    )
    choices = np.concatenate([before, known[np.linspace(0, len(known) - 1, count, dtype=np.int64)]])
    compared = np.concatenate([slots, choices])
    seen = from_numpy(
        np.hstack([expand(store.read(compared)).reshape(len(compared), -1) for store in stores])
    )
    # Scaled, so that a flag counts beside metres.
    seen = (seen - seen.mean(0)) / (seen.amax(0) - seen.amin(0)).clamp(min=1e-6)
    distances = cdist(seen[: len(slots)], seen[len(slots) :], p=1).numpy()
    return np.where(distances.diagonal() <= distances.min(axis=1), before, choices[distances.argmin(axis=1)])

"""Pictures are kept as bytes. Any other observation stays float32."""

from collections.abc import Sequence

import numpy as np

_GREY_LEVELS = 3 * 255  # grey made from colour is the mean of three bytes


def compact(observations: np.ndarray) -> np.ndarray:
    """A batch of rank-3 floats as bytes if its values are those of pictures, else unchanged."""
    if observations.ndim != 4 or observations.dtype == np.uint8 or not observations.size:
        return observations
    if not (observations.min() >= 0 and observations.max() <= 1):
        return observations
    levels = observations * _GREY_LEVELS
    levels -= np.rint(levels)
    if np.abs(levels, out=levels).max() > 1e-3:
        return observations
    return np.rint(observations * 255).astype(np.uint8)


def shrunk(observations: np.ndarray, factor: int) -> np.ndarray:
    """The mean of each square of `factor` pixels a side. Bytes stay bytes, and a narrower edge is dropped."""
    if factor == 1:
        return observations
    height, width = (side - side % factor for side in observations.shape[2:])
    whole = observations[..., :height, :width]
    rows = sum((whole[:, :, at::factor] for at in range(1, factor)), whole[:, :, ::factor].astype(np.float32))
    means = sum((rows[..., at::factor] for at in range(1, factor)), rows[..., ::factor]) / factor**2
    return (np.rint(means) if whole.dtype == np.uint8 else means).astype(whole.dtype, order="C")


def expand(observations: np.ndarray) -> np.ndarray:
    return observations / np.float32(255) if observations.dtype == np.uint8 else observations


def concatenate(batches: Sequence[np.ndarray]) -> np.ndarray:
    """Batches of one sensor, as bytes only if all of them are."""
    if batches[0].ndim == 4 and any(batch.dtype != np.uint8 for batch in batches):
        batches = [expand(batch) for batch in batches]
    return np.concatenate(batches)

"""Measuring rivals in turns, so that a change in the machine's mood falls on all alike."""

import os
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

ROUNDS = int(os.environ.get("BENCHMARK_ROUNDS", 3))

Key = TypeVar("Key")


def medians(
    rivals: Mapping[Key, Callable[[int], float | tuple[float, ...]]], count: int = ROUNDS
) -> dict[Key, np.ndarray]:
    """Each rival takes a seed, and gives one figure or several."""
    rounds = [{name: measure(seed) for name, measure in rivals.items()} for seed in range(1, count + 1)]
    return {name: np.median([figures[name] for figures in rounds], axis=0) for name in rivals}

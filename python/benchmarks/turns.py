"""Measuring rivals in turns, so that a change in the machine's mood falls on all alike."""

import os
import sys
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

ROUNDS = int(os.environ.get("BENCHMARK_ROUNDS", 3))

Key = TypeVar("Key")


def medians(
    rivals: Mapping[Key, Callable[[int], float | tuple[float, ...]]], count: int = ROUNDS
) -> dict[Key, np.ndarray]:
    """Each rival takes a seed, and gives one figure or several. They are shown on stderr as they come."""
    figures: dict[Key, list[float | tuple[float, ...]]] = {name: [] for name in rivals}
    for seed in range(1, count + 1):
        for name, measure in rivals.items():
            figures[name].append(measure(seed))
            print(f"  {name}, seed {seed}: {np.round(figures[name][-1], 3).tolist()}", file=sys.stderr)
    return {name: np.median(values, axis=0) for name, values in figures.items()}

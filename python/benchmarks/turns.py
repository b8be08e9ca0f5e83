"""Measuring rivals in turns, so that a change in the machine's mood falls on all alike."""

import os
import sys
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

ROUNDS = int(os.environ.get("BENCHMARK_ROUNDS", 3))

Key = TypeVar("Key")
Rival = Callable[[int], float | tuple[float, ...]]  # takes a seed, and gives one figure or several


def medians(rivals: Mapping[Key, Rival], count: int = ROUNDS) -> dict[Key, np.ndarray]:
    return {name: spread[1] for name, spread in spreads(rivals, count).items()}


def spreads(rivals: Mapping[Key, Rival], count: int = ROUNDS) -> dict[Key, np.ndarray]:
    """The lowest, median and highest of each rival's figures, which are shown on stderr as they come."""
    figures: dict[Key, list[float | tuple[float, ...]]] = {name: [] for name in rivals}
    for seed in range(1, count + 1):
        for name, measure in rivals.items():
            figures[name].append(measure(seed))
            print(f"  {name}, seed {seed}: {np.round(figures[name][-1], 3).tolist()}", file=sys.stderr)
    # Not np.quantile, which gives NaN beside the infinite time of a run that never got there.
    return {
        name: np.array([summary(values, axis=0) for summary in (np.min, np.median, np.max)])
        for name, values in figures.items()
    }


def compare(title: str, rivals: Mapping[str, Rival], second: str = "score") -> None:
    """Prints each rival's steps a second beside the first one's, and its `second` figure if it gives one."""
    figures = {name: each.reshape(3, -1) for name, each in spreads(rivals).items()}
    peer = next(iter(figures.values()))[1, 0]
    for name, ((slowest, *_), (rate, *score), (fastest, *_)) in figures.items():
        line = f"{title}, {name}: {rate:,.0f} steps/s ({slowest:,.0f} to {fastest:,.0f}), {rate / peer:.2f}x"
        print(line + (f", {second} {score[0]:.4g}" if score else ""), flush=True)

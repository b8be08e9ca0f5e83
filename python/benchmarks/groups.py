"""`fast_poca` beside stock `poca` on escape: `python -m benchmarks.groups [escape] [speed] [memory]`."""

import math
import subprocess
import sys
import time
from functools import partial
from typing import Any

import numpy as np
import psutil

from benchmarks.runs import Driver, command, example, train
from benchmarks.turns import medians
from dojo_bridge.judging import play_sim

WON, MARK = "Escape/Won", 0.9
SIDES: dict[str, tuple[str, Driver]] = {"stock": ("poca", "learn"), "direct": ("fast_poca", "direct")}
# Those of Unity's DungeonEscape.
UNITY_SETTINGS: dict[str, Any] = {
    "hyperparameters": {"batch_size": 1024, "buffer_size": 10_240, "learning_rate": 3e-4},
    "network_settings": {"normalize": False, "hidden_units": 256},
    "summary_freq": 10_240,
    "max_steps": 4 * 10_240,
}


def measure(trainer: str, driver: Driver, seed: int, **changes: Any) -> tuple[float, ...]:
    """The last model's share of wins, the steps to the mark, decisions a second, and CPU seconds."""
    config = example("escape", "Escape", trainer_type=trainer, **changes)
    result = train(f"escape-{trainer}-{driver}-{seed}", config, "escape", driver=driver, seed=seed)
    steps, seconds, shares = result.curve(WON)
    reached = next((step for step, share in zip(steps, shares, strict=True) if share > MARK), math.inf)
    wins = play_sim(result.model, "escape", episodes=3000, agents=300, seed=1000).stats[WON]
    rate = (steps[-1] - steps[0]) / (seconds[-1] - seconds[0])
    return float(np.mean(wins)), reached, rate, result.cpu_seconds


def escape() -> None:
    sides = SIDES | {"plugin": ("fast_poca", "learn"), "ppo": ("fast_ppo", "direct")}
    figures = medians({side: partial(measure, *how) for side, how in sides.items()})
    for side, (wins, steps, rate, cpu_seconds) in figures.items():
        print(
            f"{sides[side][0]}, {sides[side][1]}: wins {wins:.1%}, over {MARK:.0%} at step {steps:,.0f}; "
            f"{rate:,.0f} decisions/s, {cpu_seconds:.0f} CPU seconds"
        )


def speed() -> None:
    figures = medians({side: partial(measure, *how, **UNITY_SETTINGS) for side, how in SIDES.items()})
    for side, (_, _, rate, cpu_seconds) in figures.items():
        print(f"Unity's settings, {side}: {rate:,.0f} decisions/s, {cpu_seconds:.0f} CPU seconds")


def peak_bytes(trainer: str, driver: Driver, buffer_size: int, seed: int) -> int:
    """Of the trainer's process, which fills one buffer and learns from it."""
    keys = {"buffer_size": buffer_size, "num_epoch": 1}
    config = example(
        "escape", "Escape", trainer_type=trainer, hyperparameters=keys, max_steps=buffer_size + 2000
    )
    arguments = command(f"escape-memory-{buffer_size}", config, "escape", driver=driver, agents=96, seed=seed)
    peak, process = 0, psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"This failed: {' '.join(arguments)}")
    return peak


def step_bytes(trainer: str, driver: Driver, small: int, large: int, seed: int) -> float:
    grown = peak_bytes(trainer, driver, large, seed) - peak_bytes(trainer, driver, small, seed)
    return grown / (large - small)


def memory() -> None:
    buffers = {"stock": (4000, 16_000), "direct": (20_000, 140_000)}  # large enough to stand out of the noise
    figures = medians({side: partial(step_bytes, *how, *buffers[side]) for side, how in SIDES.items()})
    for side, size in figures.items():
        print(f"{side}: {size:,.0f} bytes a step")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (escape, speed, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()

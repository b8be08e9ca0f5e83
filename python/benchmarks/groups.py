"""`fast_poca` beside stock `poca` on escape.

python -m benchmarks.groups [escape] [speed] [unity_speed] [memory]
"""

import math
import subprocess
import sys
import time
from functools import partial
from typing import Any

import numpy as np
import psutil

from benchmarks.runs import Driver, command, example, train
from benchmarks.turns import compare, medians
from dojo_bridge.judging import play_sim

WON, MARK = "Escape/Won", 0.9
SIDES: dict[str, tuple[str, Driver]] = {"stock": ("poca", "learn"), "direct": ("fast_poca", "direct")}
DUNGEON_ESCAPE: dict[str, Any] = {  # Unity's settings, where they bear on speed
    "hyperparameters": {"batch_size": 1024, "buffer_size": 10_240},
    "network_settings": {"normalize": False, "hidden_units": 256},
}


def wins_and_steps(trainer: str, driver: Driver, seed: int) -> tuple[float, float]:
    """The last model's share of wins, and the steps to the mark."""
    config = example("escape", "Escape", trainer_type=trainer)
    result = train(f"escape-{trainer}-{driver}-{seed}", config, "escape", driver=driver, seed=seed)
    steps, shares = result.curve(WON)
    reached = next((step for step, share in zip(steps, shares, strict=True) if share > MARK), math.inf)
    wins = play_sim(result.model, "escape", episodes=3000, agents=300, seed=1000).stats[WON]
    return float(np.mean(wins)), reached


def escape() -> None:
    sides = SIDES | {"ppo": ("fast_ppo", "direct")}
    figures = medians({how[0]: partial(wins_and_steps, *how) for how in sides.values()})
    for trainer, (wins, steps) in figures.items():
        print(f"{trainer}: wins {wins:.1%}, over {MARK:.0%} at step {steps:,.0f}")


def decisions_a_second(
    trainer: str, driver: Driver, changes: dict[str, Any], buffers: int, seed: int
) -> float:
    """From the middle of the first buffer to that of a later one, so that each has its update timed."""
    config = example("escape", "Escape", trainer_type=trainer, **changes)
    entry = config["behaviors"]["Escape"]
    half = entry["hyperparameters"]["buffer_size"] // 2
    entry |= {"summary_freq": half, "max_steps": (2 * buffers + 1) * half + 1}
    steps, seconds = train(f"escape-speed-{trainer}", config, "escape", driver=driver, seed=seed).timing(WON)
    return (steps[-1] - steps[0]) / (seconds[-1] - seconds[0])


def compare_speeds(title: str, changes: dict[str, Any], **buffers: int) -> None:
    rivals = {side: partial(decisions_a_second, *how, changes, buffers[side]) for side, how in SIDES.items()}
    compare(title, rivals)


def speed() -> None:
    compare_speeds("config/escape.yaml", {}, stock=4, direct=39)


def unity_speed() -> None:
    compare_speeds("DungeonEscape's settings", DUNGEON_ESCAPE, stock=1, direct=4)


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
    parts = {part.__name__: part for part in (escape, speed, unity_speed, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()

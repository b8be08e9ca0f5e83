"""Fills a replay with a million steps of 4x84x84, and reads the process's memory. It needs 8 GB free.

python -m benchmarks.replay_memory
"""

from collections.abc import Iterator

import numpy as np
import psutil

from dojo_trainers.experience import Ending, Experience, Rows
from dojo_trainers.spec import BehaviorSpec, SensorSpec
from dojo_trainers.storage.replay import Replay

EPISODE_STEPS = 100
CAPACITIES = {
    SensorSpec("StackingSensor_size4_Screen", (4, 84, 84)): 1_000_000,
    SensorSpec("Camera", (3, 84, 84)): 50_000,
}


def episodes(spec: BehaviorSpec, count: int) -> Iterator[Experience]:
    """Of noise, in which each picture is the one before moved on by a channel."""
    (sensor,), row_count = spec.sensors, EPISODE_STEPS + 1
    depth, *sides = sensor.shape
    frames = np.random.default_rng(0).integers(256, size=(row_count + depth, *sides), dtype=np.uint8)
    frames[: depth - 1] = 0
    pictures = np.array([frames[row : row + depth] for row in range(row_count)])
    rows = Rows.without_actions(spec, [pictures], np.zeros((row_count, 0)), np.zeros(row_count))
    for episode in range(count):
        yield Experience(rows, np.array([EPISODE_STEPS]), np.array([Ending.TERMINAL]), np.array([episode]))


def measure(sensor: SensorSpec, capacity: int) -> str:
    spec, process = BehaviorSpec((sensor,), branches=(4,)), psutil.Process()
    before = process.memory_info().rss
    replay = Replay(spec, [sensor], capacity)
    # A tenth more than fits, so that every ring has wrapped around.
    for experience in episodes(spec, round(1.1 * capacity / EPISODE_STEPS)):
        replay.add(experience)
    grown, steps = process.memory_info().rss - before, replay.start_count
    return f"{sensor}: {steps:,} steps in {grown / 1e9:.2f} GB, {grown / steps:,.0f} bytes a step"


if __name__ == "__main__":
    for sensor, capacity in CAPACITIES.items():
        print(measure(sensor, capacity), flush=True)

"""Decisions a second on 3DBall with Unity's settings, through the same headless player."""

from functools import partial
from typing import Any

from benchmarks.runs import Driver, example, train
from benchmarks.turns import medians

BUFFER = 12_000
BUFFERS = 4


def measure(trainer: str, driver: Driver, agents: int, seed: int, **changes: Any) -> tuple[float, float]:
    """Decisions a second, and the trainer's microseconds for each, from the first summary to the last.

    Every side makes the same updates in that time: three epochs over all but one of the buffers.
    """
    config = example("ppo", "3DBall", trainer_type=trainer, max_steps=BUFFERS * BUFFER, **changes)
    result = train(f"throughput-{trainer}-{driver}", config, "ball", driver=driver, agents=agents, seed=seed)
    steps, seconds, _ = result.curve()
    learned = (BUFFERS - 1) * BUFFER
    return (steps[-1] - steps[0]) / (seconds[-1] - seconds[0]), 1e6 * result.trainer_seconds() / learned


def bridge() -> None:
    for agents in (12, 128):
        sides: dict[str, tuple[str, Driver]] = {"stock": ("ppo", "learn"), "direct": ("fast_ppo", "direct")}
        rivals = {
            (side, threaded): partial(measure, trainer, driver, agents, threaded=threaded)
            for side, (trainer, driver) in sides.items()
            for threaded in (False, True)
        }
        rivals["plugin", False] = partial(measure, "fast_ppo", "learn", agents)
        figures = medians(rivals)
        for (side, threaded), (rate, _) in figures.items():
            print(f"{agents} agents, {side}, threaded {threaded}: {rate:,.0f} decisions/s")
        stock, direct = (max(figures[side, False][0], figures[side, True][0]) for side in sides)
        (plugin, plugin_time), stock_time = figures["plugin", False], figures["stock", False][1]
        print(f"{agents} agents: direct {direct / stock:.2f}x stock; plugin {plugin / stock:.2f}x stock")
        print(
            f"{agents} agents: trainer time {plugin_time:.0f} us a decision against stock's "
            f"{stock_time:.0f}, a share of {plugin_time / stock_time:.2f}"
        )


def recurrent() -> None:
    network = {"memory": {"sequence_length": 16, "memory_size": 128}}
    figures = medians(
        {
            "stock": partial(measure, "ppo", "learn", 12, network_settings=network),
            "direct": partial(measure, "fast_ppo", "direct", 12, network_settings=network),
        }
    )
    stock, direct = figures["stock"][0], figures["direct"][0]
    print(
        f"With memory, 12 agents: stock {stock:,.0f}, direct {direct:,.0f} decisions/s, {direct / stock:.2f}x"
    )

"""Steps a second of `vector_env` and of mlagents' `UnityEnvironment`, with the same 3DBall player."""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import psutil

import mlagents_dojo as dojo
from benchmarks.turns import spreads
from dojo_bridge.envs.ports import claimed_ports

PLAYER = str(Path(sys.executable).with_name("mlagents-dojo-player"))
WARM_UP, STEPS = 20, 500


def ours(agents: int, seed: int) -> tuple[float, float]:
    with dojo.vector_env(PLAYER, env_args=_arguments(agents), seed=seed) as envs:
        envs.reset()
        return _timed(envs.step, agents, seed)


def stock(agents: int, seed: int) -> tuple[float, float]:
    """It does less: it neither keeps agents in their rows, nor sorts the endings into them."""
    from mlagents_envs.base_env import ActionTuple
    from mlagents_envs.environment import UnityEnvironment
    from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

    with claimed_ports(1) as port:
        stats = StatsSideChannel()  # without it, each statistic costs a warning
        env = UnityEnvironment(
            PLAYER, base_port=port, seed=seed, additional_args=_arguments(agents), side_channels=[stats]
        )
        try:
            env.reset()
            [name] = env.behavior_specs

            def step(actions: np.ndarray) -> None:
                env.set_actions(name, ActionTuple(continuous=actions))
                env.step()
                env.get_steps(name)
                stats.get_and_reset_stats()

            return _timed(step, agents, seed)
        finally:
            env.close()


def _arguments(agents: int) -> list[str]:
    return ["--sim", "ball", "--agents", str(agents)]


def _timed(step: Callable[[np.ndarray], object], agents: int, seed: int) -> tuple[float, float]:
    """Agents' steps a second, and a call's microseconds of CPU, here and in the player together."""
    actions = np.random.default_rng(seed).uniform(-1, 1, (WARM_UP + STEPS, agents, 2)).astype(np.float32)
    for batch in actions[:WARM_UP]:
        step(batch)
    started, used = time.perf_counter(), _cpu_seconds()
    for batch in actions[WARM_UP:]:
        step(batch)
    return agents * STEPS / (time.perf_counter() - started), 1e6 * (_cpu_seconds() - used) / STEPS


def _cpu_seconds() -> float:
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def against_unity_environment() -> None:
    for agents in (1, 128):
        figures = spreads({"vector_env": partial(ours, agents), "stock": partial(stock, agents)})
        for name, ((low, _), (rate, cpu), (high, _)) in figures.items():
            spread = f"{low:,.0f} to {high:,.0f}"
            print(f"{agents} agents, {name}: {rate:,.0f} steps/s ({spread}), {cpu:.0f} us of CPU a call")
        print(f"{agents} agents: {figures['vector_env'][1, 0] / figures['stock'][1, 0]:.2f}x stock")

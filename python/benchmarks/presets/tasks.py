"""The games, how a model is scored in each, and the configs that are compared."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.runs import example
from dojo_bridge.judging import Model, play_sim
from dojo_sims.game import Actions
from dojo_sims.race import Race, timed_laps

SCORING_SEED = 1000
CARS = 16
EPSILON = 0.05  # at which Mnih et al. 2015 score a model

Config = Mapping[str, Any]


@dataclass(frozen=True)
class Task:
    sim: str
    agents: int
    score: Callable[[Path], float]
    configs: Mapping[str, Config]  # a shipped one comes first
    mark: float | None = None  # by default, the median last score of the first config
    unit: str = "Reward"
    seeds: tuple[int, ...] = (51, 52, 53)  # the presets were tuned on others


def _reward(sim: str, episodes: int, model: Path, **acting: Any) -> float:
    return play_sim(model, sim, episodes=episodes, agents=min(episodes, 50), seed=SCORING_SEED, **acting).mean


def _pace(model: Path) -> float:
    """The built-in driver's lap time over the model's, in percent. A car that makes no lap counts as 0."""
    driver = Model(model)

    def drive(observations: list[np.ndarray]) -> Actions:
        return Actions(*driver.act(observations, deterministic=True)[:2])

    return 100 * _laps_a_second(drive) / _laps_a_second(None)


def _laps_a_second(policy: Callable[[list[np.ndarray]], Actions] | None) -> float:
    laps = timed_laps(Race(CARS, SCORING_SEED), policy)
    return float(np.mean([1 / lap.seconds if lap else 0 for lap in laps]))


def _config(name: str, behavior: str, interval: int, **changes: Any) -> Config:
    """With a model to score after each `interval` of steps."""
    return example(name, behavior, checkpoint_interval=interval, keep_checkpoints=0, **changes)


def _mujoco(name: str, mark: float) -> Task:
    sim, configs = f"gym:{name}", {"preset": _config("sac_sample_efficient", name, 10_000)}
    return Task(sim, 4, partial(_reward, sim, 10, deterministic=True), configs, mark)


def _pixels(sim: str, behavior: str, shipped: str, steps: int, episodes: int) -> Task:
    configs = {
        f"{shipped}.yaml": _config(shipped, behavior, steps // 6),
        "preset": _config("dqn_sample_efficient", behavior, steps // 12),
    }
    return Task(sim, 32, partial(_reward, sim, episodes, epsilon=EPSILON), configs, seeds=(11, 12, 13))


def _minatar(name: str, episodes: int) -> Task:
    return _pixels(f"gym:MinAtar/{name}-v0", f"MinAtar-{name}-v0", "minatar", 1_000_000, episodes)


def tasks() -> dict[str, Task]:
    ball = {
        "sac.yaml": _config("sac", "3DBall", 4000),
        "preset": _config("sac_sample_efficient", "3DBall", 1000),
    }
    race = {
        "race.yaml": _config("race", "Race", 32_000),
        "preset": _config("sac_sample_efficient", "Race", 6000),
    }
    return {
        "Hopper-v4": _mujoco("Hopper-v4", 2500),
        "Walker2d-v4": _mujoco("Walker2d-v4", 3000),
        "3DBall": Task("ball", 12, partial(_reward, "ball", 50, deterministic=True), ball, 99),
        "Race": Task("race", 64, _pace, race, 100, "Pace, in %"),
        "Arcade": _pixels("arcade", "Arcade", "dqn", 400_000, 30),
        "Breakout": _minatar("Breakout", 200),
        "SpaceInvaders": _minatar("SpaceInvaders", 100),
    }

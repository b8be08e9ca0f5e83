"""How soon 3DBall is solved: in steps with Unity's settings, and in seconds with tuned ones."""

import math
import time
from functools import partial
from pathlib import Path

from benchmarks.runs import Driver, Result, example, train
from benchmarks.turns import medians
from dojo_bridge.judging import play_sim

MARK = 99
EPISODES = 100
# Twice the steps that a mean reward of 100 takes. The schedules still span all of the config's `max_steps`.
STOP = 240_000


def _score(model: Path) -> float:
    """With the sampled actions, which Unity uses by default."""
    return play_sim(model, "ball", episodes=EPISODES, agents=EPISODES, seed=1000).mean


def _first_good_model(result: Result, started: float) -> float:
    """Seconds from the start of the command until a checkpoint that reaches the mark was on disk."""
    models = sorted((result.folder / result.behavior).glob("*.onnx"), key=lambda model: model.stat().st_mtime)
    return next((model.stat().st_mtime - started for model in models if _score(model) >= MARK), math.inf)


def unity_settings(trainer: str, driver: Driver, seed: int) -> tuple[float, float, float]:
    """Seconds to a good model, steps to a summary with a mean reward of 100, and the last model's score."""
    config = example("ppo", "3DBall", trainer_type=trainer, checkpoint_interval=12_000, keep_checkpoints=100)
    started = time.time()
    result = train(
        f"solve-{trainer}-{driver}-{seed}",
        config,
        "ball",
        driver=driver,
        agents=12,
        seed=seed,
        until=f"Step: {STOP}.",
    )
    steps, rewards = result.curve()
    solved = next((step for step, reward in zip(steps, rewards, strict=True) if reward > 99.999), math.inf)
    return _first_good_model(result, started), solved, _score(result.model)


def tuned(seed: int) -> float:
    started = time.time()
    result = train(f"solve-tuned-{seed}", example("ppo_tuned", "3DBall"), "ball", agents=256, seed=seed)
    return _first_good_model(result, started)


def ball() -> None:
    over_the_wire = {
        "ppo": partial(unity_settings, "ppo", "learn"),
        "fast_ppo": partial(unity_settings, "fast_ppo", "learn"),
        "fast_ppo, direct": partial(unity_settings, "fast_ppo", "direct"),
    }
    figures = medians({**over_the_wire, "tuned": tuned})
    for name in over_the_wire:
        seconds, steps, score = figures[name]
        print(
            f"{name}: mean reward 100 at step {steps:,.0f}, model {score:.2f}; "
            f"a model of {MARK} in {seconds:.1f} s"
        )
    seconds = float(figures["tuned"])
    print(
        f"--sim ball, tuned: a model of {MARK} in {seconds:.2f} s, "
        f"{figures['ppo'][0] / seconds:.1f}x sooner than ppo"
    )

"""Reward signals and cloning beside stock's: `python -m benchmarks.sparse_rewards [WORD...]`.

Words choose the rows whose name holds them all, as in `keydoor rnd stock`.
"""

import math
import re
import sys
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.runs import RESULTS, Result, example, train
from benchmarks.turns import medians
from dojo_bridge.evaluation.policies import ScriptedPolicy
from dojo_bridge.evaluation.recording import DemoRecorder
from dojo_bridge.evaluation.sim import play_game
from dojo_bridge.judging import play_sim
from dojo_sims.catalog import make_game

MARK = 0.9  # of keydoor's episodes won
DEMONSTRATED_EPISODES = 20
EPISODES = 200
SIDES = {"ours": ("fast_ppo", "direct"), "stock": ("ppo", "learn")}


def demonstrate(sim: str, seed: int) -> tuple[Path, float]:
    """A file of the scripted player's episodes, and their mean reward."""
    game, recorder = make_game(sim, DEMONSTRATED_EPISODES, seed=2000 + seed), DemoRecorder()
    score = play_game(ScriptedPolicy(game), game, episodes=DEMONSTRATED_EPISODES, watchers=[recorder])
    RESULTS.mkdir(parents=True, exist_ok=True)
    recorder.save(path := RESULTS / f"{sim}-{seed}.demo")
    return path, score.mean


def _train(name: str, sim: str, behavior: str, side: str, seed: int, **options: Any) -> Result:
    trainer, driver = SIDES[side]
    config = example(f"{sim}/{name}", behavior, trainer_type=trainer)
    entry = config["behaviors"][behavior]
    imitators = [
        keys for keys in (entry["reward_signals"].get("gail"), entry.get("behavioral_cloning")) if keys
    ]
    if imitators:
        path, _ = demonstrate(sim, seed)
        for keys in imitators:
            keys["demo_path"] = str(path)
    return train(f"{sim}-{name}-{side}-{seed}", config, sim, driver=driver, seed=seed, **options)


def _score(result: Result, sim: str) -> float:
    """The last model's sampled actions, on episodes that training never saw."""
    return play_sim(result.model, sim, episodes=EPISODES, agents=EPISODES, seed=1000).mean


def keydoor(name: str, side: str, seed: int) -> tuple[float, float, float, float]:
    """Steps to the first summary above the mark, the score, and decisions a second by the clock and by CPU.

    The run is stopped at a summary of 0.95. The CPU's seconds count the player and the start too.
    """
    result = _train(name, "keydoor", "KeyDoor", side, seed, until=re.compile(r"Mean Reward: (0\.9[5-9]|1\.)"))
    steps, seconds, rewards = result.curve()
    solved = next((step for step, reward in zip(steps, rewards, strict=True) if reward > MARK), math.inf)
    rate = (steps[-1] - steps[0]) / (seconds[-1] - seconds[0]) if len(steps) > 1 else math.nan
    return solved, _score(result, "keydoor"), rate, steps[-1] / result.cpu_seconds


def ball(name: str, side: str, seed: int) -> tuple[float, float]:
    """The score, and its share of the demonstrator's."""
    score = _score(_train(name, "ball", "3DBall", side, seed), "ball")
    return score, score / demonstrate("ball", seed)[1]


def main(words: list[str]) -> None:
    rows = [("keydoor", name) for name in ("plain", "curiosity", "rnd", "imitation")]
    for sim, name in [*rows, ("ball", "gail"), ("ball", "cloning")]:
        measure = keydoor if sim == "keydoor" else ball
        sides = [side for side in SIDES if set(words) <= {sim, name, side}]
        rivals = {f"{sim} {name}, {side}": partial(measure, name, side) for side in sides}
        for row, figures in medians(rivals).items():
            if sim == "keydoor":
                text = "{:,.0f} steps, wins {:.1%}, {:,.0f} decisions/s, {:,.0f} a CPU second"
            else:
                text = "scores {:.1f}, {:.0%} of the demonstrator"
            print(f"{row}: {text.format(*figures)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

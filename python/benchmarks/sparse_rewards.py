"""Reward signals and cloning beside stock's: `python -m benchmarks.sparse_rewards [WORD...]`.

Words choose the rows whose name holds them all, as in `keydoor rnd stock`. Those of `speed` need a
quiet machine.
"""

import math
import re
import sys
from functools import cache, partial
from pathlib import Path
from typing import Any

from benchmarks.runs import RESULTS, Result, example, train
from benchmarks.turns import medians
from dojo_bridge.evaluation.evaluate import play_game
from dojo_bridge.evaluation.watchers import DemoRecorder
from dojo_bridge.judging import play_sim
from dojo_sims.catalog import make_game

MARK = 0.9  # of keydoor's episodes won
FIRST_SUMMARY = 4096  # comes before any episode's time is up, so it may count the winners alone
SOLVED = re.compile(rf"Step: (?!{FIRST_SUMMARY}\.).*Mean Reward: (0\.9[5-9]|1\.)")
STOCK_MOST_STEPS = 81_920  # past all of our runs. The configs have no schedule that max_steps would change
TIMED_STEPS = {"ours": 49_152, "stock": 12_288}  # stock's rate is steady, and ours begins by compiling
DEMONSTRATED_EPISODES = 20
EPISODES = 200
SIDES = {"ours": ("fast_ppo", "direct"), "stock": ("ppo", "learn")}
BEHAVIORS = {"keydoor": "KeyDoor", "ball": "3DBall"}


@cache
def demonstrate(sim: str, seed: int) -> tuple[Path, float]:
    """A file of the scripted player's episodes, and their mean reward."""
    game, recorder = make_game(sim, DEMONSTRATED_EPISODES, seed=2000 + seed), DemoRecorder()
    score = play_game("scripted", game, episodes=DEMONSTRATED_EPISODES, watchers=[recorder])
    RESULTS.mkdir(parents=True, exist_ok=True)
    recorder.save(path := RESULTS / f"{sim}-{seed}.demo")
    return path, score.mean


def _train(name: str, sim: str, side: str, seed: int, until: re.Pattern | None = None, **keys: Any) -> Result:
    (trainer, driver), behavior = SIDES[side], BEHAVIORS[sim]
    config = example(f"{sim}/{name}", behavior, trainer_type=trainer, **keys)
    entry = config["behaviors"][behavior]
    for imitator in filter(None, (entry["reward_signals"].get("gail"), entry.get("behavioral_cloning"))):
        imitator["demo_path"] = str(demonstrate(sim, seed)[0])
    return train(f"{sim}-{name}-{side}-{seed}", config, sim, until, driver=driver, seed=seed)


def _score(result: Result, sim: str) -> float:
    """The last model's sampled actions, on episodes that training never saw."""
    return play_sim(result.model, sim, episodes=EPISODES, agents=EPISODES, seed=1000).mean


def keydoor(name: str, side: str, seed: int) -> tuple[float, float]:
    """Steps to the first summary above the mark, and the share that the last model wins."""
    limit = {"max_steps": STOCK_MOST_STEPS} if side == "stock" and name != "imitation" else {}
    result = _train(name, "keydoor", side, seed, SOLVED, **limit)
    steps, rewards = result.curve()
    return min(steps[(steps > FIRST_SUMMARY) & (rewards > MARK)], default=math.inf), _score(result, "keydoor")


def ball(name: str, side: str, seed: int) -> tuple[float, float]:
    """The score, and its share of the demonstrator's."""
    score = _score(_train(name, "ball", side, seed), "ball")
    return score, score / demonstrate("ball", seed)[1]


def speed(name: str, side: str, seed: int) -> tuple[float]:
    """Decisions a second on keydoor, from the first summary to the last."""
    steps, seconds = _train(name, "keydoor", side, seed, max_steps=TIMED_STEPS[side]).timing("Policy/Entropy")
    return ((steps[-1] - steps[0]) / (seconds[-1] - seconds[0]),)


TABLES = (
    (keydoor, ("plain", "curiosity", "rnd", "imitation"), "{:,.0f} steps, wins {:.1%}"),
    (ball, ("gail", "cloning"), "scores {:.1f}, {:.0%} of the demonstrator"),
    (speed, ("curiosity", "rnd", "imitation"), "{:,.0f} decisions/s"),
)


def main(words: list[str]) -> None:
    for measure, names, text in TABLES:
        for name in names:
            sides = [side for side in SIDES if set(words) <= {measure.__name__, name, side}]
            rivals = {f"{measure.__name__} {name}, {side}": partial(measure, name, side) for side in sides}
            for row, figures in medians(rivals).items():
                print(f"{row}: {text.format(*figures)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

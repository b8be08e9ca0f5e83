"""`dqn` with and without `preset: sample_efficient`: python -m benchmarks.dqn_preset [GAME...].

A run's learning rate falls to 0 at its last step, so each number of steps takes a run of its own.
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from benchmarks.runs import example, train
from dojo_bridge.judging import play_sim

SEEDS = (1, 2, 3)  # the preset was chosen on seed 100
AGENTS, EPSILON, SCORING_SEED = 32, 0.05, 1000


class Game(NamedTuple):
    sim: str
    behavior: str
    plain_config: str
    episodes: int  # in a score
    statistic: str = "Environment/Cumulative Reward"


GAMES = {
    "Arcade": Game("arcade", "Arcade", "dqn", 30, "Arcade/Score"),
    "Breakout": Game("gym:MinAtar/Breakout-v0", "MinAtar-Breakout-v0", "minatar", 300),
    "SpaceInvaders": Game("gym:MinAtar/SpaceInvaders-v0", "MinAtar-SpaceInvaders-v0", "minatar", 100),
}


def score(game: Game, model: Path) -> str:
    """The mean of whole games, with its standard error."""
    result = play_sim(model, game.sim, episodes=game.episodes, agents=30, epsilon=EPSILON, seed=SCORING_SEED)
    return f"{result.mean:.1f} ± {np.std(result.rewards, ddof=1) / game.episodes**0.5:.1f}"


def measure(name: str, config_name: str, changes: dict[str, Any], seed: int) -> None:
    game = GAMES[name]
    config = example(config_name, game.behavior, **changes)
    run_id, flags = f"{name}-{config_name}-{seed}", ["--threads", "1"]
    result = train(run_id, config, game.sim, agents=AGENTS, seed=seed, flags=flags)
    curve = result.curve(game.statistic)
    print(f"{name}, {config_name}.yaml, seed {seed}: {score(game, result.model)} after", end=" ")
    print(f"{curve.steps[-1]:,.0f} steps and {result.cpu_seconds:.0f} s of CPU time")
    points = zip(curve.steps, curve.values, strict=True)
    print("  In training:", "; ".join(f"{value:.1f} at {step:,.0f}" for step, value in points), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", metavar="GAME", help=f"{', '.join(GAMES)} (default: all)")
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    parser.add_argument("--plain", action="store_true", help="train the config without the preset")
    parser.add_argument("--steps", type=int, help="in place of the config's max_steps")
    parser.add_argument("--keys", type=yaml.safe_load, default={}, help="as in: '{categorical: false}'")
    arguments = parser.parse_args()
    if unknown := set(arguments.games) - set(GAMES):
        parser.error(f"there is no game {min(unknown)}")
    changes: dict[str, Any] = {"hyperparameters": arguments.keys}
    if arguments.steps:
        changes |= {"max_steps": arguments.steps, "summary_freq": arguments.steps // 10}
    for seed in arguments.seeds:
        for name in arguments.games or GAMES:
            measure(
                name, GAMES[name].plain_config if arguments.plain else "dqn_sample_efficient", changes, seed
            )


if __name__ == "__main__":
    main()

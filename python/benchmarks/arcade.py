"""Learns the arcade game from its screen, and scores the model as Mnih et al. (2015) do.

python -m benchmarks.arcade [--config dqn_nature_quick] [--seed N] [--threads N]
"""

import argparse
import json
import resource
import subprocess
from pathlib import Path
from typing import Any

from benchmarks.runs import SCRIPTS, example, train

AGENTS = {"dqn": 32, "dqn_nature_quick": 16}  # by config
GAMES, EPSILON = 30, 0.05
EVALUATION_SEED = 1000  # games that training has not seen


def evaluate(model: Path) -> dict[str, Any]:
    """Whole games: a lost life ends nothing here."""
    flags = f"--sim arcade --episodes {GAMES} --epsilon {EPSILON} --seed {EVALUATION_SEED} --scripted --json"
    return json.loads(subprocess.check_output([SCRIPTS / "mlagents-dojo", "eval", model, *flags.split()]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", choices=AGENTS, default="dqn")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", default="1")
    arguments = parser.parse_args()

    config, seed, flags = arguments.config, arguments.seed, ["--threads", arguments.threads]
    result = train(
        f"arcade-{config}-{seed}",
        example(config, "Arcade"),
        "arcade",
        agents=AGENTS[config],
        seed=seed,
        flags=flags,
    )
    print(f"Trained {result.model} in {result.seconds:.0f} s, with {result.cpu_seconds:.0f} s of CPU time")
    print(f"Most memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9:.2f} GB")

    scores = evaluate(result.model)
    for player, score in {
        "model": scores,
        "random": scores["random"],
        "scripted": scores["scripted"],
    }.items():
        print(f"{player:<9} {score['mean_reward']:5.1f} ± {score['std_reward']:.1f} points a game")
    print(f"{scores['mean_reward'] / scores['random']['mean_reward']:.1f} times random play")
    print(f"{scores['normalised_score']:.1f}% normalised")


if __name__ == "__main__":
    main()

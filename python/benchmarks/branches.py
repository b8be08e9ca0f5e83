"""dqn on rays and three branches of 3, with its defaults and with its preset.

python -m benchmarks.branches [--seeds N...]

Run it from the repository's root, as the game is one of the tests'.
"""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

STEPS, AGENTS, EPISODES = 120_000, 16, 200


def main() -> None:
    # By name, since the tests have no types to check.
    training, game = import_module("tests.training"), import_module("tests.learning.branches").Forage
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    seeds = parser.parse_args().seeds

    print("| Preset | Seed | Last training reward | Last model |\n|---|---|---|---|")
    for seed in seeds:
        for preset in (None, "sample_efficient"):
            entry = {"trainer_type": "dqn", "hyperparameters": {"preset": preset}, "max_steps": STEPS}
            with tempfile.TemporaryDirectory() as folder:
                run = training.train(game, entry, Path(folder), AGENTS, seed)
                trained = sum(run.logger.rewards[-EPISODES:]) / EPISODES
                score = training.score(run.folder.model, game, EPISODES)
            print(f"| {preset} | {seed} | {trained:.2f} | {score:.2f} |", flush=True)


if __name__ == "__main__":
    main()

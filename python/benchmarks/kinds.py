"""Trains on images, ragdolls or a far reward, and scores the models that were saved on the way.

python -m benchmarks.kinds GAME STEPS [--trainer fast_ppo] [--driver direct] [--set KEY=VALUE]
"""

import argparse
from pathlib import Path
from typing import NamedTuple, get_args

import yaml

from benchmarks import runs
from benchmarks.suite.games import SCORING_SEED
from dojo_bridge.evaluation.evaluate import play_game
from dojo_bridge.evaluation.policies import ModelPolicy
from dojo_bridge.model_check.model import Model
from dojo_sims.catalog import make_game
from dojo_trainers.config.keys import overridden


class Task(NamedTuple):
    sim: str
    agents: int
    episodes: int  # in a score
    random: float
    reference: float  # a human's score in Atari, the script's, Unity's benchmark, or the best published


TASKS = {
    "grid_world": Task("benchmarks.suite.grid_world:GridWorld", 9, 200, -0.21, 0.8),
    "arcade": Task("arcade", 16, 20, 0.9, 43.0),
    "pong": Task("gym:ALE/Pong-v5", 4, 5, -20.7, 14.6),
    "breakout": Task("gym:ALE/Breakout-v5", 4, 10, 1.7, 30.5),
    "freeway": Task("gym:ALE/Freeway-v5", 4, 3, 0.0, 29.6),
    "ant": Task("gym:Ant-v4", 4, 8, 0.0, 3881.0),
    "hopper": Task("gym:Hopper-v4", 4, 8, 0.0, 2821.0),
    "walker": Task("gym:Walker2d-v4", 4, 8, 0.0, 3914.0),
    "cheetah": Task("gym:HalfCheetah-v4", 4, 8, 0.0, 8112.0),
    "humanoid": Task("gym:Humanoid-v4", 4, 8, 0.0, 5000.0),  # what standing for an episode pays
    "keydoor": Task("keydoor", 32, 200, 0.0, 1.0),
}
LONGEST_EPISODE = 5000  # decisions, as a model may never serve the ball


def score(task: Task, model: Path, deterministic: bool) -> float:
    """The mean reward of whole games."""
    policy, game = (
        ModelPolicy(Model(model, SCORING_SEED), deterministic),
        make_game(task.sim, task.episodes, SCORING_SEED),
    )
    return play_game(policy, game, episodes=task.episodes, max_steps=LONGEST_EPISODE).mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=TASKS)
    parser.add_argument("steps", type=int)
    parser.add_argument("--trainer", default="auto")
    parser.add_argument("--driver", choices=get_args(runs.Driver), default="sim")
    parser.add_argument("--models", type=int, default=1, help="how many to score")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    given = parser.parse_args()

    task = TASKS[given.game]
    entry = {"trainer_type": given.trainer, "max_steps": given.steps, "keep_checkpoints": given.models + 1}
    entry["checkpoint_interval"] = given.steps // given.models
    changes = {key: yaml.safe_load(value) for key, value in (each.split("=") for each in given.set)}
    behavior = make_game(task.sim, 1, 0).spec.behavior
    config = overridden({"behaviors": {behavior: entry}}, behavior, changes)
    if task.sim.startswith("gym:ALE/"):  # as in the Atari 100k benchmark. Scores are of whole games.
        config["environment_parameters"] = {"life_ends_episode": 1}
    options = {"driver": given.driver, "agents": task.agents, "seed": given.seed, "flags": ["--threads", "1"]}
    result = runs.train(f"{given.game}-{given.trainer}", config, task.sim, **options)
    print(f"{result.seconds:.0f} s, with {result.cpu_seconds:.0f} s of CPU time")
    saved = {int(path.stem.rpartition("-")[2]): path for path in result.folder.glob("*/*-[0-9]*.onnx")}
    for step in sorted(saved)[: given.models]:
        mean, best = (score(task, saved[step], deterministic) for deterministic in (False, True))
        share = (mean - task.random) / (task.reference - task.random)
        print(f"Step {step:,}: {mean:.2f}, or {share:.0%} normalised. Deterministic: {best:.2f}", flush=True)


if __name__ == "__main__":
    main()

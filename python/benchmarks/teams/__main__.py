"""Trains each contestant once, and prints how the models of its checkpoints do.

python -m benchmarks.teams GAME [auto] [defaults] [--steps N] [--seed N] [--set KEY=VALUE ...]

`defaults` is `fast_poca` or `fast_ppo` with stock's default settings, and a default `self_play` where there
are teams. `auto` gets a fifth of its steps, and then meets the last model of `defaults`, which is kept
from an earlier call if only `auto` is named.
"""

import argparse
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

import mlagents_dojo as dojo
from benchmarks.runs import RESULTS
from benchmarks.teams.exact import chance_of_loss, move_chances
from dojo_bridge.evaluation.standings import Standings
from dojo_bridge.judging import play_sim

STOCK_STEPS = 500_000
CHECKPOINTS = 10
GAMES_A_MATCH = 400
SCORING_SEED = 1000  # which no training uses
FIXED_PACE = {"threaded": False, "hyperparameters.updates_per_step": 0.5}  # so that a seed repeats a run


class Task(NamedTuple):
    sim: str
    agents: int
    stand_in: str  # for stock's trainer
    episodes: int = 0  # on which a group is scored. Teams play matches


TASKS = {
    "escape": Task("escape", 24, "fast_poca", 900),
    "push_together": Task("benchmarks.teams.push_together:PushTogether", 24, "fast_poca", 48),
    "noughts": Task("benchmarks.teams.boards:Noughts", 32, "fast_ppo"),
    "soccer": Task("soccer", 32, "fast_poca"),
    "connect_four": Task("benchmarks.teams.boards:ConnectFour", 32, "fast_ppo"),
}


def train(game: str, contestant: str, seed: int, steps: int, changes: dict[str, Any]) -> dict[int, Path]:
    task, started = TASKS[game], time.process_time()
    keys: dict[str, Any] = {"checkpoint_interval": steps // CHECKPOINTS, "keep_checkpoints": 0}
    if contestant == "auto":
        keys |= FIXED_PACE
    else:
        keys |= {"trainer_type": task.stand_in} | ({} if task.episodes else {"self_play": {}})
    place: dict[str, Any] = {
        "results_dir": RESULTS,
        "run_id": f"teams-{game}-{contestant}-{seed}",
        "force": True,
    }
    scene: dict[str, Any] = {"sim": task.sim, "agents": task.agents, "seed": seed}
    result = dojo.train(max_steps=steps, overrides=keys | changes, threads=1, verbose=False, **place, **scene)
    print(
        f"{game}, {contestant}: {steps:,} steps in {time.process_time() - started:.0f} CPU seconds",
        flush=True,
    )
    return models_in(result.folder)


def models_in(folder: Path) -> dict[int, Path]:
    """By their step, in order."""
    paths = folder.glob("*/*-[0-9]*.onnx")
    return dict(sorted((int(path.stem.rpartition("-")[2]), path) for path in paths))


def match(game: str, model: Path, opponent: Path | str) -> str:
    """Actions are sampled, and sides swapped."""
    scene: dict[str, Any] = {"sim": TASKS[game].sim, "agents": GAMES_A_MATCH, "seed": SCORING_SEED}
    result = dojo.evaluate(model, opponent=opponent, episodes=GAMES_A_MATCH, **scene)
    assert isinstance(result, Standings)
    return f"{result.tally.wins}-{result.tally.draws}-{result.tally.losses}"


def exact_losses(model: Path) -> str:
    chances = move_chances(model.with_suffix(".pt"))
    sampled, best = (chance_of_loss(each) for each in (chances, np.eye(9)[chances.argmax(axis=1)]))
    return f"the chance of a loss to perfect play is {sampled:.3%} sampled, and {best:.3%} deterministic"


def group_score(game: str, model: Path) -> str:
    task = TASKS[game]
    score = play_sim(model, task.sim, episodes=task.episodes, agents=task.episodes, seed=SCORING_SEED)
    return f"reward {score.mean:.2f}" + "".join(
        f", {name} {np.mean(values):.2f}" for name, values in score.stats.items() if name.endswith("Won")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=TASKS)
    parser.add_argument("contestants", nargs="*", default=["defaults", "auto"])
    parser.add_argument("--steps", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    game, seed = arguments.game, arguments.seed
    changes = {key: yaml.safe_load(value) for key, value in (each.split("=") for each in arguments.set)}
    for contestant in arguments.contestants:
        steps = arguments.steps or (STOCK_STEPS // 5 if contestant == "auto" else STOCK_STEPS)
        models = train(game, contestant, seed, steps, changes)
        if TASKS[game].episodes:
            for step, model in models.items():
                print(f"  {step:,}: {group_score(game, model)}", flush=True)
            continue
        opponents: dict[str, Path | str] = {"random": "random", "scripted": "scripted"}
        if contestant == "auto" and (rivals := models_in(RESULTS / f"teams-{game}-defaults-{seed}")):
            opponents[f"the defaults at {max(rivals):,}"] = rivals[max(rivals)]
        for step, model in list(models.items())[::-4][::-1]:
            played = ", ".join(f"{name} {match(game, model, each)}" for name, each in opponents.items())
            print(f"  {step:,}: wins-draws-losses against {played}", flush=True)
        for step, model in models.items() if game == "noughts" else ():
            print(f"  {step:,}: {exact_losses(model)}", flush=True)


if __name__ == "__main__":
    main()

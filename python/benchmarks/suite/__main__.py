"""Counts the steps to a game's mark, which is 90% of the way from random play to PPO's defaults.

A run whose record exists is not made again.
"""

import argparse
from collections.abc import Sequence
from typing import Any

import yaml

from benchmarks.suite.ablation import WITHOUT, ablate
from benchmarks.suite.games import GAMES, HALVES, tuned_config
from benchmarks.suite.over_grpc import minutes, stand_in
from benchmarks.suite.records import record_path
from benchmarks.suite.table import print_marks, print_table
from benchmarks.suite.training import FIRST_SCORED, train
from dojo_trainers.config.keys import merged


def changes_of(assignments: Sequence[str]) -> dict[str, Any]:
    """From texts such as `hyperparameters.batch_size=64`."""
    changes: dict[str, Any] = {}
    for assignment in assignments:
        path, _, text = assignment.partition("=")
        value = yaml.safe_load(text)
        for key in reversed(path.split(".")):
            value = {key: value}
        changes = merged(changes, value)
    return changes


def run(games: Sequence[str], arguments: argparse.Namespace) -> None:
    contestant, changes = arguments.contestant, changes_of(arguments.set)
    if (changes or arguments.agents or arguments.to_mark) and not arguments.label:
        raise SystemExit("With --set, --agents or --to-mark, name the records with --label.")
    label = arguments.label or contestant
    for seed in arguments.seeds:
        for game in games:
            path = record_path(game, label, seed)
            if (path.exists() and not arguments.again) or (
                contestant == "tuned" and not tuned_config(game).exists()
            ):
                continue
            record = train(
                game, contestant, seed, changes, to_mark=arguments.to_mark, agents=arguments.agents
            )
            record.save(path)
            curve = zip(record.steps, record.scores, strict=True)
            print(f"{game}, {label}, seed {seed}, {record.cpu_seconds[-1]:.0f} CPU seconds:", end=" ")
            print(", ".join(f"{step / 1000:.4g}k {score:.3g}" for step, score in curve), flush=True)
    print_table(games, label)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.suite", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    training = commands.add_parser("run", help="train in this process")
    table = commands.add_parser("table", help="compare a contestant's records with the baselines'")
    commands.add_parser("marks", help="show each game's mark")
    timing = commands.add_parser("minutes", help="time auto and stock over gRPC, at 1.1 ms a step")
    stock = commands.add_parser("stand-in", help="compare the steps of stock ppo with those of fast_ppo")
    ablation = commands.add_parser("ablate", help="train auto without each part of its recipe")
    training.add_argument("contestant", choices=FIRST_SCORED)
    for each in commands.choices.values():
        each.add_argument("games", nargs="+", choices=[*HALVES, *GAMES], help="games, or a half of them")
    for each in training, timing, stock, ablation:
        each.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    for each in training, timing:
        each.add_argument("--set", action="append", default=[], help="such as hyperparameters.batch_size=64")
    training.add_argument("--label", help="the name of these records (default: the contestant's)")
    training.add_argument("--agents", type=int, help="default: the game's own number")
    training.add_argument("--to-mark", action="store_true", help="end each run once it has reached the mark")
    training.add_argument("--again", action="store_true", help="replace the records that exist")
    ablation.add_argument("--parts", nargs="+", choices=WITHOUT, default=list(WITHOUT))
    table.add_argument("--label", default="auto")
    timing.add_argument("--agents", type=int, nargs="+", default=[1, 12])

    arguments = parser.parse_args()
    games = [game for name in arguments.games for game in HALVES.get(name, [name])]
    match arguments.command:
        case "run":
            run(games, arguments)
        case "table":
            print_table(games, arguments.label)
        case "marks":
            print_marks(games)
        case "minutes":
            minutes(games, arguments.agents, arguments.seeds, changes_of(arguments.set))
        case "stand-in":
            stand_in(games, arguments.seeds)
        case "ablate":
            ablate(games, arguments.seeds, arguments.parts)


if __name__ == "__main__":
    main()

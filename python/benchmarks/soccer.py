"""Self-play on soccer: `fast_poca` against random play, its own early model, and stock `poca`.

python -m benchmarks.soccer [--seeds N] [--stock-seeds N] [--stock-steps N] [PART ...]

The parts are `stock` and `ours`, which train, and `matches`, which plays the models that those left.
"""

import argparse
from pathlib import Path
from statistics import median

import mlagents_dojo as dojo
from benchmarks.runs import RESULTS, Driver, example, train
from dojo_bridge.evaluation.standings import Standings
from dojo_trainers.self_play.tally import Tally

SEEDS = (1, 2, 3)
AGENTS = 256
GAMES = 1000
EARLY_STEP = 100_000
STEPS = example("soccer", "Soccer")["behaviors"]["Soccer"]["max_steps"]
PARTS = ("stock", "ours", "matches")


def train_one(trainer_type: str, driver: Driver, seed: int, steps: int) -> None:
    """With the headless player. No schedule decays, so a shorter run is a longer one's start."""
    config = example("soccer", "Soccer", trainer_type=trainer_type, max_steps=steps)
    run = train(f"soccer-{trainer_type}-{seed}", config, "soccer", driver=driver, agents=AGENTS, seed=seed)
    print(f"{trainer_type}, seed {seed}: {steps:,} steps in {run.cpu_seconds:.0f} CPU seconds", flush=True)


def model(trainer_type: str, seed: int, step: int) -> Path:
    """The checkpoint nearest to a step."""
    models = (RESULTS / f"soccer-{trainer_type}-{seed}" / "Soccer").glob("Soccer-[0-9]*.onnx")
    return min(models, key=lambda path: abs(int(path.stem.rpartition("-")[2]) - step))


def play(ours: Path, opponent: Path | str) -> Tally:
    result = dojo.evaluate(ours, opponent=opponent, sim="soccer", agents=2 * GAMES, episodes=GAMES, seed=1000)
    assert isinstance(result, Standings)
    return result.tally


def print_matches(seeds: tuple[int, ...], stock_seeds: tuple[int, ...], stock_steps: int) -> None:
    """Each of our seeds meets stock's of the same number, or its seeds in turn if it has fewer."""
    rows: dict[str, list[tuple[Path, Path | str]]] = {}
    for place, seed in enumerate(seeds):
        last = model("fast_poca", seed, STEPS)
        stock = model("poca", stock_seeds[place % len(stock_seeds)], stock_steps)
        pairs: dict[str, tuple[Path, Path | str]] = {
            "Random play": (last, "random"),
            f"Its own model of step {EARLY_STEP:,}": (last, model("fast_poca", seed, EARLY_STEP)),
            "The scripted players": (last, "scripted"),
            f"Stock `poca`, both at step {stock_steps:,}": (model("fast_poca", seed, stock_steps), stock),
        }
        for name, pair in pairs.items():
            rows.setdefault(name, []).append(pair)
    print("| Opponent | Wins, draws and losses, by seed | Decided games won, median |\n|---|---|---|")
    for name, row in rows.items():
        tallies = [play(ours, other) for ours, other in row]
        counts = "; ".join(f"{tally.wins}, {tally.draws}, {tally.losses}" for tally in tallies)
        print(
            f"| {name} | {counts} | {median(tally.decided_share or 0 for tally in tallies):.1%} |", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--seeds", type=int, default=len(SEEDS))
    parser.add_argument("--stock-seeds", type=int, default=len(SEEDS))
    parser.add_argument("--stock-steps", type=int, default=STEPS)
    arguments = parser.parse_args()
    parts = arguments.parts or PARTS
    seeds, stock_seeds = SEEDS[: arguments.seeds], SEEDS[: arguments.stock_seeds]
    if not set(parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    for seed in stock_seeds if "stock" in parts else ():
        train_one("poca", "learn", seed, arguments.stock_steps)
    for seed in seeds if "ours" in parts else ():
        train_one("fast_poca", "direct", seed, STEPS)
    if "matches" in parts:
        print_matches(seeds, stock_seeds, arguments.stock_steps)


if __name__ == "__main__":
    main()

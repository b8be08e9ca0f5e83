"""Whether `-best.onnx` is safe to ship: its score beside the last model's and the numbered checkpoints'.

python -m benchmarks.best_model [NAME ...]
"""

import sys
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.runs import example, train
from dojo_bridge.judging import play_sim

SEEDS = range(1, 6)
EPISODES = 100
CHECKPOINTS = {"even_checkpoints": True, "keep_checkpoints": 10}


class Case(NamedTuple):
    config: dict[str, Any]
    sim: str
    agents: int | None = None


CASES = {
    "ppo_tuned": Case(example("ppo_tuned", "3DBall", **CHECKPOINTS), "ball", 256),
    "short_ppo": Case(example("ppo", "3DBall", max_steps=100_000, **CHECKPOINTS), "ball"),
    "sac": Case(example("sac", "3DBall", **CHECKPOINTS), "ball"),
    "maze": Case(example("dqn", "Maze", **CHECKPOINTS), "maze"),
}


def score(model: Path, sim: str) -> float:
    return play_sim(model, sim, episodes=EPISODES, agents=EPISODES, seed=1000).mean


def main() -> None:
    print("| Config | Seed | Best model | Last model | Best numbered checkpoint | Share |")
    print("|---" * 6 + "|")
    for name in sys.argv[1:] or CASES:
        config, sim, agents = CASES[name]
        for seed in SEEDS:
            run = train(f"best-{name}-{seed}", config, sim, agents=agents, seed=seed)
            best, last = score(run.folder / f"{run.behavior}-best.onnx", sim), score(run.model, sim)
            numbered = max(score(model, sim) for model in (run.folder / run.behavior).glob("*.onnx"))
            share = best / max(last, numbered)
            print(f"| {name} | {seed} | {best:.2f} | {last:.2f} | {numbered:.2f} | {share:.1%} |", flush=True)


if __name__ == "__main__":
    main()

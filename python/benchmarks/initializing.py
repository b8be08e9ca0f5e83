"""Whether a trained 3DBall policy stays good when another trainer goes on from it.

python -m benchmarks.initializing [--seeds 0 1 2] [--only WORDS]
"""

import argparse
import re
import shutil
from pathlib import Path
from typing import Any

import mlagents_dojo as dojo
from benchmarks.runs import RESULTS, example, train
from dojo_bridge.evaluation.sim import play_sim

BEHAVIOR = "3DBall"
GOOD = re.compile(r"Mean Reward: ([3-9]\d|100)\.")
DECISIONS = 100  # of an episode in the scoring, for which a ball that stays up earns 10
# Where the weights come from, the config and trainer that go on, for how many steps, and a checkpoint's.
CASES = [
    ("stock ppo", "ppo", "fast_ppo", 48_000, 12_000),
    ("stock sac", "sac", "fast_sac", 24_000, 4_000),
    ("stock ppo", "ppo", "fast_poca", 96_000, 12_000),
    ("clone", "sac", "fast_sac", 80_000, 10_000),
]


def stock_checkpoint(trainer: str) -> Path:
    """Of a run that was stopped at a mean reward of 30. It is kept for the next time."""
    path = RESULTS / f"stock-{trainer}" / BEHAVIOR / "checkpoint.pt"
    if not path.exists():
        train(
            f"stock-{trainer}", example(trainer, BEHAVIOR, trainer_type=trainer), "ball", GOOD, driver="learn"
        )
    return path


def cloned_checkpoint(config_name: str) -> Path:
    """From 2,000 decisions of the scripted player."""
    demo, model = RESULTS / "ball.demo", RESULTS / f"clone-{config_name}.onnx"
    if not demo.exists():
        dojo.evaluate(scripted=True, sim="ball", episodes=20, max_steps=100, record=demo)
    if not model.exists():
        dojo.clone(demo, model, config=example(config_name, BEHAVIOR), threads=1)
    return model.with_suffix(".pt")


def score(model: Path) -> float:
    """The share of the most reward that it earns, with sampled actions."""
    return play_sim(model, "ball", episodes=200, agents=200, max_steps=DECISIONS).mean / (0.1 * DECISIONS)


def go_on(config: dict[str, Any], steps: int, seed: int) -> list[Path]:
    """The models of the checkpoints of the run's first `steps`."""
    shutil.rmtree(RESULTS / "going-on", ignore_errors=True)
    flags: dict[str, Any] = {"results_dir": str(RESULTS), "run_id": "going-on", "seed": seed, "threads": 1}
    stop = [lambda summary: summary.step >= steps]
    folder = dojo.train(config, sim="ball", verbose=False, callbacks=stop, **flags).folder / BEHAVIOR
    return sorted(folder.glob("*-[0-9]*.onnx"), key=lambda path: int(path.stem.rpartition("-")[2]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", default="", help="the cases whose name holds this")
    arguments = parser.parse_args()
    for origin, config_name, trainer, steps, interval in CASES:
        if arguments.only not in (name := f"{origin} to {trainer}"):
            continue
        start = cloned_checkpoint(config_name) if origin == "clone" else stock_checkpoint(config_name)
        first = start.with_suffix(".onnx") if origin == "clone" else start.parent.with_suffix(".onnx")
        print(f"{name}: starts at {score(first):.0%}", flush=True)
        keeps_critic = trainer == origin.replace("stock ", "fast_")
        for keys in [{}] if keeps_critic else [{}, {"critic_warm_up_steps": 0}]:
            every = {"checkpoint_interval": interval, "summary_freq": interval, "keep_checkpoints": 20}
            changes = {"trainer_type": trainer, "init_path": str(start), "hyperparameters": keys, **every}
            for seed in arguments.seeds:
                shares = list(map(score, go_on(example(config_name, BEHAVIOR, **changes), steps, seed)))
                curve = " ".join(f"{share:.0%}" for share in shares)
                print(f"{name} {keys or ''} seed {seed}: lowest {min(shares):.0%} of {curve}", flush=True)


if __name__ == "__main__":
    main()

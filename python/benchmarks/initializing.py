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

BEHAVIOR = "3DBall"
GOOD = re.compile(r"Mean Reward: (9\d|100)\.")
DECISIONS = 200  # of an episode in the scoring, for which a ball that stays up earns 20
CHECKPOINTS = 10
# Where the weights come from, the config that goes on, and for how many steps.
CASES = [
    ("stock ppo", "ppo", "fast_ppo", 120_000),
    ("stock sac", "sac", "fast_sac", 60_000),
    ("stock ppo", "ppo", "fast_poca", 240_000),
    ("clone", "ppo", "fast_ppo", 240_000),
    ("clone", "sac", "fast_sac", 60_000),
]


def stock_checkpoint(trainer: str) -> Path:
    """Of a run that was stopped at a mean reward of 90. It is kept for the next time."""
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


def scores(start: Path, config_name: str, trainer: str, steps: int, seed: int, **keys: Any) -> list[float]:
    """The share of the most reward that each checkpoint of the run earns, with sampled actions."""
    changes = {"trainer_type": trainer, "init_path": str(start), "max_steps": steps, "hyperparameters": keys}
    config = example(config_name, BEHAVIOR, **changes, even_checkpoints=True, keep_checkpoints=CHECKPOINTS)
    shutil.rmtree(RESULTS / "going-on", ignore_errors=True)
    flags: dict[str, Any] = {"results_dir": str(RESULTS), "run_id": "going-on", "seed": seed, "threads": 1}
    folder = dojo.train(config, sim="ball", verbose=False, **flags).folder / BEHAVIOR
    models = sorted(folder.glob("*-[0-9]*.onnx"), key=lambda path: int(path.stem.rpartition("-")[2]))
    played = (
        dojo.evaluate(model, sim="ball", episodes=48, agents=48, max_steps=DECISIONS) for model in models
    )
    return [result.mean / (0.1 * DECISIONS) for result in played]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", default="", help="the cases whose name holds this")
    arguments = parser.parse_args()
    for origin, config_name, trainer, steps in CASES:
        if arguments.only not in (name := f"{origin} to {trainer}"):
            continue
        start = cloned_checkpoint(config_name) if origin == "clone" else stock_checkpoint(config_name)
        keeps_critic = trainer == origin.replace("stock ", "fast_")
        for keys in [{}] if keeps_critic else [{}, {"critic_warm_up_steps": 0}]:
            for seed in arguments.seeds:
                shares = scores(start, config_name, trainer, steps, seed, **keys)
                curve = " ".join(f"{share:.0%}" for share in shares)
                print(f"{name} {keys or ''} seed {seed}: lowest {min(shares):.0%} of {curve}", flush=True)


if __name__ == "__main__":
    main()

"""The ablation of Mnih et al. (2015) on CartPole: DQN with and without replay and a target network.

python -m benchmarks.ablation [--chart FILE.png]
"""

import argparse
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.runs import RESULTS, Result, train

SIM, BEHAVIOR = "gym:CartPole-v1", "CartPole-v1"
SEEDS = range(3)
STEPS, SUMMARY_STEPS, BATCH_SIZE = 30_000, 2500, 64
VARIANTS = dict(
    zip(
        ["Replay and target", "Replay only", "Target only", "Neither"],
        product([True, False], repeat=2),
        strict=True,
    )
)


def config(replay: bool, target: bool) -> dict[str, Any]:
    """Plain DQN. The variants differ in two keys, and make the same number of updates."""
    hyperparameters = {
        # Without replay there is room for the newest batch, and for the observation that it ends on.
        "buffer_size": STEPS if replay else BATCH_SIZE + 1,
        # A target that is copied after every update is the online network itself.
        "target_update_interval": 500 if target else 1,
        "batch_size": BATCH_SIZE,
        "steps_per_burst": BATCH_SIZE,
        "buffer_init_steps": 0,
        "steps_per_update": 4,
        "learning_rate": 0.001,
        "exploration_steps": 5000,
        "error_clip": None,  # values reach 100, so clipping would mute the rare falls
        "double": False,
        "n_step": 1,
        "activation": "relu",
    }
    entry = {
        "trainer_type": "dqn",
        "hyperparameters": hyperparameters,
        "network_settings": {"hidden_units": 64, "num_layers": 2},
        "max_steps": STEPS,
        "summary_freq": SUMMARY_STEPS,
    }
    return {"behaviors": {BEHAVIOR: entry}}


def train_variant(name: str, seed: int) -> Result:
    # One agent, because many would vary a batch much as a replay does.
    run_id = f"ablation-{name.lower().replace(' ', '-')}-{seed}"
    return train(run_id, config(*VARIANTS[name]), SIM, agents=1, seed=seed, flags=["--threads", "1"])


def table_row(name: str, results: list[Result]) -> str:
    curves = np.array([result.curve().values for result in results])
    cells = [
        f"{seeds.mean():.0f} ({', '.join(f'{value:.0f}' for value in seeds)})"
        for seeds in (curves.max(axis=1), curves[:, -1], curves.mean(axis=1))
    ]
    return f"| {' | '.join([name, *cells])} |"


def draw(results: dict[str, list[Result]], path: Path) -> None:
    figure = Figure((9, 2.6), layout="constrained")
    for axes, (name, runs) in zip(
        figure.subplots(1, len(results), sharey=True), results.items(), strict=True
    ):
        for run in runs:
            curve = run.curve()
            axes.plot(curve.steps / 1000, curve.values, linewidth=1.3)
        axes.set(title=name, xlabel="Thousand steps", xlim=(0, STEPS / 1000), ylim=(0, 510))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Training return")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chart", type=Path, default=RESULTS / "ablation.png")
    chart = parser.parse_args().chart

    print(f"Training return over stretches of {SUMMARY_STEPS:,} steps: the mean, and each seed.\n")
    print("| | Best stretch | Last stretch | All stretches |\n|---|---|---|---|")
    results = {}
    for name in VARIANTS:
        results[name] = [train_variant(name, seed) for seed in SEEDS]
        print(table_row(name, results[name]), flush=True)
    draw(results, chart)
    runs = [run for variant in results.values() for run in variant]
    seconds, cpu_seconds = sum(run.seconds for run in runs), sum(run.cpu_seconds for run in runs)
    print(f"\n{seconds:.0f} s, with {cpu_seconds:.0f} s of CPU time. The curves are in {chart}")


if __name__ == "__main__":
    main()

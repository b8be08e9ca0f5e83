"""The CPU against a GPU, with and without CUDA graphs, by the size of an update.

python -m benchmarks.devices [CASE...]
"""

import os
import sys
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.runs import train
from benchmarks.turns import spreads
from dojo_sims.catalog import make_game
from dojo_trainers.tape import SWITCH


class Case(NamedTuple):
    sim: str
    agents: int
    trainer_type: str
    layers: int
    units: int
    steps: int
    hyperparameters: dict[str, Any]


def _ppo(batch_size: int, buffer_size: int, **keys: Any) -> dict[str, Any]:
    return {"batch_size": batch_size, "buffer_size": buffer_size, **keys}


def _replayed(batch_size: int, steps_per_update: int) -> dict[str, Any]:
    return {"batch_size": batch_size, "steps_per_update": steps_per_update, "buffer_init_steps": 500}


CAMERA, RAYS = "benchmarks.games:CameraRace", "benchmarks.games:Rays"
CASES = {
    "ppo-2x128": Case("ball", 12, "fast_ppo", 2, 128, 48_000, _ppo(64, 6000)),
    "ppo-2x256": Case("ball", 12, "fast_ppo", 2, 256, 48_000, _ppo(512, 6000)),
    "ppo-3x512": Case(RAYS, 64, "fast_ppo", 3, 512, 49_152, _ppo(2048, 6144)),
    "ppo-camera": Case(CAMERA, 16, "fast_ppo", 2, 128, 16_384, _ppo(128, 2048)),
    "sac-2x64": Case("ball", 12, "fast_sac", 2, 64, 24_000, _replayed(64, 10)),
    "sac-2x128": Case("ball", 12, "fast_sac", 2, 128, 24_000, _replayed(128, 10)),
    "sac-2x256": Case("ball", 12, "fast_sac", 2, 256, 12_000, _replayed(256, 10)),
    "dqn-camera": Case("arcade", 16, "dqn", 1, 256, 6400, _replayed(32, 4)),
}


def measure(case: Case, device: str, eager: bool, seed: int) -> float:
    """Steps a second from the second summary, by when tapes are made."""
    entry = {
        "trainer_type": case.trainer_type,
        "hyperparameters": case.hyperparameters,
        "network_settings": {"num_layers": case.layers, "hidden_units": case.units},
        "max_steps": case.steps,
        "summary_freq": case.steps // 8,
    }
    config = {"behaviors": {make_game(case.sim, 1).spec.behavior: entry}}
    with patch.dict(os.environ, {SWITCH: str(int(eager))}):
        flags = ["--torch-device", device]
        result = train(f"devices-{device}", config, case.sim, agents=case.agents, seed=seed, flags=flags)
    steps, seconds, _ = result.curve("Policy/Learning Rate")
    return (steps[-2] - steps[1]) / (seconds[-2] - seconds[1])  # the last summary waits for the export


def main(names: list[str]) -> None:
    sides = {"CPU": ("cpu", False), "GPU without graphs": ("cuda", True), "GPU": ("cuda", False)}
    for name in names or CASES:
        figures = spreads({side: partial(measure, CASES[name], *how) for side, how in sides.items()})
        print(
            f"{name}:", ", ".join(f"{side} {rate:,.0f}" for side, (_, rate, _) in figures.items()), "steps/s"
        )
        sys.stdout.flush()


if __name__ == "__main__":
    main(sys.argv[1:])

"""The CPU against a GPU, by the size of an update.

python -m benchmarks.devices [CASE...] [SIDE...]
"""

import os
import sys
import time
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.turns import spreads
from dojo_sims.catalog import make_game
from dojo_trainers.tape import SWITCH
from mlagents_dojo import train


class Side(NamedTuple):
    device: str
    threads: int | None = None
    eager: bool = False
    threaded: bool = False


SIDES = {
    "cpu": Side("cpu"),
    "gpu": Side("cuda"),
    "gpu-threaded": Side("cuda", threaded=True),
    **{f"cpu-{threads}": Side("cpu", threads) for threads in (1, 4, 8)},
}
USUAL_SIDES = ["cpu", "gpu"]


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


CAMERA, RAYS, ENTITIES = (f"benchmarks.games:{name}" for name in ("CameraRace", "Rays", "Entities"))
_PACE = {"updates_per_step": 0.5}
CASES = {
    "ppo-2x128": Case("ball", 12, "fast_ppo", 2, 128, 24_000, _ppo(64, 3000)),
    "ppo-2x256": Case("ball", 12, "fast_ppo", 2, 256, 24_000, _ppo(512, 3000)),
    "ppo-2x512": Case("ball", 12, "fast_ppo", 2, 512, 24_576, _ppo(1024, 3072)),
    "ppo-3x512": Case(RAYS, 64, "fast_ppo", 3, 512, 49_152, _ppo(2048, 6144)),
    "ppo-3x512-alone": Case("ball", 1, "fast_ppo", 3, 512, 8192, _ppo(512, 1024)),
    "ppo-3x1024": Case(RAYS, 64, "fast_ppo", 3, 1024, 24_576, _ppo(1024, 3072)),
    "ppo-entities": Case(ENTITIES, 16, "fast_ppo", 2, 128, 16_384, _ppo(512, 2048)),
    "ppo-camera": Case(CAMERA, 16, "fast_ppo", 2, 128, 8192, _ppo(128, 1024)),
    "ppo-camera-alone": Case(CAMERA, 1, "fast_ppo", 2, 128, 4096, _ppo(128, 512)),
    "sac-2x64": Case("ball", 12, "fast_sac", 2, 64, 9600, _replayed(64, 10)),
    "sac-2x128": Case("ball", 12, "fast_sac", 2, 128, 9600, _replayed(128, 10)),
    "sac-2x256": Case("ball", 12, "fast_sac", 2, 256, 6400, _replayed(256, 10)),
    "sac-3x512": Case("ball", 12, "fast_sac", 3, 512, 3200, _replayed(256, 10)),
    "dqn-camera": Case("arcade", 16, "dqn", 1, 256, 4096, _replayed(32, 4)),
    "auto-2x128": Case("ball", 12, "auto", 2, 128, 2400, _PACE),
    "auto-3x512": Case(RAYS, 12, "auto", 3, 512, 2400, _PACE),
    "auto-camera": Case(CAMERA, 12, "auto", 2, 128, 2400, _PACE),
    "auto-frames": Case("arcade", 12, "auto", 2, 128, 2400, _PACE),
}


def measure(case: Case, side: Side, seed: int, **flags: Any) -> float:
    """Steps a second from the second of eight summaries, by when tapes are made, to the seventh."""
    entry = {
        "trainer_type": case.trainer_type,
        "hyperparameters": case.hyperparameters,
        "network_settings": {"num_layers": case.layers, "hidden_units": case.units},
        "max_steps": case.steps,
        "summary_freq": case.steps // 8,
        "threaded": side.threaded,
    }
    times: list[float] = []
    with patch.dict(os.environ, {SWITCH: "1"} if side.eager else {}), TemporaryDirectory() as folder:
        train(
            {"behaviors": {make_game(case.sim, 1).spec.behavior: entry}},
            callbacks=[lambda _: times.append(time.perf_counter())],
            verbose=False,
            threads=side.threads,
            torch_device=side.device,
            seed=seed,
            results_dir=folder,
            **{"sim": case.sim, "agents": case.agents, **flags},
        )
    return 5 * (case.steps // 8) / (times[6] - times[1])


def main(names: list[str]) -> None:
    sides = [name for name in names if name in SIDES] or USUAL_SIDES
    for name in [name for name in names if name not in SIDES] or CASES:
        figures = spreads({side: partial(measure, CASES[name], SIDES[side]) for side in sides})
        rates = (
            f"{side} {rate:,.0f} ({low:,.0f} to {high:,.0f})" for side, (low, rate, high) in figures.items()
        )
        print(f"{name}: {', '.join(rates)} steps/s", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

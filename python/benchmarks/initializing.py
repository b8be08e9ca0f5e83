"""Whether a policy that stock ppo trained stays good when fast_poca goes on from it with a new critic.

python -m benchmarks.initializing [SEED...]
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import mlagents_dojo as dojo
from benchmarks.runs import RESULTS, example
from benchmarks.sparse_rewards import keydoor
from dojo_bridge.judging import play_sim

BEHAVIOR, STOCK_RUN = "KeyDoor", "keydoor-rnd-stock-1"
STEPS, INTERVAL = 20_480, 2048  # ten buffers, with a checkpoint after each


def share_won(model: Path) -> float:
    return play_sim(model, "keydoor", episodes=200, agents=200).mean


def go_on(seed: int, **keys: Any) -> list[Path]:
    """The models of the new run's first checkpoints."""
    every = {"checkpoint_interval": INTERVAL, "summary_freq": INTERVAL, "keep_checkpoints": 20}
    config = example("keydoor/plain", BEHAVIOR, trainer_type="fast_poca", hyperparameters=keys, **every)
    shutil.rmtree(RESULTS / "going-on", ignore_errors=True)
    flags: dict[str, Any] = {"results_dir": str(RESULTS), "run_id": "going-on", "initialize_from": STOCK_RUN}
    stop = [lambda summary: summary.step >= STEPS]
    run = dojo.train(config, sim="keydoor", seed=seed, threads=1, verbose=False, callbacks=stop, **flags)
    models = (run.folder / BEHAVIOR).glob("*-[0-9]*.onnx")
    return sorted(models, key=lambda path: int(path.stem.rpartition("-")[2]))


def main() -> None:
    model = RESULTS / STOCK_RUN / f"{BEHAVIOR}.onnx"
    if not model.exists():
        keydoor("rnd", "stock", 1)
    print(f"stock ppo wins {share_won(model):.1%}", flush=True)
    for seed in map(int, sys.argv[1:] or "012"):
        for name, steps in (("with the warm-up", None), ("without", 0)):
            shares = [share_won(each) for each in go_on(seed, critic_warm_up_steps=steps)]
            curve = " ".join(f"{share:.1%}" for share in shares)
            print(f"seed {seed}, {name}: lowest {min(shares):.1%} of {curve}", flush=True)


if __name__ == "__main__":
    main()

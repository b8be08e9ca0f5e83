"""Makes the levels easy=30 and medium=60 of several games, and prints what each scores on new episodes."""

import argparse
import time
from pathlib import Path
from typing import Any

import mlagents_dojo as dojo
from benchmarks.suite.games import sim
from dojo_bridge.console import printing_logs

ROOT = Path(__file__).parents[2]
SHIPPED = {"maze": "Maze/Models/Maze", "ball": "Ball/Models/3DBall", "race": "Race/Models/Race"}
TRAINING_STEPS = {"roller": 6000, "jumper": 8000, "shooter": 8000, "ball_hard": 6000, "soccer": 400_000}
MAX_STEPS = 200  # decisions of an episode


def model_of(game: str, scene: str, results: Path) -> Path:
    """One that is trained already is used again."""
    if game in SHIPPED:
        return ROOT / f"unity_project/Assets/Dojo/{SHIPPED[game]}.onnx"
    if not (results / game).exists():
        config, agents = (ROOT / "config/soccer.yaml", 256) if game == "soccer" else (None, 12)
        run: dict[str, Any] = {
            "run_id": game,
            "results_dir": results,
            "max_steps": TRAINING_STEPS[game],
            "seed": 1,
        }
        dojo.train(config, sim=scene, agents=agents, threads=1, verbose=False, **run)
    return next(path for path in (results / game).glob("*.onnx") if "-" not in path.stem)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.levels", description=__doc__)
    parser.add_argument("games", nargs="+", choices=[*SHIPPED, *TRAINING_STEPS])
    parser.add_argument("--results-dir", type=Path, default=Path("results/levels"))
    arguments = parser.parse_args()
    for game in arguments.games:
        scene = game if game in (*SHIPPED, "soccer") else sim(game)
        model, started = model_of(game, scene, arguments.results_dir), time.process_time()
        targets, folder = {"easy": 30, "medium": 60}, arguments.results_dir / "models"
        result = dojo.levels(model, targets, folder, sim=scene, max_steps=MAX_STEPS)
        spent = time.process_time() - started
        print(f"{result}\n{result.decisions:,} decisions, {spent:.0f} CPU seconds\n", flush=True)


if __name__ == "__main__":
    with printing_logs("stdout"):  # which tell of a level that was corrected
        main()

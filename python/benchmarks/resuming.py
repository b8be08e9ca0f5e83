"""What a resume does to dqn and fast_sac with their defaults, in the same game and in one with other rewards.

python -m benchmarks.resuming [CASE ...] [--seeds N]
"""

import argparse
import shutil
import statistics
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import mlagents_dojo as dojo
from benchmarks.runs import RESULTS
from dojo_bridge.judging import play_sim
from dojo_sims.ball import Ball
from dojo_sims.game import Actions, Tick
from dojo_sims.maze import Maze

EPISODES = 40
LOOKS = 10  # at the model, evenly over as many steps before and after the resume


class _Repriced:
    """The author has made every reward a tenth as large, and charges for each step."""

    def step(self, actions: Actions) -> Tick:
        tick = super().step(actions)  # type: ignore[misc]
        deciding, ended = (
            each and each._replace(rewards=each.rewards / 10 - np.float32(0.005))
            for each in (tick.deciding, tick.ended)
        )
        return tick._replace(deciding=deciding, ended=ended)


class RepricedMaze(_Repriced, Maze): ...


class RepricedBall(_Repriced, Ball): ...


class Case(NamedTuple):
    trainer: str
    sim: str
    before: int  # steps
    after: int
    changed_sim: str | None = None


CASES = {
    "maze": Case("dqn", "maze", 60_000, 20_000, "benchmarks.resuming:RepricedMaze"),
    "acrobot": Case("dqn", "gym:Acrobot-v1", 100_000, 20_000),
    "ball": Case("fast_sac", "ball", 60_000, 20_000, "benchmarks.resuming:RepricedBall"),
    "pendulum": Case("fast_sac", "gym:Pendulum-v1", 30_000, 10_000),
}


def train(case: Case, sim: str, folder: Path, until: int, seed: int, **flags: Any) -> dojo.TrainingResult:
    """Stops at `until`, as Ctrl+C would. The keys change no update."""
    spacing = case.after // LOOKS
    entry = {"trainer_type": case.trainer, "keep_checkpoints": LOOKS}
    entry |= {"summary_freq": spacing, "checkpoint_interval": spacing}
    return dojo.train(
        {"default_settings": entry},
        sim=sim,
        seed=seed,
        results_dir=folder.parent,
        run_id=folder.name,
        callbacks=[lambda summary: summary.step >= until],
        verbose=False,
        threads=1,
        **flags,
    )


def score(model: Path, sim: str) -> float:
    return play_sim(model, sim, episodes=EPISODES, agents=EPISODES, seed=1000).mean


def scores(folder: Path, sim: str) -> str:
    """Of a behavior's best model, and the median of its numbered ones, which swing in any run."""
    numbered = statistics.median(score(model, sim) for model in folder.glob("*.onnx"))
    return f"{score(folder.with_name(f'{folder.name}-best.onnx'), sim):.2f}, {numbered:.2f}"


def resumed(case: Case, sim: str, first: Path, seed: int, with_replay: bool = True) -> Path:
    """The behavior's folder in a resumed copy of the first run."""
    folder = first.with_name(f"{first.name}-resumed")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(first, folder, ignore=None if with_replay else shutil.ignore_patterns("replay.bin"))
    (checkpoint,) = train(
        case, sim, folder, case.before + case.after, seed + 100, resume=True
    ).checkpoints.values()
    return checkpoint.parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    print("| Case | Seed | Before: best, median | After | With no replay | Other rewards: best, last |")
    print("|---" * 6 + "|")
    for name in arguments.cases:
        case = CASES[name]
        for seed in range(1, arguments.seeds + 1):
            shutil.rmtree(first := RESULTS / f"resuming-{name}-{seed}", ignore_errors=True)
            (model,) = train(case, case.sim, first, case.before, seed).models.values()
            cells = [scores(model.with_suffix(""), case.sim)]
            for with_replay in True, False:
                cells.append(scores(resumed(case, case.sim, first, seed, with_replay), case.sim))
            if (changed := case.changed_sim) is not None:
                run = resumed(case, changed, first, seed).parent
                best_and_last = run / f"{model.stem}-best.onnx", run / model.name
                cells.append(", ".join(f"{score(each, changed):.3f}" for each in best_and_last))
            print(f"| {name} | {seed} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

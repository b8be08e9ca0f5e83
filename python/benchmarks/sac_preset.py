"""`fast_sac` with and without `preset: sample_efficient`: python -m benchmarks.sac_preset [TASK...].

Each run leaves its scores in the results folder. The table and the chart show all the runs found there.
"""

import argparse
import json
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import mlagents_dojo as dojo
from benchmarks.runs import RESULTS, example
from dojo_bridge.judging import Model, play_sim
from dojo_sims.game import Actions
from dojo_sims.race import Race, timed_laps

SEEDS = (11, 12, 13)  # the preset was chosen on seeds below 10
SCORING_SEED = 1000
CARS = 16
FOLDER = RESULTS / "sac-preset"

Config = Mapping[str, Any]


@dataclass(frozen=True)
class Task:
    sim: str
    agents: int
    score: Callable[[Path], float]  # of a model's best actions
    unit: str
    mark: float
    configs: Mapping[str, Config]


def _reward(sim: str, episodes: int, model: Path) -> float:
    return play_sim(
        model, sim, episodes=episodes, agents=episodes, deterministic=True, seed=SCORING_SEED
    ).mean


def _pace(model: Path) -> float:
    """The built-in driver's lap time over the model's, in percent. A car that makes no lap counts as 0."""
    driver = Model(model)

    def drive(observations: list[np.ndarray]) -> Actions:
        return Actions(*driver.act(observations, deterministic=True)[:2])

    return 100 * _laps_a_second(drive) / _laps_a_second(None)


def _laps_a_second(policy: Callable[[list[np.ndarray]], Actions] | None) -> float:
    return float(
        np.mean([1 / lap.seconds if lap else 0 for lap in timed_laps(Race(CARS, SCORING_SEED), policy)])
    )


def _checkpoints(interval: int) -> dict[str, int]:
    return {"checkpoint_interval": interval, "keep_checkpoints": 0}


def _preset(behavior: str, steps: int, interval: int, gamma: float = 0.99) -> Config:
    entry = {
        "trainer_type": "fast_sac",
        "hyperparameters": {"preset": "sample_efficient"},
        "reward_signals": {"extrinsic": {"gamma": gamma}},
        "max_steps": steps,
    }
    return {"behaviors": {behavior: entry | _checkpoints(interval)}}


def _mujoco(name: str, mark: float) -> Task:
    sim = f"gym:{name}"
    return Task(sim, 2, partial(_reward, sim, 5), "Reward", mark, {"preset": _preset(name, 100_000, 20_000)})


def tasks() -> dict[str, Task]:
    ball = {
        "sac.yaml": example("sac", "3DBall", **_checkpoints(5000)),
        "preset": _preset("3DBall", 12_000, 1000),
    }
    race = example("race", "Race", **_checkpoints(32_000))
    races = {"race.yaml": race, "preset": {**race, **_preset("Race", 32_000, 4000, gamma=0.98)}}
    return {
        "Hopper-v4": _mujoco("Hopper-v4", 2500),
        "Walker2d-v4": _mujoco("Walker2d-v4", 3000),
        "3DBall": Task("ball", 12, partial(_reward, "ball", 50), "Reward", 99, ball),
        "Race": Task("race", 64, _pace, "Pace, in % of the built-in driver's", 100, races),
    }


def train(name: str, task: Task, config: str, seed: int) -> None:
    run_id = f"{name}-{config}-{seed}"
    shutil.rmtree(FOLDER / run_id, ignore_errors=True)  # force would leave its checkpoints
    started = np.array([time.perf_counter(), time.process_time()])
    flags: dict[str, Any] = {"run_id": run_id, "results_dir": FOLDER, "seed": seed}
    result = dojo.train(
        task.configs[config], sim=task.sim, agents=task.agents, threads=1, verbose=False, **flags
    )
    seconds, cpu_seconds = [time.perf_counter(), time.process_time()] - started
    [behavior] = result.models
    models = {int(path.stem.rpartition("-")[2]): path for path in (result.folder / behavior).glob("*.onnx")}
    steps = sorted(models)
    scores = [task.score(models[step]) for step in steps]
    record = {"steps": steps, "scores": scores, "seconds": seconds, "cpu_seconds": cpu_seconds}
    (FOLDER / f"{run_id}.json").write_text(json.dumps(record))


def records(name: str, config: str) -> list[dict[str, Any]]:
    return [json.loads(path.read_text()) for path in sorted(FOLDER.glob(f"{name}-{config}-*.json"))]


def table_row(name: str, config: str, mark: float, runs: list[dict[str, Any]]) -> str:
    def cell(values: list[float]) -> str:
        return f"{np.median(values):,.0f} ({'; '.join(f'{value:,.0f}' for value in values)})"

    reached = [
        next((step for step, score in zip(run["steps"], run["scores"], strict=True) if score >= mark), np.inf)
        for run in runs
    ]
    cells = [
        f"{runs[0]['steps'][-1]:,}",
        cell([run["scores"][-1] for run in runs]),
        cell([100 * run["scores"][-1] / max(run["scores"]) for run in runs]),
        cell(reached),
        cell([run["seconds"] for run in runs]),
        cell([run["cpu_seconds"] for run in runs]),
    ]
    return f"| {' | '.join([name, config, *cells])} |"


def draw(all_tasks: Mapping[str, Task], path: Path) -> None:
    figure = Figure((11, 2.8), layout="constrained")
    for axes, (name, task) in zip(figure.subplots(1, len(all_tasks)), all_tasks.items(), strict=True):
        for config in task.configs:
            for place, run in enumerate(records(name, config)):
                colour, label = "C0" if config == "preset" else "0.55", None if place else config
                axes.plot(
                    np.array(run["steps"]) / 1000, run["scores"], color=colour, linewidth=1.2, label=label
                )
        axes.axhline(task.mark, color="black", linestyle=":", linewidth=0.8)
        axes.set(title=name, xlabel="Thousand steps", ylabel=task.unit)
        if len(task.configs) > 1 and records(name, "preset"):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.legend(frameon=False, fontsize=8, loc="lower right")
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def main() -> None:
    all_tasks = tasks()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"{', '.join(all_tasks)} (default: all)")
    parser.add_argument("--seeds", type=int, nargs="*", default=SEEDS, help="with none, nothing is trained")
    parser.add_argument("--configs", nargs="+", help="train only these, as in: preset")
    parser.add_argument("--chart", type=Path, default=FOLDER / "curves.png")
    arguments = parser.parse_args()
    if unknown := set(arguments.tasks) - set(all_tasks):
        parser.error(f"there is no task {min(unknown)}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    for seed in arguments.seeds:
        for name in arguments.tasks or all_tasks:
            for config in all_tasks[name].configs:
                if config in (arguments.configs or [config]):
                    train(name, all_tasks[name], config, seed)

    print("| Task | Config | Steps | Last score | In % of its best | Steps to mark | Seconds | CPU seconds |")
    print("|---" * 8 + "|")
    for name, task in all_tasks.items():
        for config in task.configs:
            if runs := records(name, config):
                print(table_row(name, config, task.mark, runs))
    draw(all_tasks, arguments.chart)


if __name__ == "__main__":
    main()

"""Trains, then prints a table and draws the curves of all the runs that the results folder holds."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from benchmarks.presets.records import FOLDER, Record, mark_of, records, train
from benchmarks.presets.tasks import Task, tasks

COLUMNS = (
    "Task",
    "Config",
    "Steps",
    "Last score",
    "In % of its best",
    "Steps to mark",
    "Seconds",
    "CPU seconds",
)
PRESET: dict[str, Any] = {"label": "The preset", "color": "C0", "linewidth": 1.2}
SHIPPED: dict[str, Any] = {"label": "The shipped config", "color": "0.6", "linewidth": 1.2}
MARK: dict[str, Any] = {"label": "The mark", "color": "black", "linewidth": 0.8, "linestyle": ":"}


def cells(runs: list[Record], mark: float) -> list[str]:
    def cell(values: list[float], digits: int = 0) -> str:
        return f"{np.median(values):,.{digits}f} ({'; '.join(f'{value:,.{digits}f}' for value in values)})"

    return [
        f"{runs[0].steps[-1]:,}",
        cell([run.scores[-1] for run in runs], digits=1),
        cell([100 * run.scores[-1] / max(run.scores) for run in runs]),
        cell([run.steps_to(mark) for run in runs]),
        cell([run.seconds for run in runs]),
        cell([run.cpu_seconds for run in runs]),
    ]


def break_even(shipped: list[Record], preset: list[Record], mark: float) -> str:
    """The further cost of a game's step above which the preset reaches the mark sooner."""
    steps, seconds = list[float](), list[float]()
    for runs in shipped, preset:
        steps.append(median(run.steps_to(mark) for run in runs))
        seconds.append(steps[-1] * median(run.seconds / run.steps[-1] for run in runs))
    cost = max(seconds[1] - seconds[0], 0) / (steps[0] - steps[1]) if steps[1] < steps[0] else np.inf
    return f"{seconds[1]:.0f} s against {seconds[0]:.0f} s, so it wins above {1000 * cost:.2f} ms a step"


def draw(all_tasks: Mapping[str, Task], path: Path) -> None:
    figure = Figure((11, 5.2), layout="constrained")
    for place, (name, task) in enumerate(all_tasks.items(), start=1):
        axes = figure.add_subplot(2, 4, place)
        axes.axhline(mark_of(name, task), **MARK)
        for config in task.configs:
            style = PRESET if config == "preset" else SHIPPED
            for run in records(name, config):
                axes.plot(np.array(run.steps) / 1000, run.scores, **style)
        axes.set(title=name, xlabel="Thousand steps", ylabel=task.unit)
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
        if task.mark and len(task.configs) > 1:  # these differ tenfold in length
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
        axes.spines[["top", "right"]].set_visible(False)
    lines = [Line2D([], [], **style) for style in (PRESET, SHIPPED, MARK)]
    figure.legend(handles=lines, frameon=False, loc=(0.8, 0.2))
    figure.savefig(path, dpi=100)


def main() -> None:
    all_tasks = tasks()
    parser = argparse.ArgumentParser(prog="python -m benchmarks.presets", description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"{', '.join(all_tasks)} (default: all)")
    parser.add_argument("--seeds", type=int, nargs="*", help="with none, nothing is trained")
    parser.add_argument("--configs", nargs="+", help="train only these, as in: preset")
    parser.add_argument("--chart", type=Path, default=FOLDER / "curves.png")
    arguments = parser.parse_args()
    if unknown := set(arguments.tasks) - set(all_tasks):
        parser.error(f"there is no task {min(unknown)}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in arguments.tasks or all_tasks:
        task = all_tasks[name]
        for seed in task.seeds if arguments.seeds is None else arguments.seeds:
            for config in task.configs:
                if config in (arguments.configs or [config]):
                    train(name, task, config, seed)

    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for name, task in all_tasks.items():
        for config in task.configs:
            if runs := records(name, config):
                print(f"| {' | '.join([name, config, *cells(runs, mark_of(name, task))])} |")
    for name, task in all_tasks.items():
        both = [runs for config in task.configs if (runs := records(name, config))]
        if len(both) == 2:
            print(
                f"{name}: the preset reaches the mark in {break_even(both[0], both[1], mark_of(name, task))}"
            )
    draw(all_tasks, arguments.chart)


if __name__ == "__main__":
    main()

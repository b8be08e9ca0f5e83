"""One training for each task, config and seed, and the scores that it leaves in the results folder."""

import json
import shutil
import time
from typing import NamedTuple

import numpy as np

import mlagents_dojo as dojo
from benchmarks.presets.tasks import Task
from benchmarks.runs import RESULTS

FOLDER = RESULTS / "presets"


class Record(NamedTuple):
    steps: list[int]  # of each checkpoint
    scores: list[float]
    seconds: float
    cpu_seconds: float

    def steps_to(self, mark: float) -> float:
        return next(
            (step for step, score in zip(self.steps, self.scores, strict=True) if score >= mark), np.inf
        )


def train(name: str, task: Task, config: str, seed: int) -> None:
    run_id = f"{_stem(name, config)}-{seed}"
    shutil.rmtree(FOLDER / run_id, ignore_errors=True)  # force would leave its checkpoints
    started = np.array([time.perf_counter(), time.process_time()])
    result = dojo.train(
        task.configs[config],
        sim=task.sim,
        agents=task.agents,
        seed=seed,
        run_id=run_id,
        results_dir=FOLDER,
        threads=1,
        verbose=False,
    )
    seconds, cpu_seconds = [time.perf_counter(), time.process_time()] - started
    [behavior] = result.models
    numbered = (result.folder / behavior).glob(f"{behavior}-[0-9]*.onnx")
    models = {int(path.stem.rpartition("-")[2]): path for path in numbered}
    *steps, last = sorted(models)
    steps = [*(step for step in steps if step < 0.99 * last), last]  # a run ends with one more checkpoint
    record = Record(steps, [task.score(models[step]) for step in steps], seconds, cpu_seconds)
    (FOLDER / f"{run_id}.json").write_text(json.dumps(record._asdict()))


def records(name: str, config: str) -> list[Record]:
    paths = sorted(FOLDER.glob(f"{_stem(name, config)}-*.json"))
    return [Record(**json.loads(path.read_text())) for path in paths]


def mark_of(name: str, task: Task) -> float:
    shipped = records(name, next(iter(task.configs)))
    return task.mark or float(np.median([run.scores[-1] for run in shipped] or [np.nan]))


def _stem(name: str, config: str) -> str:
    return f"{name}-{config}".replace(",", "").replace(" ", "_")

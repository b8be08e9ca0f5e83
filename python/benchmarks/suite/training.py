"""One run in this process: a contestant trains on a game, and its models are scored on the way."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np

import mlagents_dojo as dojo
from benchmarks.suite.games import PUBLISHED_MARKS, game_class, score, sim, tuned_config
from benchmarks.suite.records import Record, baseline
from dojo_trainers.config.keys import merged
from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.export.model import export_model
from dojo_trainers.run.run import Run

FIRST_SCORED = {"defaults": 10_000, "tuned": 1000, "auto": 500}  # the contestants, each with a step
MODELS_PER_DECADE = 8
DEFAULTS_STEPS = 1_000_000
LONGER = {"jumper": 3_000_000, "tennis": 3_000_000}  # where the defaults have learned nothing by then
TUNED_STEPS = 2_000_000  # at which it is given up. Its schedules still span the config's `max_steps`.


class _EnoughError(Exception):
    """Ends a run before its `max_steps`."""


def next_scored(step: int) -> int:
    """The first step after this one at which a model is scored: 1,000, 1,334, 1,778 and so on."""
    return round(10 ** (math.floor(MODELS_PER_DECADE * math.log10(step + 1) + 1) / MODELS_PER_DECADE))


def settings_of(game: str, contestant: str) -> dict[str, Any]:
    """The behavior's entry in a config."""
    if contestant == "tuned":
        (entry,) = read_yaml(tuned_config(game))["behaviors"].values()
        return {**entry, "trainer_type": "fast_ppo"}
    if contestant == "defaults":
        return {"trainer_type": "fast_ppo", "max_steps": LONGER.get(game, DEFAULTS_STEPS)}
    return {"trainer_type": "auto"}


def train(
    game: str,
    contestant: str,
    seed: int,
    changes: Mapping[str, Any] = {},
    *,
    to_mark: bool = False,
    agents: int | None = None,
) -> Record:
    """`changes` are merged into the contestant's settings. With `to_mark`, the run ends once it is there."""
    settings = merged(settings_of(game, contestant), changes)
    mark = (
        (PUBLISHED_MARKS.get(game) or baseline(game).mark) if to_mark or contestant == "tuned" else math.inf
    )
    last_step = TUNED_STEPS if contestant == "tuned" and game not in PUBLISHED_MARKS else math.inf
    record = Record([], [], [], [], settings=settings)
    record.add(0, score(game, None), 0)
    started = np.zeros(2)  # moved on by all that is not training

    def add(step: int, model: Path, run: Run | None = None) -> None:
        checkpoint = run and run.checkpoint()  # an update that is under way counts as training
        spent = _clocks() - started
        if checkpoint:
            model.write_bytes(export_model(checkpoint.actor()))
        record.add(step, score(game, model), *spent)
        started[:] = _clocks() - spent

    class ScoredRun(Run):
        """No setting exports at growing intervals, and exporting at the shortest would outlast training."""

        due = FIRST_SCORED[contestant]

        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            super().__init__(*arguments, **keywords)
            started[:] = _clocks()

        def advance(self) -> None:
            super().advance()
            if min(self.due, last_step) <= self.step < self.settings.max_steps:
                add(self.step, Path(folder) / "scored.onnx", self)
                self.due = next_scored(self.step)
                if record.has_held(mark) or self.step >= last_step:
                    raise _EnoughError

    with TemporaryDirectory() as folder, patch("dojo_bridge.training.base_driver.Run", ScoredRun):
        behavior, agents = game_class(game).spec.behavior, agents or game_class(game).agents_in_scene
        config = {"behaviors": {behavior: settings}}
        with suppress(_EnoughError):
            result = dojo.train(
                config, sim=sim(game), agents=agents, seed=seed, results_dir=folder, threads=1, verbose=False
            )
            add(result.steps[behavior], result.models[behavior])
            return record._replace(deterministic=score(game, result.models[behavior], deterministic=True))
    return record


def _clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])

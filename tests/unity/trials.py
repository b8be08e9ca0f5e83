"""Puts models through ML-Agents' own check and model runner, and through onnxruntime, on the same inputs."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dojo_bridge.model_check.model import Model
from dojo_sims.game import Actions
from dojo_trainers.core.spec import BehaviorSpec
from tests.unity import dotnet, players
from tests.unity.engine_model import as_base64, write_engine_model


@dataclass(frozen=True)
class Trial:
    content: bytes  # of an .onnx file
    spec: BehaviorSpec  # what the agents' sensors and Behavior Parameters say
    steps: list  # for each decision, the observations and masks of the first so many agents
    deterministic: bool = True


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    path: Path
    failed_checks: list  # the Inspector's messages, or an exception
    in_unity: list  # the Actions of each step

    def in_onnxruntime(self):
        model, memory = Model(self.path), None
        for observations, masks in self.trial.steps:
            memory = None if memory is None else memory[: len(masks)]
            *actions, memory = model.act(observations, masks, memory, deterministic=self.trial.deterministic)
            yield Actions(*actions)


def run_trials(trials, folder):
    """Trials by name give outcomes by name. They share one process, whose start is most of the cost."""
    paths = [folder / f"{index}.onnx" for index in range(len(trials))]
    (folder / "trials.json").write_text(json.dumps(list(map(_describe, trials.values(), paths))))
    result = dotnet.run(players.host(), "--trials", folder / "trials.json")
    assert (result.returncode, result.stderr) == (0, "")
    return {
        name: Outcome(trial, path, found["failedChecks"], list(map(read_actions, found.get("steps", ()))))
        for (name, trial), path, found in zip(trials.items(), paths, json.loads(result.stdout), strict=True)
    }


def read_actions(rows):
    """From the host's JSON, a row for each entry."""
    return Actions(
        np.array([row["continuous"] for row in rows], np.float32),
        np.array([row["discrete"] for row in rows], np.int64),
    )


def _describe(trial, path):
    """Writes the model, and returns the trial in the form that ModelTrials.cs reads."""
    path.write_bytes(trial.content)
    return {
        "Model": str(write_engine_model(trial.content, path.with_suffix(".json"))),
        "Sensors": [sensor.shape for sensor in trial.spec.sensors],
        "ContinuousSize": trial.spec.continuous_size,
        "Branches": trial.spec.branches,
        "Deterministic": trial.deterministic,
        "Steps": [
            [
                {"Observations": list(map(as_base64, seen)), "Blocked": (~allowed).tolist()}
                for *seen, allowed in zip(*observations, masks, strict=True)
            ]
            for observations, masks in trial.steps
        ],
    }

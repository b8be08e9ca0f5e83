"""Puts models through ML-Agents' own check and model runner, and through onnxruntime, on the same inputs."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from dojo_bridge.model_check.model import Model
from dojo_sims.game import Actions
from dojo_trainers.core.spec import BehaviorSpec
from tests.unity import dotnet, players
from tests.unity.engine_model import as_base64, write_engine_model
from tests.unity.packages import ML_AGENTS_2, ML_AGENTS_4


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
    failed_checks: list  # the importer's warnings, the Inspector's messages, or an exception
    in_unity: list  # the Actions of each step

    def in_onnxruntime(self):
        model, memory = Model(self.path), None
        for observations, masks in self.trial.steps:
            memory = None if memory is None else memory[: len(masks)]
            *actions, memory = model.act(observations, masks, memory, deterministic=self.trial.deterministic)
            yield Actions(*actions)


def run_trials(trials, folder, package=ML_AGENTS_4):
    """Trials by name give outcomes by name. They share one process, whose start is most of the cost."""
    paths = [folder / f"{index}.onnx" for index in range(len(trials))]
    described = [_describe(trial, path, package) for trial, path in zip(trials.values(), paths, strict=True)]
    (folder / "trials.json").write_text(json.dumps(described))
    result = dotnet.run(players.host(package), "--trials", folder / "trials.json")
    assert (result.returncode, result.stderr) == (0, "")
    return {
        name: Outcome(trial, path, found["failedChecks"], list(map(read_actions, found["steps"])))
        for (name, trial), path, found in zip(trials.items(), paths, json.loads(result.stdout), strict=True)
    }


def read_actions(rows):
    """From the host's JSON, a row for each entry."""
    return Actions(
        np.array([row["continuous"] for row in rows], np.float32),
        np.array([row["discrete"] for row in rows], np.int64),
    )


def _describe(trial, path, package):
    """Writes the model, and returns the trial in the form that ModelTrials.cs reads."""
    path.write_bytes(trial.content)
    if package is not ML_AGENTS_2:
        path = write_engine_model(trial.content, path.with_suffix(".json"))
    elif trial.deterministic:
        path = path.with_suffix(".swapped")
        path.write_bytes(_with_outputs_swapped(trial.content))
    return {
        "Model": str(path),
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


def _with_outputs_swapped(content):
    """ML-Agents 2.0.1 reads only the sampled actions, so the best ones take their names."""
    model = onnx.load_from_string(content)
    swaps = {f"deterministic_{kind}_actions": f"{kind}_actions" for kind in ("continuous", "discrete")}
    swaps |= {new: old for old, new in swaps.items()}
    for node in model.graph.node:
        for names in node.input, node.output:
            names[:] = [swaps.get(name, name) for name in names]
    return model.SerializeToString()

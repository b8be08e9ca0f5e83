"""Levels in the engine of each package, against onnxruntime."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from dojo_bridge.levels.graph import Handicap, handicapped
from dojo_bridge.model_check.inspector import missing_deterministic_outputs
from dojo_bridge.model_check.model import Model, as_floats
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.export.importer import import_findings
from dojo_trainers.export.metadata import stamp
from dojo_trainers.export.model import export_model
from tests.networks.actors import CAMERA, ENTITIES, VECTOR, new_actor, random_masks, random_observations
from tests.unity.packages import ML_AGENTS_2, each_package
from tests.unity.scenes import SCENES
from tests.unity.test_inference import assert_agreement, hybrid, our_faults
from tests.unity.trials import Trial, run_trials

CARELESS = Handicap(lapse_chance=0.4, lapse_decisions=2, mistake_chance=0.5, gain=0.8)
ASLEEP = Handicap(lapse_chance=0.5, lapse_decisions=100, mistake_chance=0.5)


def trial_of(path, handicap=CARELESS, agents=(5, 5, 5, 5, 5, 1)):
    model, random = Model(path), np.random.default_rng(0)
    shapes = [shape for name, shape in model.inputs.items() if name.startswith("obs_")]
    sensors = tuple(Sensor(f"sensor {index}", shape) for index, shape in enumerate(shapes))
    spec = BehaviorSpec(sensors, model.continuous_size, model.branches)
    kinds = [False] if missing_deterministic_outputs(model) else [False, True]
    level = handicapped(model, dict.fromkeys(kinds, handicap))
    steps = [
        (list(map(as_floats, random_observations(spec, count, random))), random_masks(spec, count, random))
        for count in agents
    ]
    return Trial(stamp(level, derived="a level"), spec, steps, deterministic=kinds[-1])


def sleeping(path):
    """Sampled, with nothing masked after the first decision."""
    trial = trial_of(path, ASLEEP, (200, 200))
    trial.steps[1][1][:] = True
    return replace(trial, deterministic=False)


def assert_half_keep_their_action(outcome):
    assert outcome.failed_checks == []
    first, second = (np.hstack(actions) for actions in outcome.in_unity)
    assert 0.35 < (first == second).all(axis=1).mean() < 0.65
    masks, starts = outcome.trial.steps[0][1], np.cumsum([0, *outcome.trial.spec.branches[:-1]])
    assert np.take_along_axis(masks, outcome.in_unity[0].discrete + starts, axis=1).all()


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    memory = {"network": {"memory": {"memory_size": 16, "sequence_length": 4}}}
    for name, sensors, keys in ("memory", [VECTOR], memory), ("sensors", [CAMERA, ENTITIES], {}):
        (folder / name).write_bytes(export_model(new_actor("fast_ppo", hybrid(*sensors), **keys)))
    paths = {scene.sim: scene.model for scene in SCENES if scene.sim in ("maze", "ball")}
    paths |= {path.name: path for path in folder.iterdir()}
    return {name: trial_of(path) for name, path in paths.items()} | {"sampled": sleeping(paths["memory"])}


@each_package
def test_a_level_passes_unitys_check_and_acts_as_in_onnxruntime(package, trials, tmp_path):
    outcomes = run_trials(trials, tmp_path, package)
    assert_half_keep_their_action(outcomes.pop("sampled"))
    for outcome in outcomes.values():
        assert_agreement(outcome)
        assert our_faults(outcome) == []
        assert import_findings(onnx.load(outcome.path)) == []


@pytest.mark.skipif("DOJO_SAMPLES" not in os.environ, reason="DOJO_SAMPLES names no folder of others' models")
def test_levels_of_stock_models_run_in_barracuda(tmp_path):
    folder = Path(os.environ["DOJO_SAMPLES"], "models")
    trials = {name: trial_of(folder / f"{name}.onnx") for name in ("3DBall", "user_1.1.0_selfplay_masks")}
    outcomes = run_trials(trials | {"lstm": sleeping(folder / "hybrid_lstm.onnx")}, tmp_path, ML_AGENTS_2)
    lstm = outcomes.pop("lstm")
    assert all("MessageType.1" in text for text in lstm.failed_checks)  # information, as of stock's own LSTM
    assert_half_keep_their_action(replace(lstm, failed_checks=[]))
    for outcome in outcomes.values():
        assert_agreement(outcome)
        assert our_faults(outcome) == []

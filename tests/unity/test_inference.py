"""Every kind of exported graph in the engine of each package, against onnxruntime."""

from collections import Counter
from dataclasses import replace
from typing import get_args

import numpy as np
import onnx
import pytest

from dojo_bridge.model_check.fit import misfits
from dojo_bridge.model_check.inspector import inspect_model
from dojo_bridge.model_check.model import as_floats
from dojo_sims.catalog import make_game
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.export.importer import import_findings
from dojo_trainers.export.model import export_model
from dojo_trainers.networks.settings import Activation, VisualEncoderType
from tests.export.layers import NOT_FOR_BARRACUDA, PORTABLE, around
from tests.export.test_export import ACTIONS, FEATURES, PAIRS
from tests.networks.actors import CAMERA, ENTITIES, GOAL, VECTOR, new_actor, random_masks, random_observations
from tests.unity.packages import ML_AGENTS_2, PACKAGES
from tests.unity.scenes import SCENES
from tests.unity.trials import Trial, run_trials

SAMPLES = 4000
METADATA = {"behavior": "Läufer", "run": "走る/seed1", "step": 5000}  # which no importer may mind
# These two convolve at every pixel, which is slow without Burst.
SMALL_IMAGES = {"match3": Sensor("camera", (3, 6, 7)), "resnet": Sensor("camera", (3, 16, 24))}


def hybrid(*sensors):
    """Continuous actions show a small error that the choice of a discrete one would hide."""
    return BehaviorSpec(sensors, 2, (3, 4))


def vector(kind):
    return BehaviorSpec((VECTOR,), *ACTIONS[kind])


# Trainer, behavior and settings. A new kind of network needs only a row.
GRAPHS = {
    **{f"{trainer}, {kind}": (trainer, vector(kind), {}) for trainer, kind in PAIRS},
    "dueling": ("dqn", vector("branched"), {"dueling": True}),
    "dqn's preset": ("dqn", vector("branched"), {"preset": "sample_efficient"}),
    "categorical": ("dqn", vector("one branch"), {"categorical": True, "scale_rewards": True}),
    "export_epsilon": ("dqn", vector("branched"), {"export_epsilon": 0.5}),
    "fast_sac's preset": ("fast_sac", hybrid(VECTOR), {"preset": "sample_efficient"}),
    "auto's network": ("auto", hybrid(VECTOR), {"network": {"hidden_units": 128, "num_layers": 2}}),
    **{
        f"light encoder, {sensor}": ("auto", hybrid(sensor, GOAL), {})
        for sensor in (
            Sensor("StackingSensor_size2_camera", (6, 65, 86)),
            Sensor("board", (2, 6, 7)),
            Sensor("strip", (1, 3, 40)),
        )
    },
    "smoothness": ("auto", hybrid(VECTOR), {"smoothness": 0.3}),
    "critic sensors": (
        "fast_ppo",
        hybrid(CAMERA, ENTITIES, GOAL, VECTOR),
        {"critic_sensors": ["camera", "entities", "goal"]},
    ),
    "equal constants": ("fast_ppo", BehaviorSpec((VECTOR,), 3, (3,)), {}),  # and the version is 3
    "stock layers": ("fast_ppo", hybrid(ENTITIES, GOAL, VECTOR), {"stock_layers": True}),
    **{name: ("fast_ppo", hybrid(*sensors), keys) for name, (sensors, keys) in FEATURES.items()},
    **{name: ("fast_ppo", hybrid(VECTOR), {"activation": name}) for name in get_args(Activation)},
    **{
        name: (
            "fast_sac",
            hybrid(SMALL_IMAGES.get(name, CAMERA), VECTOR),
            {"network": {"vis_encode_type": name}},
        )
        for name in get_args(VisualEncoderType)
    },
    **{f"encoder with {name}": around(name) for name in PORTABLE},
}
SAMPLED = (
    "reinforce, hybrid",
    "fast_ppo, hybrid",
    "fast_sac, hybrid",
    "auto's network",
    "smoothness",
    "fast_ppo, branched",
    "export_epsilon",
)
EMPTY = "fast_ppo", hybrid(Sensor("empty", (0,)), VECTOR), {}
RIGHT = "fast_ppo, hybrid"  # in which faults are planted


def trial_of(trainer_type, spec, keys):
    """Five agents decide twice, and then one decides alone, since Unity's batch varies."""
    random = np.random.default_rng(0)
    steps = [
        (list(map(as_floats, random_observations(spec, count, random))), random_masks(spec, count, random))
        for count in (5, 5, 1)
    ]
    return Trial(export_model(new_actor(trainer_type, spec, **keys), **METADATA), spec, steps)


def sampling(trial):
    """Many agents in one situation, in which only the last action of the last branch is masked."""
    observations = [sensor.repeat(SAMPLES, axis=0) for sensor in trial.steps[-1][0]]
    masks = np.ones((SAMPLES, sum(trial.spec.branches)), bool)
    masks[:, -1] = False
    return replace(trial, steps=[(observations, masks)], deterministic=False)


def with_graph(trial, change):
    model = onnx.load_from_string(trial.content)
    change(model.graph)
    del model.metadata_props[:]  # with the checksum
    return replace(trial, content=model.SerializeToString())


def with_spec(trial, **changes):
    return replace(trial, spec=replace(trial.spec, **changes))


def swap_an_operator(graph):
    next(node for node in graph.node if node.op_type == "Sigmoid").op_type = "Tanh"


def drop_the_version(graph):
    graph.output.remove(next(tensor for tensor in graph.output if tensor.name == "version_number"))


# What ML-Agents says, and how to earn it.
FAULTS = {
    "version_number": lambda trial: with_graph(trial, drop_the_version),
    "Observation": lambda trial: with_spec(trial, sensors=(Sensor("vector", (6,)),)),
    "Continuous Action Size": lambda trial: with_spec(trial, continuous_size=2),
    "Discrete Actions": lambda trial: with_spec(trial, branches=(3, 2)),
}


@pytest.fixture(scope="module")
def trials():
    trials = {name: trial_of(*arguments) for name, arguments in GRAPHS.items()}
    trials |= {f"sampled {name}": sampling(trials[name]) for name in SAMPLED}
    trials |= {words: plant(trials[RIGHT]) for words, plant in FAULTS.items()}
    trials["swapped operator"] = with_graph(trials[RIGHT], swap_an_operator)
    return trials | {"empty sensor": trial_of(*EMPTY)}


@pytest.fixture(scope="module", params=PACKAGES, ids=lambda package: package.version)
def package(request):
    request.param.at_run_time()  # skips before the models are exported
    return request.param


@pytest.fixture(scope="module")
def outcomes(package, trials, tmp_path_factory):
    return run_trials(trials, tmp_path_factory.mktemp("trials"), package)


def our_faults(outcome):
    """What `mlagents-dojo check` says."""
    _, model, findings = inspect_model(outcome.path)
    return [finding.text for finding in findings if finding.fault] or misfits(model, outcome.trial.spec)


def assert_agreement(outcome):
    assert outcome.failed_checks == []
    for in_unity, in_onnxruntime in zip(outcome.in_unity, outcome.in_onnxruntime(), strict=True):
        np.testing.assert_allclose(in_unity.continuous, in_onnxruntime.continuous, rtol=0, atol=1e-4)
        np.testing.assert_array_equal(in_unity.discrete, in_onnxruntime.discrete)


@pytest.mark.parametrize("name", GRAPHS)
def test_the_model_passes_unitys_check_and_acts_as_in_onnxruntime(outcomes, name):
    assert_agreement(outcomes[name])
    assert our_faults(outcomes[name]) == []
    assert import_findings(onnx.load(outcomes[name].path)) == []


@pytest.mark.parametrize("name", SAMPLED)
def test_sampled_actions_follow_the_same_distribution_and_the_mask(outcomes, name):
    outcome = outcomes[f"sampled {name}"]
    assert outcome.failed_checks == []
    [in_unity], [in_onnxruntime] = outcome.in_unity, outcome.in_onnxruntime()

    found, expected = (np.sort(actions.continuous, axis=0) for actions in (in_unity, in_onnxruntime))
    assert (np.abs(found - expected).mean(axis=0) < 0.04).all()  # the Wasserstein distance
    # Whole rows are counted, so branches that share their random numbers would show.
    found, expected = (Counter(map(tuple, actions.discrete)) for actions in (in_unity, in_onnxruntime))
    assert len(found) > 1
    assert max(abs(found[row] - expected[row]) for row in found | expected) < 0.04 * SAMPLES
    assert outcome.trial.spec.branches[-1] - 1 not in in_unity.discrete[:, -1]


def test_an_empty_sensor_only_makes_barracuda_remark_on_its_size(outcomes, package):
    outcome = outcomes["empty sensor"]
    assert_agreement(replace(outcome, failed_checks=[]))
    assert bool(outcome.failed_checks) == (package is ML_AGENTS_2)
    assert all("MessageType.1" in text for text in outcome.failed_checks)  # its level of mere information


def test_what_export_holds_against_barracuda_does_fail_there(tmp_path):
    trials = {name: trial_of(*around(name)) for name in NOT_FOR_BARRACUDA}
    for outcome in run_trials(trials, tmp_path, ML_AGENTS_2).values():
        with pytest.raises(AssertionError):
            assert_agreement(outcome)


def test_the_shipped_models_run_in_barracuda_too(tmp_path):
    trials = {}
    for scene in SCENES:
        game = make_game(scene.sim, 2)
        masks = np.ones((2, sum(game.spec.branches)), bool)
        step = list(map(as_floats, game.reset().deciding.observations)), masks
        trials[scene.sim] = Trial(scene.model.read_bytes(), game.spec, [step])
    for outcome in run_trials(trials, tmp_path, ML_AGENTS_2).values():
        assert_agreement(outcome)


def test_a_model_that_computes_something_else_fails(outcomes):
    swapped = outcomes["swapped operator"]
    assert_agreement(swapped)
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        assert_agreement(replace(swapped, path=outcomes[RIGHT].path))


@pytest.mark.parametrize("words", FAULTS)
def test_a_planted_fault_fails_both_unitys_check_and_ours(outcomes, words):
    outcome = outcomes[words]
    assert words in outcome.failed_checks[0]
    assert our_faults(outcome)

from typing import get_args

import numpy as np
import pytest
import torch

from dojo_bridge.judging import Model
from dojo_bridge.model_check.fit import misfits
from dojo_bridge.model_check.inspector import inspect_model
from dojo_bridge.model_check.model import as_floats
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.export.model import export_model
from dojo_trainers.networks.settings import Activation, VisualEncoderType
from tests.networks.actors import (
    CAMERA,
    ENTITIES,
    GOAL,
    GRID,
    MEMORY,
    VECTOR,
    decide,
    new_actor,
    random_masks,
    random_observations,
)
from tests.tasks import StopOrGo
from tests.training import TRAINERS, quick_entry, start
from tests.transfer.stock_runs import Case, write_run

ACTIONS = {"continuous": (3, ()), "one branch": (0, (4,)), "branched": (0, (3, 1, 5)), "hybrid": (1, (2, 3))}
PAIRS = [
    (trainer, kind)
    for trainer in [*TRAINERS, "auto"]
    for kind in ACTIONS
    if trainer != "dqn" or "branch" in kind
]
ALLIES = Sensor("allies", (1, 2), entities=True)
SMALL = "tests.networks.encoders:Small"
# Sensors, then settings.
FEATURES = {
    "normalised": ([VECTOR, GRID], {"network": {"normalize": True}}),
    "memory": ([VECTOR], {"network": MEMORY}),
    "traces": (
        [GOAL, GRID, Sensor("StackingSensor_size2_speed", (6,))],
        {"network": {"normalize": True, **MEMORY}, "memory_traces": True},
    ),
    "only entities": ([ENTITIES], {}),
    "goal hyper": ([VECTOR, GOAL], {"network": {"num_layers": 2}}),
    "goal none": ([VECTOR, GOAL], {"network": {"goal_conditioning_type": "none"}}),
    "table": ([VECTOR], {"network": {"num_layers": 0}}),
    "custom layers": ([VECTOR], {"layer_sizes": [12, 7, 9], "layer_norm": True, "activation": "relu"}),
    "custom encoders": ([CAMERA, ENTITIES], {"custom_encoders": {"camera": SMALL, "entities": SMALL}}),
    "hidden sensors": ([CAMERA, VECTOR, ENTITIES], {"hidden_sensors": ["camera", "entities"]}),
    "pretrained encoder": ([CAMERA, VECTOR], {"pretrained_encoders": {"camera": "in the checkpoint"}}),
    "all at once": (
        [ALLIES, CAMERA, ENTITIES, GOAL, GRID, VECTOR],
        {"network": {"normalize": True, **MEMORY}},
    ),
}


@pytest.fixture
def export(tmp_path):
    """Gives the model of an actor, once none of Unity's importers would have anything to say of it."""

    def export(actor):
        path = tmp_path / "model.onnx"
        path.write_bytes(export_model(actor))
        assert inspect_model(path).findings == []
        model = Model(path)
        assert misfits(model, actor.spec) == []
        assert (model.version, model.memory_size) == (3, actor.memory_size)
        return model

    return export


def assert_same_actions(model, actor, observations, masks, memories=None):
    """The trainer is given pictures as bytes, and the model as floats. Returns the next memories."""
    ours = decide(actor, observations, masks, memories)
    theirs = model.act([as_floats(sensor) for sensor in observations], masks, memories, deterministic=True)
    assert theirs.discrete.tolist() == ours.discrete.tolist()
    np.testing.assert_allclose(theirs.continuous, ours.continuous, atol=1e-3)
    np.testing.assert_allclose(theirs.memory, ours.memories, atol=1e-3)
    return theirs.memory


def assert_plays_like(model, actor):
    random = np.random.default_rng(0)
    for count in (1, 7):
        memories = None
        for _ in range(3):
            observations = random_observations(actor.spec, count, random)
            masks = random_masks(actor.spec, count, random)
            memories = assert_same_actions(model, actor, observations, masks, memories)


def repeated_observation(spec, count):
    return [sensor.repeat(count, axis=0) for sensor in random_observations(spec, 1, np.random.default_rng(0))]


@pytest.mark.parametrize(("trainer_type", "kind"), PAIRS)
def test_every_kind_of_action_is_exported_and_no_masked_one_is_chosen(export, trainer_type, kind):
    spec, random = BehaviorSpec((VECTOR,), *ACTIONS[kind]), np.random.default_rng(1)
    actor = new_actor(trainer_type, spec)
    model = export(actor)
    assert_plays_like(model, actor)

    observations, masks = [50 * random_observations(spec, 500, random)[0]], random_masks(spec, 500, random)
    for deterministic in (False, True):
        continuous, discrete, _ = model.act(observations, masks, deterministic=deterministic)
        assert (np.abs(continuous) <= 1 + 1e-6).all()
        assert np.take_along_axis(masks, discrete + np.cumsum((0, *spec.branches))[:-1], axis=1).all()
        # Unity's first run of a model is on zeros, masks included.
        continuous, discrete, _ = model.act(observations, ~np.ones_like(masks), deterministic=deterministic)
        assert np.isfinite(continuous).all()
        assert ((discrete >= 0) & (discrete < spec.branches)).all()


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize("trainer_type", TRAINERS)
def test_the_model_picks_the_actions_of_the_trainer(export, trainer_type, feature):
    sensors, keys = FEATURES[feature]
    spec = BehaviorSpec(tuple(sensors), 0 if trainer_type == "dqn" else 2, (3, 4))
    actor = new_actor(trainer_type, spec, **keys)
    assert_plays_like(export(actor), actor)


@pytest.mark.parametrize("kind", get_args(VisualEncoderType))
def test_every_visual_encoder_reads_a_lopsided_picture_as_the_trainer_does(export, kind):
    spec = BehaviorSpec((CAMERA, VECTOR), 2, (3, 4))
    actor = new_actor("fast_sac", spec, network={"vis_encode_type": kind}, bfloat16=True)
    assert_plays_like(export(actor), actor)


@pytest.mark.parametrize("activation", get_args(Activation))
def test_every_activation_is_exported(export, activation):
    actor = new_actor("fast_ppo", BehaviorSpec((VECTOR,), 2), activation=activation)
    assert_plays_like(export(actor), actor)


def test_a_dueling_head_is_exported(export):
    actor = new_actor("dqn", BehaviorSpec((VECTOR,), branches=(3, 4)), dueling=True)
    assert_plays_like(export(actor), actor)


@pytest.mark.parametrize("trainer_type", TRAINERS)
def test_a_buffer_sensor_with_no_one_or_all_rows_filled(export, trainer_type):
    spec = BehaviorSpec((ENTITIES, VECTOR), 0 if trainer_type == "dqn" else 2, (9,))
    actor, random = new_actor(trainer_type, spec), np.random.default_rng(0)
    model = export(actor)
    for count in (1, 7):
        for filled in (0, 1, 20):
            entities = random.standard_normal((count, 20, 23), np.float32)
            entities[:, filled:] = 0
            observations = [entities, random.standard_normal((count, 5), np.float32)]
            assert_same_actions(model, actor, observations, np.ones((count, 9), bool))


@pytest.mark.parametrize(
    ("trainer_type", "to_game"),
    [
        ("reinforce", lambda x: x.clip(-3, 3) / 3),
        ("fast_ppo", lambda x: x.clip(-3, 3) / 3),
        ("fast_sac", np.tanh),
    ],
)
def test_one_output_is_the_best_action_and_the_other_follows_the_policy(export, trainer_type, to_game):
    spec, count = BehaviorSpec((VECTOR,), 2, (4,)), 4000
    actor, observations = new_actor(trainer_type, spec), repeated_observation(spec, count)
    actor.network.head.mean.bias.data += torch.tensor([1.0, -2.5])
    with torch.no_grad():
        policy, _ = actor(
            [torch.tensor(observations[0][:1])], torch.ones(1, 4, dtype=bool), torch.empty(1, 0)
        )
    mean, spread = policy.mean.numpy(), policy.log_std.exp().detach().numpy()
    model = export(actor)

    for _ in range(2):
        best = model.act(observations, deterministic=True)
        assert np.abs(best.continuous - to_game(mean)).max() < 1e-5
        assert set(best.discrete[:, 0]) == {policy.scores.argmax().item()}

    sampled = model.act(observations)
    expected = to_game(np.random.default_rng(0).normal(mean, spread, (count, 2)))
    quantiles = [np.quantile(actions, [0.1, 0.5, 0.9], axis=0) for actions in (sampled.continuous, expected)]
    np.testing.assert_allclose(*quantiles, atol=0.1)
    assert np.bincount(sampled.discrete[:, 0]) / count == pytest.approx(
        policy.scores[0].exp().numpy(), abs=0.03
    )
    assert (model.act(observations).discrete != sampled.discrete).any()


@pytest.mark.parametrize("epsilon", [0, 0.3])
def test_a_q_network_explores_in_the_default_output_only_if_asked(export, epsilon):
    spec, count = BehaviorSpec((VECTOR,), branches=(4,)), 4000
    actor, observations = new_actor("dqn", spec, export_epsilon=epsilon), repeated_observation(spec, count)
    *others, best, blocked = actor.inspect(observations)[1][0].argsort()
    masks = np.tile(np.arange(4) != blocked, (count, 1))
    model = export(actor)

    assert set(model.act(observations, masks, deterministic=True).discrete[:, 0]) == {best}
    shares = np.bincount(model.act(observations, masks).discrete[:, 0], minlength=4) / count
    assert shares[others] == pytest.approx(epsilon / 3, rel=0.2)
    assert shares[blocked] == 0


def test_exporting_leaves_the_random_numbers_of_a_run_alone():
    actor = new_actor("fast_ppo", BehaviorSpec((VECTOR,), 2, (3,)))
    before = torch.get_rng_state()
    export_model(actor)
    assert torch.get_rng_state().equal(before)


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        ("Determinant", "Unity has no operator Det"),
        ("Fourier", "cannot be exported to ONNX.*fft_rfft"),
        ("FixedBatch", "fails on a batch of 1"),
        ("ThroughNumpy", "disagrees with the network"),
        ("Blind", "never reads obs_0"),
    ],
)
@pytest.mark.parametrize("trainer_type", ["dqn", "fast_ppo"])
def test_a_network_that_unity_cannot_run_is_refused_at_the_start(tmp_path, trainer_type, encoder, message):
    entry = quick_entry(trainer_type, custom_encoders={"stage": f"tests.networks.encoders:{encoder}"})
    with pytest.raises(DojoError, match=message):
        start(StopOrGo(1, 0), entry, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.plugin
@pytest.mark.filterwarnings("ignore:::torch.*")  # of the stock export
@pytest.mark.parametrize("actions", [(2, ()), (0, (5,)), (20, (3, 2))])
def test_the_model_of_auto_is_at_most_half_as_large_again_as_stocks(tmp_path, actions):
    spec, usual = BehaviorSpec((VECTOR,), *actions), {"hidden_units": 128, "num_layers": 2}
    write_run(Case("ppo", spec, usual), tmp_path)
    ours = export_model(new_actor("auto", spec, network=usual))
    assert len(ours) <= 1.5 * (tmp_path / "Agent-0.onnx").stat().st_size

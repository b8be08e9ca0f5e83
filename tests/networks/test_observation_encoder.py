from typing import get_args

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.networks.settings import NetworkSettings, VisualEncoderType
from dojo_trainers.networks.visual import VisualEncoder
from tests.networks.actors import CAMERA, GOAL, VECTOR, new_actor, new_learner, random_experience
from tests.training import TRAINERS

SPEC = BehaviorSpec((CAMERA, VECTOR), branches=(3,))


def encoder_of(kind, *shape):
    torch.manual_seed(0)
    return VisualEncoder(Sensor("camera", shape), NetworkSettings(vis_encode_type=kind, hidden_units=32))


@pytest.mark.parametrize(
    ("kind", "side"), [("nature_cnn", 36), ("simple", 20), ("resnet", 15), ("match3", 5)]
)
def test_the_smallest_picture_fits_and_a_smaller_one_is_refused_with_a_way_out(kind, side):
    assert encoder_of(kind, 3, side, side + 9)(torch.rand(2, 3, side, side + 9)).shape == (2, 32)
    with pytest.raises(DojoError, match=f"needs {side} pixels") as refusal:
        encoder_of(kind, 3, side + 9, side - 1)
    encoder_of(str(refusal.value).split()[-1].rstrip("."), 3, side + 9, side - 1)


def test_the_nature_network_has_the_size_of_the_paper():
    spec = BehaviorSpec((Sensor("screen", (4, 84, 84)),), branches=(18,))
    network = {"vis_encode_type": "nature_cnn", "hidden_units": 512, "num_layers": 0}
    learner = new_learner("dqn", spec, network=network, buffer_size=128)
    convolutions = (4 * 8 * 8 + 1) * 32 + (32 * 4 * 4 + 1) * 64 + (64 * 3 * 3 + 1) * 64
    assert len(learner.optimiser.weights) == convolutions + (64 * 7 * 7 + 1) * 512 + (512 + 1) * 18


@pytest.mark.parametrize("shape", [(3, 36, 50), (4, 36, 44), (6, 40, 36)], ids=str)
@pytest.mark.parametrize("kind", get_args(VisualEncoderType))
def test_bytes_floats_and_bfloat16_see_the_same_picture(kind, shape):
    encoder = encoder_of(kind, *shape)
    pictures = torch.randint(256, (2, *shape), dtype=torch.uint8)
    expected = encoder(pictures / 255)
    assert_close(encoder(pictures), expected)

    encoder.learn_in_bfloat16 = True
    assert (encoder(pictures) - expected).norm() < 0.03 * expected.norm()
    with torch.inference_mode():  # as when acting
        assert_close(encoder(pictures), expected)


def test_a_hidden_sensor_changes_nothing_and_is_not_stored():
    learner = new_learner("dqn", SPEC, hidden_sensors=["camera"])
    assert [store.sensor for store in learner.replay.stores] == [VECTOR]
    pictures = np.random.default_rng(0).random((2, *CAMERA.shape), np.float32)
    hidden, _ = learner.actor.inspect([pictures, np.ones((2, 5), np.float32)])
    assert hidden[0] == pytest.approx(hidden[1])


@pytest.mark.parametrize(("conditioning", "multiplies"), [("hyper", True), ("none", False)])
def test_a_goal_makes_the_weights_of_the_last_layer_only_under_hyper(conditioning, multiplies):
    spec = BehaviorSpec((VECTOR, GOAL), branches=(3,))
    actor = new_actor("dqn", spec, network={"goal_conditioning_type": conditioning}, activation="tanh")
    vectors = np.eye(5, dtype=np.float32)[[0, 1, 0, 1]]
    goals = np.eye(2, dtype=np.float32)[[0, 0, 1, 1]]
    first, second, third, fourth = np.arctanh(actor.inspect([vectors, goals])[0])
    assert np.allclose(second - first, fourth - third, atol=1e-3) != multiplies


@pytest.mark.parametrize("trainer_type", TRAINERS)
def test_a_custom_encoder_is_trained_but_for_its_frozen_and_unused_parts(trainer_type):
    encoders = {"camera": "tests.networks.encoders:WithSpareParts"}
    learner = new_learner(trainer_type, SPEC, custom_encoders=encoders, batch_size=8, buffer_init_steps=0)
    module = learner.actor.network.encoder.encoders[0].module
    before = {name: tensor.clone() for name, tensor in module.state_dict().items()}
    learner.learn(random_experience(learner.actor, [15, 15]), 30)
    changed = [name for name, tensor in module.state_dict().items() if not tensor.equal(before[name])]
    assert changed == ["layer.weight", "layer.bias"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"hidden_sensors": ["camra"]}, "Did you mean 'camera'"),
        ({"hidden_sensors": ["camera", "vector"]}, "would see nothing"),
        ({"hidden_sensors": ["camera"], "custom_encoders": {"camera": "a:B"}}, "under both"),
        ({"pretrained_encoders": {"vector": "encoder.pt"}}, "is not an image"),
        ({"custom_encoders": {"vector": "nowhere:Encoder"}}, "No module named 'nowhere'"),
        ({"custom_encoders": {"vector": "math:sqrt"}}, "not a subclass of torch.nn.Module"),
        ({"custom_encoders": {"vector": "tests.networks.encoders:Unflattened"}}, r"not \[2, 1, 6\]"),
    ],
)
def test_sensor_settings_that_cannot_work_are_refused(keys, message):
    with pytest.raises(DojoError, match=message):
        new_learner("fast_ppo", SPEC, **keys)

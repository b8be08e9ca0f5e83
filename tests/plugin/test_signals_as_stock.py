"""Given the same weights and steps, our signals pay and lose what those of mlagents do."""

import numpy as np
import pytest
import torch
from mlagents.trainers import settings as stock_settings
from mlagents.trainers.buffer import AgentBuffer, BufferKey
from mlagents.trainers.torch_entities.components import reward_providers
from mlagents.trainers.trajectory import ObsUtil
from mlagents_envs import base_env

from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.rewards import SIGNALS
from dojo_trainers.rewards.settings import RewardSignals
from dojo_trainers.storage.transitions import Transitions

SPEC = BehaviorSpec((Sensor("vector", (5,)),), 2, (3, 2))
STOCK_SPEC = base_env.BehaviorSpec(
    [
        base_env.ObservationSpec(
            (5,), (base_env.DimensionProperty.NONE,), base_env.ObservationType.DEFAULT, "vector"
        )
    ],
    base_env.ActionSpec(2, (3, 2)),
)


def random_steps():
    before, after, continuous = torch.randn(40, 5), torch.randn(40, 5), torch.rand(40, 2)
    discrete = torch.stack([torch.randint(size, [40]) for size in SPEC.branches], dim=1)
    steps, buffer = Transitions([before], [after], continuous, discrete, torch.rand(40) < 0.3), AgentBuffer()
    columns = {
        ObsUtil.get_name_at(0): before,
        ObsUtil.get_name_at_next(0): after,
        BufferKey.CONTINUOUS_ACTION: continuous,
        BufferKey.DISCRETE_ACTION: discrete,
        BufferKey.DONE: steps.ended,
        BufferKey.MASKS: torch.ones(40),
    }
    for key, column in columns.items():
        buffer[key].set(list(column.numpy()))
    return steps, buffer


def ours(name, **keys):
    torch.manual_seed(0)
    return SIGNALS[name](SPEC, RewardSignals.parse({name: keys}, "").learned[name])


def copy_weights(source, *targets):
    given, taking = list(source.parameters()), [each for target in targets for each in target.parameters()]
    torch.nn.utils.vector_to_parameters(torch.nn.utils.parameters_to_vector(given).detach().clone(), taking)
    assert [each.shape for each in given] == [each.shape for each in taking]


def assert_same(signal, stock, steps, buffer, *others):
    statistics = {name: value.item() for name, value in signal.loss(steps, *others)[1].items()}
    rewards = signal.rewards(steps).detach().numpy()
    stock._has_updated_once = True
    assert rewards == pytest.approx(stock.evaluate(buffer), rel=1e-3)
    expected = stock.update(buffer)
    assert statistics.keys() == expected.keys()
    for name in expected:
        assert statistics[name] == pytest.approx(float(expected[name]), rel=1e-3), name
    assert signal.endless == stock.ignore_done


@pytest.mark.parametrize("strength", [0.001, 1])
def test_curiosity(strength):
    signal = ours("curiosity", strength=strength)
    stock = reward_providers.CuriosityRewardProvider(
        STOCK_SPEC, stock_settings.CuriositySettings(strength=strength)
    )
    network = stock._network
    copy_weights(signal.encoder, network._state_encoder)
    copy_weights(signal.forward_model, network.forward_model_next_state_prediction)
    copy_weights(signal.inverse_model[0], network.inverse_model_action_encoding)
    last = signal.inverse_model[2]
    heads = network.continuous_action_prediction, network.discrete_action_prediction
    for head, weight in zip(heads, last.weight.split([2, 5]), strict=True):
        head.weight.data = weight.detach().clone()
    steps, buffer = random_steps()
    signal.loss(steps)[0].backward()
    assert_same(signal, stock, steps, buffer)
    first_layers = (next(each.parameters()).grad for each in (signal.encoder, network._state_encoder))
    assert np.allclose(*first_layers, atol=1e-4)


def test_rnd():
    signal, stock = ours("rnd"), reward_providers.RNDRewardProvider(STOCK_SPEC, stock_settings.RNDSettings())
    copy_weights(signal, stock._random_network, stock._training_network)
    assert_same(signal, stock, *random_steps())


@pytest.mark.parametrize("keys", [{}, {"use_actions": True}, {"use_vail": True}], ids=str)
def test_gail(keys, monkeypatch):
    """Noise is swapped for constants."""
    signal = ours("gail", demo_path="unread", **keys)
    (steps, buffer), (expert, expert_buffer) = random_steps(), random_steps()
    monkeypatch.setattr(expert_buffer, "sample_mini_batch", lambda *_: expert_buffer)
    monkeypatch.setattr(
        reward_providers.gail_reward_provider, "demo_to_buffer", lambda *_: (None, expert_buffer)
    )
    stock = reward_providers.GAILRewardProvider(STOCK_SPEC, stock_settings.GAILSettings(demo_path="", **keys))
    network = stock._discriminator_network
    copy_weights(signal.encoder, network.encoder)
    copy_weights(signal.verdict, network._estimator)
    if signal.bottleneck is not None:
        signal.bottleneck.mean.weight.data *= 10  # so that the code holds too much, and beta rises
        copy_weights(signal.bottleneck.mean, network._z_mu_layer)
    monkeypatch.setattr(torch, "rand", lambda shape: torch.full(shape, 0.7))
    monkeypatch.setattr(torch, "rand_like", lambda like: torch.full_like(like, 0.3))
    monkeypatch.setattr(torch, "randn_like", lambda like: torch.full_like(like, 0.5))
    assert_same(signal, stock, steps, buffer, expert)

"""One update of `fast_sac` beside one of Stable-Baselines3's SAC, from the same weights, batch and noise."""

import gymnasium
import numpy as np
import pytest
import torch

from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.networks.actor import Inputs
from dojo_trainers.storage.sampler import Batch
from tests.networks.actors import VECTOR, new_learner

SIZE, ACTIONS, GAMMA, TAU = 32, 3, 0.9, 0.2


class Spaces(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-9, 9, VECTOR.shape)
    action_space = gymnasium.spaces.Box(-1, 1, (ACTIONS,))


def actor_pairs(ours, theirs):
    layers = [*ours.dense.layers[::2], ours.head.mean, ours.head.state_log_std]
    for own, other in zip(layers, [*theirs.latent_pi[::2], theirs.mu, theirs.log_std], strict=True):
        yield from [(own.weight.data, other.weight), (own.bias.data, other.bias)]


def critic_pairs(ours, theirs):
    for copy, network in enumerate(theirs.q_networks):
        for own, other in zip([*ours.dense.layers[::2], ours.output], network[::2], strict=True):
            yield from [(own.weight.data[copy], other.weight), (own.bias.data[copy, 0], other.bias)]


def test_every_loss_gradient_and_target_weight_agrees(monkeypatch):
    from stable_baselines3 import SAC
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.type_aliases import ReplayBufferSamples

    keys = {"activation": "relu", "network": {"num_layers": 2}, "init_entcoef": 0.3, "tau": TAU}
    ours = new_learner("fast_sac", BehaviorSpec((VECTOR,), ACTIONS), **keys)
    ours.optimiser.weights += 0.05 * torch.randn_like(ours.optimiser.weights)  # away from the target's
    # With no step, their policy sees the critics as ours does: as they were before the update.
    keys = {"learning_rate": 0, "buffer_size": 1, "gamma": GAMMA, "tau": TAU, "device": "cpu"}
    theirs = SAC("MlpPolicy", Spaces(), policy_kwargs={"net_arch": [16, 16]}, **keys)
    theirs.set_logger(Logger(None, []))
    trained = [
        *actor_pairs(ours.actor.network, theirs.actor),
        *critic_pairs(ours.critics, theirs.critic),
        (ours.log_coefficients.data, theirs.log_ent_coef),
    ]
    followers = list(critic_pairs(ours.target.network.critics, theirs.critic_target))
    for own, other in trained + followers:
        other.data.copy_(own)

    now, later = torch.randn(2, SIZE, *VECTOR.shape)
    unsquashed, noise_now, noise_later = torch.randn(3, SIZE, ACTIONS)
    rewards, ended = torch.randn(SIZE, 1), (torch.rand(SIZE, 1) < 0.3).float()
    samples = ReplayBufferSamples(now, unsquashed.tanh(), later, ended, rewards)
    monkeypatch.setattr(theirs.replay_buffer, "sample", lambda *_, **__: samples)
    noises = [noise_now, noise_later, noise_later, noise_now]  # in their order, and then in ours
    monkeypatch.setattr(torch.distributions.Normal, "rsample", lambda d: d.loc + d.scale * noises.pop(0))
    monkeypatch.setattr(torch, "randn_like", lambda _: noises.pop(0))
    gradients = {}  # their policy's loss later adds to those of the critics
    for optimiser in (theirs.actor.optimizer, theirs.critic.optimizer, theirs.ent_coef_optimizer):
        optimiser.register_step_pre_hook(
            lambda each, *_: gradients.update({p: p.grad.clone() for p in each.param_groups[0]["params"]})
        )
    theirs.train(1, SIZE)

    none = torch.zeros(SIZE, 0, dtype=torch.bool)
    inputs, returns = (Inputs([now], none), Inputs([later], none)), (rewards[:, 0], GAMMA * (1 - ended[:, 0]))
    batch = Batch(*inputs, unsquashed, none.long(), *returns, np.arange(SIZE))
    monkeypatch.setattr(ours, "learning_rate", lambda _: 0.0)
    statistics, logged = ours.update(batch, 0), theirs.logger.name_to_value

    critic_loss = statistics["Losses/Q1 Loss"] + statistics["Losses/Q2 Loss"]
    assert critic_loss.item() == pytest.approx(logged["train/critic_loss"], rel=1e-4)
    assert statistics["Losses/Policy Loss"].item() == pytest.approx(logged["train/actor_loss"], rel=1e-4)
    ours.optimiser.weights.copy_(ours.optimiser.flat_gradient)  # so each weight shows its own gradient
    for own, other in trained:
        torch.testing.assert_close(own, gradients[other], rtol=1e-3, atol=1e-4)
    for own, other in followers:
        torch.testing.assert_close(own, other.data)

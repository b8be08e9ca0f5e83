"""The minibatches of a rollout."""

import numpy as np
import pytest
import torch

from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.storage.rollout import Rollout
from tests.networks.actors import CPU, MEMORY, VECTOR, new_actor, random_experience


@pytest.mark.parametrize("sensor", [VECTOR, Sensor("screen", (1, 20, 20))], ids=["vector", "image"])
@pytest.mark.parametrize("size", [3, 7, 100])
def test_each_step_comes_once_with_its_memory_and_a_gradient_to_the_start_of_its_sequence(sensor, size):
    actor = new_actor("fast_ppo", BehaviorSpec((sensor,), 2), network=MEMORY)
    experience = random_experience(actor, [9, 1, 4, 14, 2])
    rollout, seen = Rollout(experience, actor, CPU), []
    columns = torch.arange(30), rollout.continuous, rollout.log_probs, rollout.positions
    for inputs, (steps, actions, played, positions) in rollout.minibatches(
        columns, size, np.random.default_rng(0)
    ):
        features = actor.network.encoder(inputs.observations).detach().requires_grad_()
        policy = actor.network.head(
            actor.network.hidden_from_features(features, inputs.sequences), inputs.masks
        )
        torch.testing.assert_close(policy.log_probs(actions, None), played, atol=1e-4, rtol=1e-4)
        for mean, position in zip(policy.mean, positions, strict=True):
            [gradient] = torch.autograd.grad(mean.sum(), features, retain_graph=True)
            assert gradient.any(dim=1).sum() == position % 4 + 1
        seen += steps.tolist()
    assert sorted(seen) == list(range(30))


@pytest.mark.parametrize(
    ("steps", "size", "sizes"), [(1030, 256, {256}), (1100, 256, {272}), (130, 64, {65})]
)
def test_large_batches_have_round_sizes_so_that_one_tape_serves_every_buffer(steps, size, sizes):
    actor = new_actor("fast_ppo", BehaviorSpec((VECTOR,), 2))
    rollout = Rollout(random_experience(actor, [steps]), actor, CPU)
    [(_, [picks])] = rollout.picked_minibatches([torch.arange(steps)], size, np.random.default_rng(0), 3)
    assert {len(batch) for batch in picks.rows} == sizes
    assert all(len(epoch.unique()) == len(epoch) > steps * 31 / 32 for epoch in picks.rows.view(3, -1))

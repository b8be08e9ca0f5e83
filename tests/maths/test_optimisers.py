from copy import deepcopy

import pytest
import torch
from torch import nn, tensor

from dojo_trainers.algorithms.optimiser import Optimiser, Target
from dojo_trainers.maths.optimisers import centred_rmsprop_direction


def small_network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 2))


def test_rmsprop_is_centred_with_epsilon_inside_the_root():
    mean, square = torch.zeros(1), torch.zeros(1)
    # m = 0.1 and v = 0.2, so the root is of 0.2 - 0.01 + 0.01.
    first = centred_rmsprop_direction(tensor([2.0]), mean, square, 0.95, 0.01)
    assert first.item() == pytest.approx(2 / 0.2**0.5)
    # m = 0.095 - 0.05 and v = 0.19 + 0.05. No momentum carries the first step on.
    second = centred_rmsprop_direction(tensor([-1.0]), mean, square, 0.95, 0.01)
    assert (mean.item(), square.item()) == pytest.approx((0.045, 0.24))
    assert second.item() == pytest.approx(-1 / (0.24 - 0.045**2 + 0.01) ** 0.5)


@pytest.mark.parametrize("max_grad_norm", [None, 0.1, 1000])
@pytest.mark.parametrize(("method", "reference"), [("adam", torch.optim.Adam), ("sgd", torch.optim.SGD)])
def test_flat_steps_equal_those_of_pytorch(method, reference, max_grad_norm):
    network = small_network()
    twin = deepcopy(network)
    ours, theirs = Optimiser(network.parameters(), method, max_grad_norm), reference(twin.parameters())
    for step in range(1, 21):
        inputs, learning_rate = torch.randn(8, 3), 0.1 / step
        ours.minimise(network(inputs).square().mean(), learning_rate)

        theirs.zero_grad()
        twin(inputs).square().mean().backward()
        if max_grad_norm:
            nn.utils.clip_grad_norm_(twin.parameters(), max_grad_norm)
        theirs.param_groups[0]["lr"] = learning_rate
        theirs.step()
    torch.testing.assert_close(network.state_dict(), twin.state_dict())


def test_the_first_weights_decay_as_in_adamw():
    network = small_network()
    twin = deepcopy(network)
    ours = Optimiser(network.parameters(), "adam")
    ours.decay(sum(each.numel() for each in network[0].parameters()), 0.3)
    groups = [{"params": twin[0].parameters(), "weight_decay": 0.3}, {"params": twin[2].parameters()}]
    theirs = torch.optim.AdamW(groups, lr=0.05, weight_decay=0)
    for inputs in torch.randn(20, 8, 3):
        ours.minimise(network(inputs).square().mean(), 0.05)
        theirs.zero_grad()
        twin(inputs).square().mean().backward()
        theirs.step()
    torch.testing.assert_close(network.state_dict(), twin.state_dict())


@pytest.mark.parametrize("method", ["adam", "sgd", "rmsprop"])
def test_unused_parameters_and_a_zero_gradient_move_nothing(method):
    network = small_network()
    optimiser = Optimiser(network.parameters(), method, max_grad_norm=1)
    before = optimiser.weights.clone()
    optimiser.minimise(0 * network[0].bias.sum(), 0.1)
    assert optimiser.weights.equal(before)


def test_a_target_moves_only_when_told_and_by_tau():
    network = nn.Linear(1, 1)
    nn.init.constant_(network.weight, 2)
    nn.init.constant_(network.bias, 0)
    target, optimiser = Target(network), Optimiser(network.parameters(), "sgd")
    optimiser.minimise(-network(torch.ones(1)).sum(), 4)

    outputs = []
    for tau in (0, 0.25, 1):
        target.follow(optimiser.weights, tau)
        outputs.append(target.network(torch.ones(1)).item())
    assert outputs == [2, 4, 10]

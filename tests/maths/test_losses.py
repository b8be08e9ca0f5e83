from math import log

import pytest
import torch
from torch import tensor

from dojo_trainers.maths.losses import approximate_kl, clipped_surrogate, clipped_value_loss, td_loss


def with_slopes(function, inputs):
    inputs = tensor(inputs, requires_grad=True)
    results = function(inputs)
    results.sum().backward()
    return results.tolist(), inputs.grad.tolist()


@pytest.mark.parametrize(
    ("error_clip", "losses", "slopes"),
    [
        (None, [0.125, 4.5, 8], [0.5, 3, -4]),
        (1.0, [0.125, 2.5, 3.5], [0.5, 1, -1]),
        (2.0, [0.125, 4, 6], [0.5, 2, -2]),
    ],
)
def test_the_slope_of_the_td_loss_is_the_clipped_error(error_clip, losses, slopes):
    found = with_slopes(lambda values: td_loss(values, torch.ones(3), error_clip), [1.5, 4.0, -3.0])
    assert found == (losses, slopes)


def test_the_surrogate_is_flat_only_where_the_policy_has_already_gained():
    advantages = tensor([2.0, 2, 2, -2, -2, -2])
    gains, slopes = with_slopes(
        lambda ratios: clipped_surrogate(ratios, advantages, 0.25), [0.5, 1.125, 1.5] * 2
    )
    assert gains == [1, 2.25, 2.5, -1.5, -2.25, -3]
    assert slopes == [2, 2, 0, 0, -2, -2]


def test_the_value_loss_is_flat_only_where_the_value_has_already_improved():
    old_values, returns = torch.ones(3), torch.full([3], 3.0)
    losses, slopes = with_slopes(
        lambda values: clipped_value_loss(values, old_values, returns, 0.5), [1.25, 2.0, 0.0]
    )
    assert losses == [1.75**2, 1.5**2, 9]
    assert slopes == [-3.5, 0, -6]


def test_approximate_kl_averages_to_the_true_one():
    old, new = tensor([0.5, 0.5]), tensor([0.8, 0.2])
    estimates = approximate_kl((new / old).log())
    assert estimates.tolist() == pytest.approx([0.6 - log(1.6), -0.6 - log(0.4)])
    assert estimates.dot(old).item() == pytest.approx(0.5 * log(0.5 / 0.8) + 0.5 * log(0.5 / 0.2))

import numpy as np
import pytest
import torch
from torch import tensor

from dojo_trainers.maths.returns import (
    discounted_sums,
    explained_variance,
    generalised_advantages,
    root_mean_square_return,
    standardised,
)
from dojo_trainers.maths.schedules import scheduled


def test_a_discount_of_zero_ends_a_sum():
    values, discounts = tensor([1.0, 2, 4, 8, 16]), tensor([0.5, 0.5, 0, 0.25, 0])
    assert discounted_sums(values, discounts).tolist() == [3, 4, 4, 12, 16]
    assert values.tolist() == [1, 2, 4, 8, 16]
    assert discounts.tolist() == [0.5, 0.5, 0, 0.25, 0]


def test_advantages_bootstrap_at_a_cut_and_not_at_a_real_end():
    # The errors are 1 + 0.5 * 4 - 2 = 1, then 2 + 0.5 * 10 - 4 = 3 at the cut, then 3 - 1 = 2 at the end.
    advantages = generalised_advantages(
        rewards=tensor([1.0, 2, 3]),
        values=tensor([2.0, 4, 1]),
        next_values=tensor([4.0, 10, 100]),
        discounts=tensor([0.5, 0.5, 0]),
        traces=tensor([0.5, 0, 0]),
    )
    assert advantages.tolist() == [1.75, 3, 2]


@pytest.mark.parametrize("steps", [1, 2, 3, 16, 17, 300])
@pytest.mark.parametrize("lambd", [0, 0.9, 1])
def test_advantages_equal_the_sum_that_defines_them(steps, lambd):
    random, gamma = np.random.default_rng(steps), 0.97
    rewards, values, next_values = random.normal(size=(3, steps))
    last = np.append(random.random(steps - 1) < 0.05, True)
    terminal = last & (random.random(steps) < 0.5)

    expected = np.zeros(steps)
    for start in range(steps):
        for step in range(start, steps):
            error = rewards[step] + (0 if terminal[step] else gamma * next_values[step]) - values[step]
            expected[start] += (gamma * lambd) ** (step - start) * error
            if last[step]:
                break

    columns = rewards, values, next_values, gamma * ~terminal, 1.0 * lambd * ~last
    assert generalised_advantages(*map(torch.from_numpy, columns)).numpy() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("values", "expected"), [([1.0, 5], [-1, 1]), ([3.0, 3, 3], [0, 0, 0]), ([7.0], [0])]
)
def test_standardised(values, expected):
    assert standardised(tensor(values)).tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("estimates", "expected"), [([0.0, 4], 1), ([9.0, 9], 0), ([1.0, 3], 0.75), ([4.0, 0], -3)]
)
def test_explained_variance(estimates, expected):
    assert explained_variance(tensor(estimates), tensor([0.0, 4])).item() == pytest.approx(expected)


@pytest.mark.parametrize(("progress", "expected"), [(-1, 10), (0, 10), (0.25, 8), (1, 2), (3, 2)])
def test_a_linear_schedule_is_held_at_both_ends(progress, expected):
    assert scheduled("linear", 10, 2, progress) == expected
    assert scheduled("constant", 10, 2, progress) == 10


@pytest.mark.parametrize(("mean", "spread"), [(1, 0), (0, 2), (-0.3, 1)])
def test_the_size_of_a_return_is_that_of_simulated_ones(mean, spread):
    rewards = np.random.default_rng(0).normal(mean, spread, (5000, 100))
    simulated = np.sqrt(np.mean((rewards @ 0.9 ** np.arange(100)) ** 2))
    size = root_mean_square_return(*tensor([mean, mean**2 + spread**2, 0.9]))
    assert size.item() == pytest.approx(simulated, rel=0.03)

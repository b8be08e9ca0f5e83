from math import log, tanh

import pytest
import torch
from torch import tensor

from dojo_trainers.maths import discrete, gaussian

BRANCHES = (2, 3)
SCORES = tensor([[1.0, 3, 10, 40, 10], [8, 2, 0, 3, 6]])
DRAWS = 20_000


def shares(actions, size):
    return (actions.bincount(minlength=size) / len(actions)).tolist()


def test_each_branch_is_taken_alone():
    assert discrete.best(SCORES, BRANCHES).tolist() == [[1, 1], [0, 2]]
    assert discrete.scores_of(SCORES, tensor([[0, 1], [1, 2]]), BRANCHES).tolist() == [[1, 40], [2, 6]]
    assert discrete.branch_sums(SCORES, BRANCHES).tolist() == [[4, 60], [10, 9]]
    assert discrete.centred(SCORES, BRANCHES).tolist() == [[-1, 1, -10, 20, -10], [3, -3, -3, 0, 3]]
    assert discrete.join(discrete.split(SCORES, BRANCHES)).equal(SCORES)


def test_twin_critics_share_their_actions():
    chosen = discrete.scores_of(torch.stack([SCORES, -SCORES]), tensor([[0, 1], [1, 2]]), BRANCHES)
    assert chosen.tolist() == [[[1, 40], [2, 6]], [[-1, -40], [-2, -6]]]


def test_a_masked_action_has_no_probability_and_adds_no_entropy():
    logits = discrete.masked(tensor([[0, log(3), 5, 99, 5]]), tensor([[True, True, True, False, True]]))
    log_probs = discrete.log_softmax(logits, BRANCHES)
    assert log_probs.exp()[0].tolist() == pytest.approx([0.25, 0.75, 0.5, 0, 0.5])
    assert discrete.entropies(log_probs, BRANCHES)[0].tolist() == pytest.approx([0.5623351, log(2)])


def test_a_branch_with_every_action_masked_is_uniform():
    log_probs = discrete.log_softmax(discrete.masked(SCORES, torch.zeros(2, 5, dtype=bool)), BRANCHES)
    assert log_probs.exp()[0].tolist() == pytest.approx([1 / 2] * 2 + [1 / 3] * 3)


def test_samples_follow_the_probabilities():
    torch.manual_seed(0)
    log_probs = tensor([0.25, 0.75, 0.1, 0, 0.9]).log().clamp(min=discrete.BLOCKED)
    first, second = discrete.sample(log_probs.expand(DRAWS, -1), BRANCHES).T
    assert shares(first, 2) + shares(second, 3) == pytest.approx([0.25, 0.75, 0.1, 0, 0.9], abs=0.015)
    assert 1 not in second


@pytest.mark.parametrize("epsilon", [0, 0.4, 1])
def test_exploration_is_per_agent_and_uniform_over_allowed_actions(epsilon):
    torch.manual_seed(0)
    masks = tensor([True, True, True, False, True]).expand(DRAWS, -1)
    actions, _ = discrete.epsilon_greedy(torch.zeros(DRAWS, 2, dtype=torch.long), masks, BRANCHES, epsilon)
    other = epsilon / 4
    expected = [1 - 3 * other, 0, other, other, 0, other]
    assert shares(3 * actions[:, 0] + actions[:, 1], 6) == pytest.approx(expected, abs=0.015)
    assert 1 not in actions[:, 1]


def test_the_gaussian_has_the_textbook_density_and_entropy():
    log_std = tensor([0, log(2)])
    assert gaussian.log_density(tensor([0.0, 1]), log_std).exp().tolist() == pytest.approx(
        [0.3989423, 0.1209854]
    )
    assert gaussian.entropy(log_std).tolist() == pytest.approx([1.4189385, 2.1120857])


def test_the_slope_of_tanh_stays_finite_where_it_saturates():
    slopes = gaussian.log_tanh_slope(tensor([0.0, 1, 100, -100]))
    assert slopes.tolist() == pytest.approx([0, log(1 - tanh(1) ** 2), log(4) - 200, log(4) - 200], abs=1e-4)

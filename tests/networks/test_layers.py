import numpy as np
import pytest
import torch
from torch.testing import assert_close

from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.networks.attention import EntityAttention
from dojo_trainers.networks.dense import Dense
from dojo_trainers.networks.heads import ActionDistribution, PolicyHead, QHead
from dojo_trainers.networks.memory import Memory, Sequences
from dojo_trainers.networks.normaliser import Normaliser, RunningMoments
from dojo_trainers.networks.settings import NetworkSettings
from tests.networks.actors import CAMERA, ENTITIES, GRID, VECTOR


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def test_memory_gives_the_same_step_by_step_as_over_padded_sequences():
    memory, lengths = Memory(3, memory_size=8), np.array([2, 5, 1])
    features, first_memories = torch.randn(8, 3), torch.randn(3, 8)
    stepped = []
    for rows, memories in zip(features.split(lengths.tolist()), first_memories.split(1), strict=True):
        for row in rows.split(1):
            output, memories = memory.step(row, memories)
            stepped.append(output)

    present = np.arange(5) < lengths[:, None]
    outputs = memory(features, Sequences.of(present, first_memories, np.flatnonzero(present)))
    assert_close(outputs, torch.cat(stepped))
    weights = list(memory.parameters())
    assert_close(*(torch.autograd.grad(result.sum(), weights) for result in (outputs, torch.cat(stepped))))


def test_attention_is_indifferent_to_order_and_to_where_the_gaps_are():
    attention, entities, own = EntityAttention([ENTITIES], 5, 16), torch.randn(3, 20, 23), torch.randn(3, 5)
    entities[:, 7:] = 0
    attended = attention([entities], own)
    assert_close(attention([entities[:, torch.randperm(20)]], own), attended)

    short = EntityAttention([type(ENTITIES)("entities", (7, 23), entities=True)], 5, 16)
    short.load_state_dict(attention.state_dict())
    assert_close(short([entities[:, :7]], own), attended)
    assert not torch.allclose(attended[0], attended[1])


def test_attention_to_no_entities_gives_zeros_and_finite_gradients():
    attention = EntityAttention([ENTITIES], 0, 16)
    attended = attention([torch.zeros(2, 20, 23)], None)
    assert not attended.any()
    assert all(
        part.isfinite().all() for part in torch.autograd.grad(attended.sum(), list(attention.parameters()))
    )


def test_running_moments_equal_those_of_all_samples_however_they_are_batched():
    values, moments = (
        torch.randn(5000, 2) * torch.tensor([3, 30]) + torch.tensor([1, -50]),
        RunningMoments((2,)),
    )
    for batch in values.split([1, 7, 1992, 3000]):
        moments.update(batch)
    assert_close(moments.mean, values.mean(0), rtol=1e-3, atol=0)
    assert_close(moments(values).std(0), torch.ones(2), rtol=1e-3, atol=0)
    assert moments(torch.tensor([[1e6, -1e6]])).tolist() == [[5, -5]]


@pytest.mark.parametrize("batch_size", [1, 32, 4000])
@pytest.mark.parametrize("offset", [0, 1800, -1e5, 4e6])
def test_a_cue_is_normalised_alike_at_any_offset(offset, batch_size):
    moments = RunningMoments((1,))
    for batch in (offset + torch.randint(2, (max(500, 20 * batch_size), 1)).float()).split(batch_size):
        moments.update(batch)
    assert moments(offset + torch.tensor([0.0, 1])).tolist() == pytest.approx(
        [-1, 1], abs=0.5 if offset > 1e6 else 0.15
    )


def test_a_cue_in_the_last_digit_of_float32_is_kept():
    moments, cues = RunningMoments((1,)), torch.tensor([[2.0**24 - 1], [2.0**24]])
    for _ in range(100):
        moments.update(cues[torch.randint(2, (32,))])
    assert 1.3 < moments(cues).diff(dim=0).item() < 2.1


@pytest.mark.parametrize("place", [0, 500])
def test_one_wild_value_does_not_flatten_its_input(place):
    values, moments = torch.randn(1000, 1), RunningMoments((1,))
    values[place] = 1e14
    for batch in values.split(32):
        moments.update(batch)
    assert 0.6 < moments.scale.item() < 1.1


def test_an_input_that_wakes_late_gets_its_true_spread():
    values, moments = torch.cat([torch.zeros(3200, 1), 1e4 * torch.randn(3200, 1)]), RunningMoments((1,))
    for batch in values.split(32):
        moments.update(batch)
    assert moments(values).std().item() == pytest.approx(1, abs=0.05)


def test_a_constant_observation_is_normalised_to_about_zero():
    moments, values = RunningMoments((2,)), torch.tensor([0.0, 100]).expand(100_000, 2)
    moments.update(values)
    assert moments(values[:1])[0].tolist() == pytest.approx([0, 0], abs=0.01)


def test_images_and_entities_are_never_normalised():
    sensors = [CAMERA, VECTOR, ENTITIES, GRID]
    assert list(Normaliser(sensors, enabled=True).by_sensor) == [1, 3]
    assert not Normaliser(sensors, enabled=False).by_sensor


@pytest.mark.parametrize("goal_size", [0, 2])
def test_twin_layers_are_two_separate_networks(goal_size):
    settings = NetworkSettings(layer_sizes=[12, 6], layer_norm=True)
    twins, features = Dense(5, goal_size, settings, copies=2), torch.randn(2, 4, 5)
    for parameter in twins.parameters():
        torch.nn.init.normal_(parameter)
    for copy in range(2):
        single = Dense(5, goal_size, settings)
        single.load_state_dict({name: twin[copy].squeeze(0) for name, twin in twins.state_dict().items()})
        assert_close(twins(features)[copy], single(features[copy]), rtol=1e-4, atol=1e-4)


def test_layers_have_the_sizes_activation_and_norm_that_were_asked_for():
    dense = Dense(5, 0, NetworkSettings(layer_sizes=[12, 6], activation="tanh", layer_norm=True))
    assert sum(parameter.numel() for parameter in dense.parameters()) == (5 + 1) * 12 + (12 + 1) * 6
    before_activation = dense(torch.randn(9, 5)).atanh()
    assert_close(before_activation.mean(1), torch.zeros(9), atol=1e-3, rtol=0)
    assert_close(before_activation.std(1, correction=0), torch.ones(9), atol=1e-3, rtol=0)


def test_a_policy_agrees_with_the_distributions_of_pytorch():
    mean, log_std, logits = torch.randn(6, 2), torch.randn(2), torch.randn(6, 5)
    normal = torch.distributions.Normal(mean, log_std.exp())
    first, second = (torch.distributions.Categorical(logits=branch) for branch in logits.split([2, 3], 1))
    policy = ActionDistribution(mean, log_std, torch.cat([first.logits, second.logits], 1), (2, 3))

    continuous, discrete, log_probs = policy.sample()
    expected = normal.log_prob(continuous), first.log_prob(discrete[:, 0]), second.log_prob(discrete[:, 1])
    assert_close(log_probs, torch.column_stack(expected))
    assert_close(policy.entropy(), normal.entropy().mean() + (first.entropy() + second.entropy()).mean())


@pytest.mark.parametrize(
    ("squashed", "expected"), [(False, [-1, 0.5, 1]), (True, [-0.9993293, 0.9051483, 1])]
)
def test_actions_reach_the_game_clipped_or_squashed(squashed, expected):
    head = PolicyHead(4, BehaviorSpec((VECTOR,), 3), squashed, table=False)
    assert head.to_game(torch.tensor([-4, 1.5, 50])).tolist() == pytest.approx(expected)


def test_every_dueling_branch_averages_to_the_state_value():
    head = QHead(4, BehaviorSpec((VECTOR,), branches=(2, 3)), dueling=True, table=False)
    features = torch.randn(6, 4)
    for branch in head(features, torch.ones(6, 5, dtype=bool)).scores.split([2, 3], 1):
        assert_close(branch.mean(1, keepdim=True), head.state_value(features))

"""The small parts of `auto`, against numbers worked by hand."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
import torch

from dojo_trainers.acting.actions import act_and_remember
from dojo_trainers.acting.exploration import Hold
from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.algorithms.auto import count_events
from dojo_trainers.algorithms.auto_recipes import VECTORS
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.experience import NO_GROUP, Ending, membership
from dojo_trainers.maths.novelty import novelty
from dojo_trainers.maths.returns import allowed_advantages, in_own_units, in_usual_sizes, trusted_values
from dojo_trainers.storage.replay import Replay
from tests.networks.actors import CPU, VECTOR, new_actor, new_learner, random_experience, random_masks

SPEC = BehaviorSpec((VECTOR,), 2, (4, 1, 3))


def test_an_advantage_is_measured_among_the_allowed_actions():
    values = torch.tensor([[1.0, 2, 6], [1, 100, 5], [7, 8, 9], [7, 8, 9]])
    masks = torch.tensor([[1, 1, 1], [1, 0, 1], [0, 1, 0], [0, 0, 0]]).bool()
    assert allowed_advantages(values, masks).tolist() == [[-2, -1, 3], [-2, 0, 2], [0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_advantages_are_divided_by_a_blend_of_their_own_size_and_the_usual_one(unit):
    """The sizes are 5, 1 and 0, and so the usual one is 2."""
    advantages = unit * torch.tensor([[1.0, -7], [1, -1], [0, 0]])
    scaled, blended = (in_own_units(advantages, own_share) for own_share in (0, 0.5))
    assert blended.numpy() == pytest.approx(np.array([[1 / 3.5, -2], [1 / 1.5, -1 / 1.5], [0, 0]]), rel=1e-4)
    assert scaled.numpy() == pytest.approx(np.array([[0.5, -3.5], [0.5, -0.5], [0, 0]]), rel=1e-4)
    assert not in_own_units(torch.zeros(2, 3), 0.5).any()


@pytest.mark.parametrize(("second", "added"), [(1, 1), (0, 0), (-2, 0), (0.5, 0.75 * 8 / 9)])
def test_what_a_state_adds_counts_as_far_as_the_critics_agree(second, added):
    """At 0.5 they agree by 0.5 / 0.625 = 0.8, which makes their mean worth 1.6 / 1.8."""
    usual, pattern = torch.tensor([3.0, 5]), torch.tensor([[1.0, -1], [-1, 1]])
    values = usual + torch.stack([pattern, second * pattern])
    worth = trusted_values(values, torch.zeros(2, 2, 2), torch.ones(2, 2).bool(), [2])
    assert worth.numpy() == pytest.approx(usual + added * pattern)


@pytest.mark.parametrize(("second", "counted"), [(1, 4), (-1, 0)])
def test_what_comes_later_counts_only_if_the_critics_agree_on_it(second, counted):
    """Both see that the first move pays 1, and one of them that the second is worth 8 more afterwards."""
    paid, later = torch.tensor([1.0, 0]).expand(2, 3, 2), torch.tensor([[[0.0, 8]], [[0, 8 * second]]])
    worth = trusted_values(paid, later.expand(2, 3, 2), torch.ones(3, 2).bool(), [2])
    assert worth.tolist() == [[1 - counted, counted]] * 3


def test_each_column_is_measured_by_its_own_size():
    scaled = in_usual_sizes(torch.tensor([[1.0, 700, 0], [-7, 100, 0]]))
    assert scaled.numpy() == pytest.approx(np.array([[0.2, 1.4, 0], [-1.4, 0.2, 0]]), rel=1e-3)


def decisions(share, agents, ticks):
    actor, slots, random = new_actor("auto", SPEC), AgentSlots(0), np.random.default_rng(0)
    at, seen = slots.enter(range(agents)), [np.zeros((agents, 5), np.float32)]
    for _ in range(ticks):
        masks = random_masks(SPEC, agents, random)
        yield act_and_remember(actor, seen, masks, slots, at, CPU, share)[0], masks


@pytest.mark.parametrize("share", [0.1, 0.5, 1])
def test_the_share_of_held_decisions_is_epsilon_and_none_is_masked(share):
    held = []
    for acted, masks in decisions(share, 50, 300):
        assert np.take_along_axis(masks, acted.discrete + np.array([0, 4, 5]), axis=1).all()
        assert np.tanh(acted.sampled) == pytest.approx(acted.continuous, abs=1e-5)
        held.append(acted.exploratory)
    assert np.mean(held[50:]) == pytest.approx(share, rel=0.25)


def test_a_hold_of_n_decisions_has_a_chance_of_1_over_n_squared():
    actions = np.array([acted.continuous[:, 0] for acted, _ in decisions(1, 20, 300)])
    lengths = np.array([len(list(same)) for agent in actions.T for _, same in groupby(agent)])
    assert [np.mean(lengths == n) for n in (1, 2)] == pytest.approx([0.615, 0.154], abs=0.03)
    assert 20 < lengths.max() <= 50
    assert (actions.min(), actions.max()) == pytest.approx((-1, 1), abs=0.02)


def test_a_hold_takes_its_second_choice_while_the_first_is_masked():
    hold = Hold(3, np.zeros(0), [np.array([0.1, 0.9, 0.5]), np.array([0.0, 0.99])])
    assert hold.discrete(np.ones(5, bool)) == [1, 1]
    assert hold.discrete(np.array([1, 0, 1, 1, 0], bool)) == [2, 0]


def test_a_hold_ends_with_its_episode():
    slots = AgentSlots(0)
    leaving, staying = slots.enter("ab").tolist()
    slots.holds = {slot: Hold.random(SPEC) for slot in (leaving, staying)}
    slots.leave("a")
    assert list(slots.holds) == [staying]


@pytest.mark.parametrize("episodes", [4, 7])
def test_a_steps_chance_falls_evenly_with_its_age_also_in_a_ring_that_has_wrapped(episodes):
    """The younger of two draws among 4 has the age 0, 1, 2 or 3 in 7, 5, 3 and 1 cases of 16."""
    actor, replay = new_actor("auto", SPEC), Replay(SPEC, SPEC.sensors, 4)
    replay.favours_recent = True
    for _ in range(episodes):
        replay.add(random_experience(actor, [1]))
    ages = (episodes - 1 - replay.draw(20_000, np.random.default_rng(0))) % 4
    assert np.bincount(ages) / 20_000 == pytest.approx(np.array([7, 5, 3, 1]) / 16, abs=0.015)


def test_a_steps_chance_falls_to_a_tenth_along_an_episode_that_came_in_parts():
    actor, replay = new_actor("auto", SPEC), Replay(SPEC, SPEC.sensors, 2000)
    replay.favours_early = True
    for _ in range(3):
        replay.add(replace(random_experience(actor, [500]), endings=np.array([Ending.OPEN])))
    counts = np.bincount(replay.draw(2_000_000, np.random.default_rng(0)))
    assert counts[[100, 300, 700, 900, 1499]] / counts[0] == pytest.approx(
        [0.5, 0.25, 0.125, 0.1, 0.1], rel=0.12
    )


@pytest.mark.parametrize("opposed", [False, True])
def test_early_steps_are_favoured_except_in_self_play(opposed):
    learner = new_learner("auto", SPEC)
    if opposed:
        learner.meet_opponents()
    experience = random_experience(learner.actor, [3])
    members = membership(experience.row_count, NO_GROUP, 0, experience.positions, 0)
    learner.learn(replace(experience, rows=experience.rows._replace(membership=members)), 3)
    assert learner.replay.favours_early is not opposed


@pytest.mark.parametrize(("continuous", "opposed", "in_turns"), [(0, 0.25, 0.6), (1, 0.0, 0.6)])
def test_opponents_and_turns_keep_the_temperature_up_in_either_order(continuous, opposed, in_turns):
    spec = replace(SPEC, continuous_size=continuous)
    assert VECTORS.against_opponents(spec).least_temperature == opposed
    assert VECTORS.against_opponents(spec).in_turns() == VECTORS.in_turns().against_opponents(spec)
    assert VECTORS.in_turns().least_temperature == in_turns


def test_the_odd_state_out_is_the_novel_one_at_any_scale_and_offset():
    """Three states are alike, so any bonus with a mean of 0 and a spread of 1 is this one."""
    states = torch.tensor([[0.0, 1], [0, 1], [3, 5], [0, 1]])
    low, high = -(3**-0.5), 3**0.5
    for moved in (states, 100 * states + 1e4):
        assert novelty(moved).tolist() == pytest.approx([low, low, high, low], rel=1e-3)
    assert not novelty(torch.ones(4, 2)).any()


@pytest.mark.parametrize(
    ("rewards", "events"),
    [([0, 0, 0, 0], 0), ([0, 1e-4, 0, 0], 1), ([1, 1, 1, 1], 1), ([-1, -1, 5, -1], 2), ([], 0)],
)
def test_an_ending_is_an_event_only_if_it_stops_a_reward(rewards, events):
    """The last step ends its episode, as a timer that calls EndEpisode would."""
    endings = np.array([Ending.OPEN] * 3 + [Ending.TERMINAL])[: len(rewards)]
    assert count_events(np.array(rewards, dtype=np.float32), endings) == events

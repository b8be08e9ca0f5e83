import numpy as np
import pytest

from dojo_trainers.experience import Ending
from dojo_trainers.storage.priorities import Priorities
from tests.storage.crowd import Crowd, numbers_in, reward_at
from tests.storage.replays import GAMMA, add, batches, new_replay


def learnable(crowd, number):
    return len(crowd.following(number)) > 1


def slow_transition(crowd, number, n_step):
    """The reward, the discount and the number to bootstrap from, one step at a time."""
    reward, discount = 0.0, 1.0
    for _ in range(n_step):
        _, number, ending = crowd.step_from(number)
        reward += discount * reward_at(number)
        discount *= GAMMA
        if ending == Ending.TERMINAL:
            return reward, 0.0, None
        if not learnable(crowd, number):
            break
    return reward, discount, number


def picked(inputs):
    [numbers] = inputs.observations
    return numbers_in([numbers if inputs.sequences is None else inputs.sequences.pick_rows(numbers)])


def check_batch(batch, crowd, n_step, may_be_cut):
    """An episode that the ring caught up with goes on apart, so then a target `may_be_cut` short."""
    now, later = picked(batch.now), picked(batch.later)
    assert batch.continuous[:, 0].tolist() == [-number for number in now]
    assert batch.discrete[:, 0].tolist() == [(number + 1) % 3 for number in now]
    assert (batch.now.masks.numpy() == crowd.masks_of(now)).all()
    rewards, discounts = batch.rewards.tolist(), batch.discounts.tolist()
    for number, reward, discount, reached in zip(now, rewards, discounts, later, strict=True):
        assert learnable(crowd, number)
        reaches = range(1, n_step + 1) if may_be_cut else [n_step]
        expected = [slow_transition(crowd, number, reach) for reach in reaches]
        assert (reward, discount, reached if discount else None) in expected
    going_on = (batch.discounts.numpy() > 0) & [
        crowd.episode_of[number].ending == Ending.OPEN or learnable(crowd, number) for number in later
    ]
    assert (batch.later.masks.numpy() == crowd.masks_of(later))[going_on].all()


def stored_steps(replay):
    return numbers_in([replay.stores[0].read(np.flatnonzero(replay.ready))])


@pytest.mark.parametrize("sequence_length", [None, 1, 4])
@pytest.mark.parametrize("capacity", [7, 100, 5000])
@pytest.mark.parametrize("seed", range(12))
def test_what_is_sampled_is_what_happened(seed, capacity, sequence_length):
    n_step, masked, prioritised = (1, 3, 5)[seed % 3], seed % 2 == 1, seed % 4 > 1
    crowd, checked = Crowd(seed, masked=masked), 0
    replay = new_replay(capacity, sequence_length=sequence_length, prioritised=prioritised)
    for experience in crowd.experiences(20):
        add(replay, experience)
        assert replay.start_count == replay.starts.sum()
        assert len(set(stored_steps(replay))) == len(stored_steps(replay))
        for batch in batches(replay, 12, n_step, count=2, seed=checked):
            check_batch(batch, crowd, n_step, may_be_cut=replay.written > capacity)
            checked += 1
    assert checked >= 4


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_a_replay_with_room_holds_every_step_and_each_observation_once(seed, masked):
    crowd, replay = Crowd(seed, masked=masked), new_replay(5000)
    for experience in crowd.experiences(20):
        add(replay, experience)
    expected = [number for number, _, _ in crowd.steps() if learnable(crowd, number)]
    assert sorted(stored_steps(replay)) == expected
    assert replay.steps_added == len(crowd.steps())
    stored = numbers_in([replay.stores[0].read(np.arange(replay.filled))])
    assert len(set(stored)) == len(stored)


@pytest.mark.parametrize("seed", range(8))
def test_a_full_replay_holds_the_newest_steps(seed):
    crowd, replay, known = Crowd(seed), new_replay(200), set()
    for experience in crowd.experiences(40):
        add(replay, experience)
        steps = {number for number, _, _ in crowd.steps()}
        assert steps - known <= set(stored_steps(replay))
        known = steps
    assert replay.written > 2 * replay.capacity


@pytest.mark.parametrize("capacity", [30, 5000])
@pytest.mark.parametrize("seed", range(8))
def test_a_sequence_runs_through_one_episode_from_its_stored_memory(seed, capacity):
    crowd, replay = Crowd(seed), new_replay(capacity, sequence_length=4)
    for experience in crowd.experiences(15):
        add(replay, experience)
        for batch in batches(replay, n_step=2):
            for inputs in (batch.now, batch.later):
                grid, memories, picks = inputs.sequences
                numbers = np.array(numbers_in(inputs.observations))[grid]
                assert (memories[:, 0].numpy() == numbers[:, 0]).all()
                for pick in picks[batch.discounts > 0].tolist():
                    sequence, position = divmod(pick, grid.shape[1])
                    history = numbers[sequence, : position + 1].tolist()
                    assert history == crowd.following(history[0])[: position + 1]


def test_sequences_reach_every_step_equally_often():
    crowd, replay = Crowd(0), new_replay(5000, sequence_length=4)
    for experience in crowd.experiences(6):
        add(replay, experience)
    [batch] = batches(replay, size=4 * 400 * replay.start_count)
    numbers, counts = np.unique(picked(batch.now), return_counts=True)
    assert numbers.tolist() == [number for number, _, _ in crowd.steps()]
    assert counts == pytest.approx(400, rel=0.25)


@pytest.mark.parametrize("capacity", [1, 5, 32, 33, 1024, 1025, 40_000])
def test_slots_are_drawn_in_proportion_to_their_priority(capacity):
    random, priorities, expected = np.random.default_rng(capacity), Priorities(capacity), np.zeros(capacity)
    used = np.unique([0, capacity - 1, *random.integers(capacity, size=6)])
    for _ in range(20):
        slots = random.permutation(used)[:3]
        expected[slots] = random.integers(1, 9, size=len(slots))
        priorities.set(slots, expected[slots])
    shares = np.bincount(priorities.draw(20_000, random), minlength=capacity) / 20_000
    np.testing.assert_allclose(shares, expected / expected.sum(), atol=0.015)
    assert not shares[expected == 0].any()


def test_new_steps_get_the_highest_priority_so_far():
    replay, experiences = new_replay(5000, prioritised=True), Crowd(0).experiences(2)
    add(replay, next(experiences))
    old = replay.ready.copy()
    replay.prioritise(np.flatnonzero(old)[:1], np.array([6.0]))
    add(replay, next(experiences))
    leaves = replay.priorities.leaves[: replay.capacity]
    assert set(leaves[replay.ready & ~old]) == {6}
    assert not leaves[~replay.ready].any()

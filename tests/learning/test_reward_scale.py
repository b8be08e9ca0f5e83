"""With `scale_rewards`, the unit of the rewards changes nothing but the logged values."""

import pytest
import torch

from dojo_trainers.algorithms.reward_scale import RewardScale
from dojo_trainers.core.spec import BehaviorSpec
from tests.networks.actors import VECTOR, new_learner, random_experience


@pytest.mark.parametrize("trainer_type", ["dqn", "fast_sac"])
def test_rewards_a_million_times_as_large_teach_the_same(trainer_type):
    weights, values = [], []
    for unit in (2.0**-10, 2.0**10):
        keys = {"scale_rewards": True, "buffer_init_steps": 0, "batch_size": 8, "steps_per_update": 0.5}
        learner = new_learner(trainer_type, BehaviorSpec((VECTOR,), 0, (3,)), **keys)
        experience = random_experience(learner.actor, [20, 20])
        experience.rows.rewards[:] *= unit
        values.append(learner.learn(experience, 40)["Policy/Extrinsic Value Estimate"] / unit)
        weights.append(learner.optimiser.weights)
    torch.testing.assert_close(*weights)
    assert values[0] == pytest.approx(values[1])


def test_signals_keep_their_strengths_and_together_are_worth_1():
    rewards = torch.tensor([[3.0, 3], [1, 1]])
    assert RewardScale()(rewards, torch.full([2, 2], 0.9))[:, 0].tolist() == pytest.approx([0.075, 0.025])


@pytest.mark.parametrize("reward", [0.0, 1.0])
def test_no_reward_and_no_discount_give_numbers(reward):
    assert RewardScale()(torch.full([4], reward), torch.ones(4))[0].item() == pytest.approx(
        reward / 1000, 0.01
    )

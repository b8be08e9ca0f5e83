"""`fast_sac` with `preset: sample_efficient`. Only its layers are made smaller here, to save time."""

import numpy as np
import pytest
import torch

from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.experience import Ending
from tests.networks.actors import VECTOR, new_learner, random_experience
from tests.tasks import AimAndPick, Doors, FewLegal, Recall, StopOrGo
from tests.training import score, train

HYBRID = BehaviorSpec((VECTOR,), 2, (3, 2))


def entry(max_steps=2000, strength=1, **network):
    return {
        "trainer_type": "fast_sac",
        "hyperparameters": {"preset": "sample_efficient", "critic_layer_sizes": [32, 32]},
        "network_settings": {"hidden_units": 32, **network},
        "reward_signals": {"extrinsic": {"gamma": 0.9, "strength": strength}},
        "max_steps": max_steps,
    }


@pytest.mark.parametrize(("game", "best"), [(StopOrGo, 1), (FewLegal, -2)])
def test_it_finds_the_best_actions_among_the_allowed(tmp_path, game, best):
    assert score(train(game, entry(), tmp_path).folder.model, game) == best


def test_hybrid_actions_are_learned_from_tiny_rewards(tmp_path):
    assert score(train(AimAndPick, entry(strength=1e-4), tmp_path).folder.model, AimAndPick) > 0.9


def test_a_cue_is_recalled_with_memory(tmp_path):
    run = train(Recall, entry(1500, memory={"sequence_length": 4, "memory_size": 16}), tmp_path)
    assert score(run.folder.model, Recall, episodes=400) > 0.9


def test_a_time_limit_bootstraps_in_the_games_own_units(tmp_path):
    learner = train(Doors, entry(4000), tmp_path).learner
    states = torch.cat(learner.actor.normaliser([torch.eye(2)]))
    values = learner.critics(states, torch.empty(2, 0)).amin(0)[0].amax(1) * learner.reward_scale.size
    assert values.tolist() == pytest.approx([10, 9], abs=1)


def test_the_critics_keys_leave_the_actor_alone():
    plain, wide = (
        new_learner("fast_sac", HYBRID, **keys)
        for keys in ({}, {"critic_layer_sizes": [40, 24], "critic_layer_norm": True})
    )
    assert wide.actor.config == plain.actor.config
    layers = [
        (type(layer).__name__, *(each.shape[1] for each in layer.parameters()))
        for layer in wide.critics.dense.layers
    ]
    assert layers == [
        ("Linear", 40, 1),
        ("LayerNorm",),
        ("SiLU",),
        ("Linear", 24, 1),
        ("LayerNorm",),
        ("SiLU",),
    ]


@pytest.mark.parametrize(
    ("spec", "idle"),
    [
        (HYBRID, []),
        (BehaviorSpec((VECTOR,), 2), ["n_step_correction"]),
        (BehaviorSpec((VECTOR,), 0, (3,)), ["target_entropy"]),  # the preset's own final value is not named
    ],
)
def test_a_key_for_another_kind_of_action_is_named(caplog, spec, idle):
    new_learner("fast_sac", spec, preset="sample_efficient", target_entropy=-2, n_step_correction=False)
    assert [message.partition(" has no effect")[0] for message in caplog.messages] == idle


def updated(spec, step=0, trainer="fast_sac", **keys):
    """A new learner after one update on the same batch, and that update's statistics."""
    learner = new_learner(trainer, spec, batch_size=8, **keys)
    learner.replay.add(random_experience(learner.actor, [20]))
    return learner, learner.update(next(learner.sampler.batches(1, 8)), step)


@pytest.mark.parametrize(("final", "wanted"), [(None, 0.25), (-1.75, -0.25)])
def test_the_coefficient_follows_the_entropys_distance_from_its_target(final, wanted):
    keys = {"target_entropy": 0.25, "final_target_entropy": final, "max_steps": 1000}
    learner, statistics = updated(BehaviorSpec((VECTOR,), 2), step=250, **keys)
    assert np.isclose(learner.optimiser.flat_gradient[-1], statistics["Policy/Entropy"] - 2 * wanted)


@pytest.mark.parametrize(("critic", "value"), [("lower", 1), ("mean", 2)])
def test_the_policy_climbs_the_chosen_critic_and_the_target_takes_the_lower(critic, value):
    keys = {"policy_critic": critic, "init_entcoef": 1e-9}
    learner = new_learner("fast_sac", BehaviorSpec((VECTOR,), 2), batch_size=8, **keys)
    for critics in learner.critics, learner.target.network.critics:
        critics.forward = lambda states, _: (
            torch.tensor([3.0, 1]).view(2, 1, 1, 1).expand(2, 1, len(states), 1)
        )
    learner.replay.add(random_experience(learner.actor, [20], Ending.TIME_LIMIT))
    batch = next(learner.sampler.batches(1, 8))
    statistics, rewards = learner.update(batch, 0), learner.returns(batch)[0]
    assert statistics["Losses/Policy Loss"].item() == pytest.approx(-value)
    assert statistics["Policy/Extrinsic Value Estimate"].item() == pytest.approx(rewards.mean() + 0.9)


@pytest.mark.parametrize(("trainer", "coefficients"), [("fast_sac", 1), ("dqn", 0)])
def test_weights_decay_but_not_the_entropy_coefficient(trainer, coefficients):
    spec, rate = (
        BehaviorSpec((VECTOR,), 0, (3,)),
        {"learning_rate": 0.1, "learning_rate_schedule": "constant"},
    )
    rate |= {"init_entcoef": 0.5} if coefficients else {}
    shrinkage = 0.05 * new_learner(trainer, spec, **rate).optimiser.weights
    shrinkage[len(shrinkage) - coefficients :] = 0
    plain, decayed = (updated(spec, 0, trainer, weight_decay=each, **rate)[0] for each in (0, 0.5))
    torch.testing.assert_close(plain.optimiser.weights - decayed.optimiser.weights, shrinkage)

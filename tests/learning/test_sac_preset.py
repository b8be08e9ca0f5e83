"""`fast_sac` with `preset: sample_efficient`. Only its layers are made smaller here, to save time."""

import numpy as np
import pytest
import torch

from dojo_trainers.spec import BehaviorSpec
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


def test_only_every_third_update_has_a_gradient_for_a_delayed_policy():
    learner = new_learner("fast_sac", HYBRID, policy_delay=3, batch_size=8)
    learner.replay.add(random_experience(learner.actor, [20]))
    moved = []
    for batch in learner.sampler.batches(6, 8):
        learner.updates += 1
        learner.update(batch, 0)
        moved.append(learner.optimiser.flat_gradient[:16].any().item())
    assert moved == [True, False, False] * 2


def test_the_coefficient_follows_the_entropys_distance_from_its_target():
    learner = new_learner("fast_sac", BehaviorSpec((VECTOR,), 2), target_entropy=0.25, batch_size=8)
    learner.replay.add(random_experience(learner.actor, [20]))
    entropy = learner.update(next(learner.sampler.batches(1, 8)), 0)["Policy/Entropy"]
    assert np.isclose(learner.optimiser.flat_gradient[-1], entropy - 2 * 0.25)

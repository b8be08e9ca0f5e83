"""The tasks with known answers hold with dqn's preset and its categorical values."""

import logging
from dataclasses import replace

import numpy as np
import pytest
import torch

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.maths import categorical
from tests.learning.test_known_answers import q_values
from tests.networks.actors import VECTOR, new_learner, random_experience
from tests.tasks import Cue, Doors, FewLegal, Mixed, Recall, StopOrGo
from tests.training import quick_entry, score, train

# These runs are shorter than the preset's exploration, and have few moves of its target network.
SHORT = {"preset": "sample_efficient", "tau": 1, "target_update_interval": 40, "exploration_steps": 1000}


def trained(game, folder, **keys):
    return train(game, quick_entry("dqn", **SHORT | keys), folder)


def values(run):
    return q_values(run) * run.learner.reward_scale.size.item()


def wanted(targets):
    """The distribution that the loss pulls towards, which is minus its gradient."""
    log_probs = torch.zeros(len(targets), categorical.BINS, requires_grad=True)
    loss = categorical.cross_entropy(log_probs, torch.tensor(targets), categorical.places()).sum()
    return -torch.autograd.grad(loss, log_probs)[0]


def test_a_spread_target_keeps_its_mean_and_one_out_of_reach_goes_to_the_last_bins():
    targets, bin_values = [0, 0.003, -0.4, 1, -7.7, 15], categorical.bin_values(categorical.places())
    assert (wanted(targets) @ bin_values).tolist() == pytest.approx(targets, rel=2e-4, abs=1e-4)
    assert (wanted(targets).amax(1) < 0.6).all()
    assert (wanted([1e30, -1e30]) @ bin_values).tolist() == pytest.approx([25.5, -25.5], abs=0.5)


@pytest.mark.parametrize(
    ("scale", "keys"), [(1e-4, {}), (1e4, {"dueling": False, "double": True, "prioritized_replay": True})]
)
def test_going_on_is_worth_gamma_at_any_scale_of_reward(tmp_path, scale, keys):
    run = trained(StopOrGo, tmp_path, reward_signals={"extrinsic": {"gamma": 0.9, "strength": scale}}, **keys)
    assert values(run) / scale == pytest.approx(np.array([[0.5, 0.9], [1, -1]]), abs=0.15)
    assert score(run.folder.model, StopOrGo) == 1


def test_a_time_limit_bootstraps_and_the_update_is_taped_whole(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    run = trained(Doors, tmp_path, max_steps=4000)
    assert values(run).max(axis=1) == pytest.approx([10, 9], abs=0.7)
    assert "Dqn.update runs as" in caplog.text
    assert "except for" not in caplog.text


def test_a_rare_large_reward_stays_within_the_bins(tmp_path):
    class Jackpot(StopOrGo):
        """One step. One state in 128 pays 1 or 0.7, which is about ten times the size of a return."""

        kind_count = 128

        def observe(self):
            return [np.eye(2, dtype=np.float32)[(self.kinds == 0).astype(int)]]

        def play(self, actions):
            return (self.kinds == 0) * (1 - 0.3 * actions.discrete[:, 0]), True, False

    keys = {"exploration_final_eps": 1, "batch_size": 256, "max_steps": 4000}
    run = trained(Jackpot, tmp_path, **keys)
    assert values(run) == pytest.approx(np.array([[0, 0], [1, 0.7]]), abs=0.12)


def test_masked_actions_stay_out_of_targets_and_the_model(tmp_path):
    class HalfLegal(FewLegal):
        LEGAL = np.array([[4, 0, 5], [1, 3, 2]])
        spec = replace(FewLegal.spec, branches=(6,))

        def masks(self):
            return super().masks()[:, :6]

    run = trained(HalfLegal, tmp_path)
    assert score(run.folder.model, HalfLegal) == -2
    assert values(run)[0, 4] == pytest.approx(-1.9, abs=0.25)


def test_a_cue_is_read_far_from_zero(tmp_path):
    class FarCue(Cue):
        offset = 1800

    assert score(trained(FarCue, tmp_path, max_steps=640).folder.model, FarCue) == 1


def test_a_cue_is_recalled_with_memory(tmp_path):
    assert (
        score(
            trained(
                Recall, tmp_path, network={"memory": {"sequence_length": 4, "memory_size": 16}}
            ).folder.model,
            Recall,
        )
        > 0.9
    )


def test_two_branches_are_learned_from_a_picture_and_a_vector(tmp_path):
    assert score(trained(Mixed, tmp_path).folder.model, Mixed) > 0.9


def test_a_further_reward_signal_learns_its_share():
    keys = {"reward_signals": {"extrinsic": {}, "rnd": {}}, "batch_size": 8, "buffer_init_steps": 0}
    learner = new_learner("dqn", BehaviorSpec((VECTOR,), 0, (3, 2)), **SHORT, **keys)
    before = [weights.clone() for weights in learner.shares.parameters()]
    statistics = learner.learn(random_experience(learner.actor, [9, 15]), 24)
    assert np.isfinite(list(statistics.values())).all()
    assert not any(map(torch.equal, before, learner.shares.parameters()))


def test_categorical_values_need_scaled_rewards():
    with pytest.raises(DojoError, match="categorical needs scale_rewards: true"):
        new_learner("dqn", BehaviorSpec((VECTOR,), 0, (2,)), preset="sample_efficient", scale_rewards=False)

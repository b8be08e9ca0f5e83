"""How the learners use reward signals, shown with one whose rewards are known."""

import numpy as np
import pytest
import torch

from dojo_trainers.experience import Ending
from dojo_trainers.rewards import SIGNALS
from dojo_trainers.rewards.signal import RewardSignal
from tests.learning.test_updates import TWO_STATES, table_experience
from tests.networks.actors import MEMORY, new_learner
from tests.tasks import Cue
from tests.training import TRAINERS, quick_entry, score, train

BRISK = {"learning_rate": 0.03, "learning_rate_schedule": "constant", "max_steps": 1200}


class Known(RewardSignal):
    """Stands in for `rnd`. It pays `pay` for action 0, twice that for 1, and so on."""

    def __init__(self, spec, settings):
        super().__init__(spec, settings)
        self.unused = torch.nn.Parameter(torch.zeros(1))
        self.register_buffer("pay", torch.ones(()))

    def rewards(self, steps):
        return self.pay * (1 + steps.discrete[:, 0])

    def loss(self, steps):
        return self.unused.square().sum(), {}


@pytest.fixture(autouse=True)
def known(monkeypatch):
    monkeypatch.setitem(SIGNALS, "rnd", Known)


def with_known(trainer, **keys):
    signals = {"extrinsic": {"gamma": 0.9, "strength": 3}, "rnd": {"gamma": 0.5, "strength": 2}}
    return new_learner(trainer, TWO_STATES, reward_signals=signals, **keys)


def test_each_signal_has_its_own_strength_and_discount_and_an_endless_one_passes_the_end(monkeypatch):
    monkeypatch.setattr(Known, "endless", True)
    signals = with_known("fast_ppo").signals
    assert signals.rewards(table_experience([(0, 0, 5), (1, 2, 7)])).tolist() == [[5, 2], [7, 6]]
    assert signals.discounts(torch.tensor([False, True])).numpy() == pytest.approx(
        np.array([[0.9, 0.5], [0, 0.5]])
    )


def test_an_episodes_reward_adds_up_over_experiences():
    learner = with_known("fast_ppo")
    assert "Policy/Rnd Reward" not in learner.learn(table_experience([(0, 1, 0)], ending=Ending.OPEN), 1)
    assert (
        learner.learn(table_experience([(0, 2, 0)], [(0, 0, 0)]), 3)["Policy/Rnd Reward"] == (4 + 6 + 2) / 2
    )


@pytest.mark.parametrize("network", [{}, MEMORY], ids=["plain", "memory"])
@pytest.mark.parametrize("endless", [False, True])
def test_a_replayed_step_is_rewarded_afresh_over_its_n_steps(monkeypatch, endless, network):
    monkeypatch.setattr(Known, "endless", endless)
    learner = with_known("dqn", n_step=2, network=network)
    experience = table_experience([(1, 0, 1), (1, 1, 10), (1, 2, 100)])
    experience.rows.exploratory[:] = False
    memories = np.zeros((4, learner.actor.memory_size), np.float32)
    object.__setattr__(experience, "rows", experience.rows._replace(memories=memories))
    learner.learn(experience, 3)
    learner.signals.learned["rnd"].signal.pay.fill_(5)

    [batch] = learner.sampler.batches(1, 32)
    returns = torch.cat(learner.returns(batch)).T.numpy()
    by_action = {  # both signals' rewards, then their discounts
        0: [3 + 0.9 * 30, 10 + 0.5 * 20, 0.81, 0.25],
        1: [30 + 0.9 * 300, 20 + 0.5 * 30, 0, 0.25 * endless],
        2: [300, 30, 0, 0.5 * endless],
    }
    actions = batch.discrete[:, 0].tolist()
    assert set(actions) == {0, 1, 2}
    assert returns == pytest.approx(np.array([by_action[action] for action in actions]))
    later, sequences = batch.later.observations[0], batch.later.sequences
    later = later if sequences is None else sequences.pick_rows(later)
    assert later.argmax(-1).tolist() == [int(action == 0) for action in actions]  # it ends in state 0


@pytest.mark.parametrize("trainer", [*TRAINERS, "fast_poca"])
def test_the_policy_follows_the_sum_and_each_head_learns_its_own_value(trainer, tmp_path, monkeypatch):
    """Action 1 earns 2 more of the signal, which outweighs the game's 1. The signal is then worth 4."""
    keys = {"tune_entcoef": False, "init_entcoef": 0.01} if trainer == "fast_sac" else {}
    signals = {"extrinsic": {}, "rnd": {"strength": 2}}
    entry = quick_entry(trainer.replace("poca", "ppo"), reward_signals=signals, **keys | BRISK)
    run = train(Cue, entry | {"trainer_type": trainer}, tmp_path)
    assert (run.learner.actor.inspect([np.float32([[0], [1]])])[1].argmax(axis=1) == 1).all()
    if trainer in ("fast_ppo", "fast_poca"):
        assert run.logger.statistics["Policy/Rnd Value Estimate"][-1] == pytest.approx(4, abs=0.3)
        assert run.logger.statistics["Policy/Extrinsic Value Estimate"][-1] == pytest.approx(0.5, abs=0.3)


@pytest.mark.parametrize("trainer", ["fast_ppo", "fast_sac", "dqn"])
def test_an_endless_signal_is_worth_its_reward_over_one_less_gamma(trainer, tmp_path, monkeypatch):
    """Every episode ends for good after a step, which pays 1 of the signal."""
    monkeypatch.setattr(Known, "endless", True)
    monkeypatch.setattr(Known, "rewards", lambda self, steps: torch.ones(len(steps.ended)))
    keys = {"tune_entcoef": False, "init_entcoef": 1e-3} if trainer == "fast_sac" else {}
    signals = {"extrinsic": {}, "rnd": {"gamma": 0.5}}
    run = train(Cue, quick_entry(trainer, reward_signals=signals, **keys | BRISK), tmp_path)
    statistics = run.logger.statistics
    assert statistics["Policy/Rnd Value Estimate"][-1] == pytest.approx(2, abs=0.15)
    assert 0.4 < statistics["Policy/Extrinsic Value Estimate"][-1] < 1.1


def test_the_games_reward_is_not_used_at_a_strength_of_0(tmp_path):
    signals = {"extrinsic": {"strength": 0}, "rnd": {"strength": 0.01}}
    run = train(Cue, quick_entry("fast_ppo", reward_signals=signals), tmp_path)
    assert "Policy/Extrinsic Value Estimate" not in run.logger.statistics
    assert score(run.folder.model, Cue) < 0.7


@pytest.mark.parametrize(("steps_per_update", "updates"), [(None, 16), (2, 64)])
def test_signals_learn_from_a_replay_at_their_own_rate(steps_per_update, updates):
    learner = with_known("fast_sac", reward_signal_steps_per_update=steps_per_update)
    learner.learn(table_experience([(0, 0, 0)] * 256), 256)
    assert (learner.updates, learner.signals.learned["rnd"].optimiser.steps) == (16, updates)

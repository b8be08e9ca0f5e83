"""`smoothness`, from its price to the exported model."""

import logging

import numpy as np
import pytest
import torch

from dojo_bridge.evaluation.evaluate import play_game
from dojo_bridge.evaluation.policies import ModelPolicy
from dojo_bridge.evaluation.watchers import ActionChanges
from dojo_bridge.judging import Model
from dojo_sims.game import GameSpec
from dojo_trainers.algorithms.smoothness import ChangePrice, action_changes
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.export.model import export_model
from dojo_trainers.networks.heads import PolicyHead
from dojo_trainers.storage.rollout import Rollout
from tests.networks.actors import CPU, MEMORY, VECTOR, new_learner, random_experience
from tests.tasks import Task, one_hot
from tests.training import QUICK, quick_entry, train


class Flicker(Task):
    """A lamp flickers for 20 steps. Each pays 1, and 0.05 more for naming the lamp's state."""

    spec = GameSpec("Flicker", (Sensor("lamp", (2,)),), branches=(2,))

    def observe(self):
        return [one_hot(self.steps % 2, 2)]

    def play(self, actions):
        return 1 + 0.05 * (actions.discrete[:, 0] != self.steps % 2), False, self.steps == 20


def test_a_change_is_the_mean_of_distances_in_the_game_and_of_other_choices():
    head = PolicyHead(1, BehaviorSpec((VECTOR,), 2, (5, 2)), squashed=False, table=False)
    before = torch.tensor([[0.0, 3.0]]), torch.tensor([[0, 1]])
    after = torch.tensor([[-1.5, 9.0]]), torch.tensor([[4, 1]])
    assert action_changes(head, before, after).tolist() == [(0.5 + 0 + 1 + 0) / 4]


@pytest.mark.parametrize("scale", [1e-4, 1, 1e5])
def test_the_price_follows_the_scale_of_the_rewards_and_costs_nothing_on_average(scale):
    charged = ChangePrice(0.5)(scale * torch.tensor([3.0, -1.0]), torch.tensor([1.0, 0.0]))
    torch.testing.assert_close(charged / scale, torch.tensor([2.5, -0.5]))


def test_a_rollout_pays_for_no_change_from_one_episode_to_the_next():
    learner = new_learner("fast_ppo", Flicker.spec, smoothness=1)
    experience = random_experience(learner.actor, [3, 2])
    experience.rows.rewards[:] = 1
    experience.rows.discrete[experience.step_rows, 0] = [0, 1, 1, 0, 0]
    rewards = learner.rewards(experience, Rollout(experience, learner.actor, CPU))
    assert rewards[:, 0].tolist() == pytest.approx([0.4, 0.4, 1.4, 1.4, 1.4])


@pytest.mark.parametrize("network", [None, MEMORY], ids=["plain", "memory"])
def test_a_replayed_step_is_followed_by_the_next_decision_of_its_episode(network):
    learner = new_learner("dqn", Flicker.spec, smoothness=1, network=network)
    experience = random_experience(learner.actor, [6, 6])
    experience.rows.observations[0][:, 0] = experience.positions
    learner.replay.add(experience)
    for batch in learner.sampler.batches(2, 32):
        now, following = (
            (each.sequences.pick_rows if network else np.asarray)(each.observations[0][:, 0]).tolist()
            for each in (batch.now, batch.following)
        )
        assert following == [min(position + 1, 5) for position in now]


def changes_after_training(folder, trainer_type, smoothness):
    steps = {"auto": 1500, "reinforce": 12_000}.get(trainer_type, 3000)
    run = train(
        Flicker, quick_entry(trainer_type, gamma=0.5, smoothness=smoothness, max_steps=steps), folder, 8
    )
    watchers = {False: ActionChanges(), True: ActionChanges()}
    for deterministic, watcher in watchers.items():
        policy = ModelPolicy(Model(run.folder.model), deterministic)
        play_game(policy, Flicker(10, 0), episodes=10, watchers=[watcher])
    return [watcher.share for watcher in watchers.values()]


@pytest.mark.parametrize("trainer_type", QUICK)
def test_a_flicker_that_pays_little_is_not_followed(tmp_path, caplog, trainer_type):
    caplog.set_level(logging.INFO, "dojo_trainers.tape")
    assert max(changes_after_training(tmp_path, trainer_type, 1)) < 0.25
    untaped = {line for line in caplog.messages if " runs " in line and not line.endswith("machine code.")}
    assert untaped <= {"Poca.update runs as machine code, except for eye."}  # as without smoothness


@pytest.mark.parametrize(("trainer_type", "usual"), [("auto", 0.05), ("fast_ppo", 0.1)])
def test_the_model_keeps_half_of_its_noise_at_a_fifth(tmp_path, trainer_type, usual):
    spreads = []
    for smoothness in 0, 0.2:
        actor = new_learner(trainer_type, BehaviorSpec((VECTOR,), 1), smoothness=smoothness).actor
        actor.network.head.set_spread(torch.tensor([0.1]))
        (path := tmp_path / f"{smoothness}.onnx").write_bytes(export_model(actor))
        spreads.append(Model(path).act([np.zeros((4000, 5), np.float32)]).continuous.std())
    assert spreads == pytest.approx([usual, usual / 2], rel=0.1)


def test_without_smoothness_the_flicker_is_followed(tmp_path):
    assert min(changes_after_training(tmp_path, "fast_ppo", 0)) > 0.75


@pytest.mark.parametrize("value", [-1, 11, "yes", float("nan")])
def test_a_smoothness_out_of_range_is_refused(value):
    with pytest.raises(DojoError, match="smoothness"):
        new_learner("auto", Flicker.spec, smoothness=value)

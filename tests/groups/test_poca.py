"""The critic, the targets and the baseline, and what `fast_poca` learns."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn.functional import layer_norm, silu

from dojo_bridge.judging import play_sim
from dojo_sims.escape import Escape
from dojo_trainers.config.yaml_file import read_yaml
from dojo_trainers.networks.group_critic import GroupMoments
from tests import tasks
from tests.groups.scripts import Says, Scene
from tests.training import play, quick_entry, score, start, train
from tests.wire.games import Medley


def test_targets_and_baselines_worked_by_hand(tmp_path, monkeypatch):
    """The critic is a stand-in: a value is the sum of what the members see, a baseline twice one's own."""
    scene = Scene(tmp_path, gamma=0.5, lambd=0.5, num_epoch=1, batch_size=4)
    scene.play(
        [Says(0, 1), Says(1, 3)],
        [Says(0, 100, reward=-2, ends="out"), Says(1, 8)],
        [Says(1, 16, reward=1, paid=3)],
        [Says(1, 200, paid=20, ends="out")],
    )
    learner, given = scene.run.learner, []

    def critic(moments):
        sees = moments.observations[0].view(*moments.present.shape, 1) * moments.present[..., None]
        return sees.sum(1, keepdim=True), 2 * sees

    monkeypatch.setattr(learner.critic, "forward", critic)
    monkeypatch.setattr(learner, "_optimise", lambda batches, step: given.extend(batches) or {})
    statistics = learner.learn(scene.run.recorder.take(), 4)

    # From 16: 20. From 8: 4 + (16 + 20) / 4 = 13. From 3, and from 1 though it left: -2 + (8 + 13) / 4.
    expected = {1: (4, 2, 3.25), 3: (4, 6, 3.25), 8: (8, 16, 13), 16: (16, 32, 20)}
    [(batch, (*_, advantages))] = given
    learned = batch.weights.flatten() > 0
    found = torch.cat([batch.moments.observations[0], *(each.flatten(0, 1) for each in batch.estimates)], 1)
    assert {sees: tuple(rest) for sees, *rest in found[learned].tolist()} == expected
    assert batch.weights.flatten()[learned].tolist() == [0.25] * 4

    raw = np.array([1.25, -2.75, -3, -12])  # each return less its baseline
    by_step = advantages[batch.inputs.observations[0][:, 0].argsort(), 0]
    assert by_step.tolist() == pytest.approx(((raw - raw.mean()) / raw.std()).tolist())
    assert statistics["Policy/Extrinsic Value Estimate"] == 8
    assert statistics["Policy/Extrinsic Baseline Estimate"] == 14


def test_the_strength_scales_own_and_group_rewards_alike(tmp_path):
    scene = Scene(tmp_path, reward_signals={"extrinsic": {"strength": 0.5}})
    scene.play([Says(0, 1), Says(1, 2)], [Says(0, 3, 2, 10, ends="out"), Says(1, 4, 4, 10, ends="out")])
    assert scene.run.learner.learn(scene.run.recorder.take(), 2)["Policy/Extrinsic Reward"] == 8


@torch.no_grad()
def test_each_estimate_is_plain_attention_over_only_what_it_may_see(tmp_path):
    critic = Scene(tmp_path).run.learner.critic
    for weights in critic.parameters():
        weights.normal_(0, 0.5)
    present = torch.tensor([[True, True, True], [True, True, False], [True, False, False]])
    sees, actions = torch.randn(9, 1), torch.randn(9, 2)
    values, baselines = critic.forward(GroupMoments(present, [sees], torch.zeros(9, 0), actions))

    def estimate(rows, hidden_actions):
        known = torch.tensor([[row not in hidden_actions] for row in rows])
        tokens = critic.state_embedding(sees[rows]) + known * critic.action_embedding(actions[rows])
        tokens = layer_norm(silu(tokens), [16])
        q, k, v = (
            each(tokens).view(-1, 4, 4).transpose(0, 1) for each in (critic.query, critic.key, critic.value)
        )
        attended = (15 * (q @ k.mT / 2 / 15).tanh()).softmax(-1) @ v
        pooled = layer_norm((tokens + critic.mix(attended.transpose(0, 1).flatten(1))).mean(0), [16])
        return critic.values(critic.dense(torch.cat([pooled, torch.tensor([len(rows)]).log()]))).item()

    for moment, rows in enumerate([[0, 1, 2], [3, 4], [6]]):
        assert values[moment].item() == pytest.approx(estimate(rows, rows), abs=1e-4)
        expected = [estimate(rows, [row]) for row in rows]
        assert baselines[moment, : len(rows), 0].tolist() == pytest.approx(expected, abs=1e-4)


def in_threes(task):
    """The task for groups of three, whose members earn each other's rewards."""

    class Grouped(task):
        def reset(self):
            return self._grouped(super().reset())

        def step(self, actions):
            return self._grouped(super().step(actions))

        def _grouped(self, tick):
            return type(tick)(*(part and part._replace(groups=1 + part.agents // 3) for part in tick))

    return Grouped


@pytest.mark.parametrize(
    ("task", "least", "keys"),
    [
        (
            tasks.Recall,
            0.9,
            {"network": {"memory": {"sequence_length": 4, "memory_size": 16}}, "max_steps": 4000},
        ),
        (tasks.Marked, 0.9, {"max_steps": 3000}),
        (tasks.AimAndPick, 0.85, {"network": {"normalize": True}}),
        (tasks.Churn, 2.8, {"threaded": True}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_groups_learn_with_memory_buffers_hybrid_actions_and_odd_timing(tmp_path, task, least, keys):
    run = train(in_threes(task), quick_entry("fast_poca", **keys), tmp_path)
    assert score(run.folder.model, task) > least


def test_an_update_reaches_every_weight_of_the_critic_whatever_the_sensors(tmp_path):
    game = Medley(8, seed=0)
    run = start(game, quick_entry("fast_poca", network={"vis_encode_type": "fully_connected"}), tmp_path)
    before = {name: weights.clone() for name, weights in run.learner.critic.named_parameters()}
    play(run, game, until=200)
    assert [name for name, now in run.learner.critic.named_parameters() if now.equal(before[name])] == []


def test_agents_without_a_group_learn_with_further_signals_and_resume(tmp_path):
    signals = {"extrinsic": {"gamma": 0.9}, "curiosity": {"strength": 0.01}, "rnd": {"strength": 0.01}}
    run = train(tasks.StopOrGo, quick_entry("fast_poca", reward_signals=signals), tmp_path)
    assert score(run.folder.model, tasks.StopOrGo) == 1
    names = {
        f"Policy/{signal} {kind}"
        for signal in ("Extrinsic", "Curiosity", "Rnd")
        for kind in ("Reward", "Value Estimate", "Baseline Estimate")
    }
    assert names | {"Losses/Baseline Loss"} <= run.logger.statistics.keys()

    game = tasks.StopOrGo(32, 1)
    resumed = start(game, quick_entry("fast_poca", max_steps=2300), tmp_path, resume=True)
    assert resumed.learner.critic.output.weight.equal(run.learner.critic.output.weight)
    play(resumed, game)
    assert resumed.learner.updates > run.learner.updates


def test_the_shipped_config_learns_to_give_one_up_for_the_group(tmp_path):
    entry = read_yaml(Path(__file__).parents[2] / "config/escape.yaml")["behaviors"]["Escape"]
    run = train(Escape, entry | {"max_steps": 18_000}, tmp_path, agents=48)
    assert np.mean(play_sim(run.folder.model, "escape", episodes=300, agents=60).stats["Escape/Won"]) > 0.9
